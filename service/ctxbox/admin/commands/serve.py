import click

from ctxbox.admin.server_packages import server_packages


@click.command("serve")
@click.option("--host", help="The address to listen on.  [default: CTXBOX_HOST, or 127.0.0.1]")
@click.option("--port", type=int, help="The port to listen on.  [default: CTXBOX_PORT, or 8765]")
def command(host: str | None, port: int | None) -> None:
    """Run the server.

    It builds any missing images first. Without CTXBOX_DATABASE_URL, it starts and keeps a Postgres container.
    """
    with server_packages():
        from ctxbox.admin.serving import serve
        from ctxbox.config.server import load_settings

    serve(load_settings(host=host, port=port))
