import contextlib
import os
import sys

import click

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.home import home
from ctxbox.client.credentials import Login, save_login, saved_login, warn_if_exposed
from ctxbox.client.hook.spool import Spool
from ctxbox.client.http.connection import Server
from ctxbox.client.http.tls import read_authorities
from ctxbox.client.progress import say
from ctxbox.client.secret_patterns import remember_secret_patterns


@click.command("login")
@click.argument("url")
@click.option("--token", help="The token. Other users can see arguments: prefer the prompt, stdin or CTXBOX_TOKEN.")
@click.option("--ca-file", envvar="CTXBOX_CA_FILE", metavar="FILE", help="The CA that signed the server's certificate.")
def command(url: str, token: str | None, ca_file: str | None) -> None:
    """Check a token against the server at URL, and save both."""
    warn_if_exposed(url.strip())  # before the prompt, so that there is time to stop
    token = token or os.environ.get("CTXBOX_TOKEN")
    if not token:
        token = click.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    login = Login(url, token.removeprefix("\ufeff"), ca_file)
    if not login.token:
        raise InvalidInputError("no token was given; an administrator issues one with `ctxbox token create USER`")
    with contextlib.closing(Server(login)) as server:
        answer = server.call("GET", "/v1/whoami")
    Spool(saved_login())  # names the old token in its spool, so that the new one can take its events over
    try:
        save_login(server.url, login.token, read_authorities(ca_file) if ca_file else "")
    except OSError as error:
        raise InvalidInputError(f"cannot save the login in {home()} (CTXBOX_HOME): {error.strerror}") from error
    remember_secret_patterns(server.url, answer.get("secret_patterns"))
    say(f"Logged in to {server.url} as {answer['user']}.")
