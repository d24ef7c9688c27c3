"""`ctxbox run`."""

import contextlib
import os
import shlex
import sys

import click

from ctxbox.agents.dialect import SMALL_RESULT_BYTES
from ctxbox.agents.table import DIALECTS
from ctxbox.base.errors import CtxboxError, InvalidInputError
from ctxbox.base.text import RESULT_LIMIT_BYTES
from ctxbox.client.capture import Capture, run_captured
from ctxbox.client.progress import say
from ctxbox.client.screening.calls import WITHHELD, safe_call
from ctxbox.git.project import checkout_root
from ctxbox.protocol.digests import MAX_RUN_OUTPUT_BYTES

_ANSWER_SECONDS = 60


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(words: tuple[str, ...]) -> None:
    """Run a command on this machine, print a digest of its output, and keep its exit code.

    The whole output is stored under a handle. If it is small or cannot be stored, all of it is printed.
    """
    with contextlib.closing(Capture(sys.stdout.buffer)) as capture:
        exit_code = run_captured(words, capture)
        line = shlex.join(words)
        if not capture.is_released and _needs_digest(line, capture):
            _print_digest(line, capture, failed=exit_code != 0)
        else:
            capture.release()
    sys.exit(exit_code)


def _needs_digest(line: str, capture: Capture) -> bool:
    """Long output always does. For an agent, so does a shorter log that its hook would digest."""
    if capture.size_bytes > RESULT_LIMIT_BYTES:
        return True
    if capture.size_bytes <= SMALL_RESULT_BYTES or _reader() not in DIALECTS:
        return False
    from ctxbox.routing.results import shorter_log  # slow to import

    return shorter_log(line, capture.ends(RESULT_LIMIT_BYTES)) is not None


def _reader() -> str:
    """Who reads our output: an agent, by its name, "terminal", or nothing for any other program."""
    agents = (name for name, dialect in DIALECTS.items() if os.environ.get(dialect.shell_variable))
    return next(agents, "terminal" if sys.stdout.isatty() else "")


def _print_digest(line: str, capture: Capture, *, failed: bool) -> None:
    try:
        digest = _stored(line, capture, failed)
    except (CtxboxError, OSError, KeyboardInterrupt) as error:
        say(f"ctxbox: printing everything: {str(error) or 'interrupted'}")
        capture.release()
        return
    click.echo(digest.encode())
    if capture.size_bytes > MAX_RUN_OUTPUT_BYTES:
        click.echo(
            f"[only the start and the end were stored; all {capture.size_bytes:,} bytes are in {capture.keep()}]"
        )


def _stored(line: str, capture: Capture, failed: bool) -> str:
    # Slow to import, and a command with little output never gets here.
    from ctxbox.client.http.connection import Server, require_login, workspace_headers

    login = require_login()
    folder = os.getcwd()
    match safe_call({"command": line}, capture.ends(MAX_RUN_OUTPUT_BYTES), folder):
        case {"command": str(line)}, str(output) if output != WITHHELD:
            body = f"{' '.join(line.split())[:1000]}\n{output}".encode()
        case _:
            raise InvalidInputError("the command may print a secret file, so its output is not stored")
    path = f"/v1/digests?reader={_reader()}&failed={failed:d}"
    with contextlib.closing(Server(login)) as server:
        headers = workspace_headers(checkout_root(folder)) | {"Content-Type": "text/plain; charset=utf-8"}
        return str(server.call("POST", path, body, headers, seconds=_ANSWER_SECONDS)["digest"])
