"""`ctxbox run`."""

import contextlib
import os
import shlex
import sys
from urllib.parse import urlencode

import click

from ctxbox.agents.table import DIALECTS
from ctxbox.base.errors import CtxboxError, InvalidInputError
from ctxbox.base.text import RESULT_LIMIT_BYTES
from ctxbox.client.capture import Capture, run_captured
from ctxbox.client.progress import say
from ctxbox.client.screening.calls import WITHHELD, safe_call
from ctxbox.config.opting_out import refuse_if_opted_out
from ctxbox.git.project import checkout_root
from ctxbox.protocol.digests import MAX_RUN_OUTPUT_BYTES

_ANSWER_SECONDS = 60


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(words: tuple[str, ...]) -> None:
    """Run a command on this machine, print a digest of its output, and keep its exit code.

    The whole output is stored under a handle. All of it is printed if it is small, if it cannot be stored,
    or if you pipe it or redirect it to a file.
    """
    with contextlib.closing(Capture(sys.stdout.buffer)) as capture:
        exit_code = run_captured(words, capture)
        if not capture.is_released and capture.size_bytes > RESULT_LIMIT_BYTES and _is_for_reading():
            _print_digest(shlex.join(words), capture, failed=exit_code != 0)
        else:
            capture.release()
    sys.exit(exit_code)


def _is_for_reading() -> bool:
    """Whether a person or an agent gets our output. A pipeline or a file must get all of it."""
    from ctxbox.client.redirection import is_redirected  # slow to import

    dialect = DIALECTS.get(_reader())
    return sys.stdout.isatty() or not is_redirected(agent_captures_in_file=bool(dialect and dialect.captures_in_file))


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
        loss = "only the start and the end were stored"
    elif "\ufffd" in capture.ends(MAX_RUN_OUTPUT_BYTES):
        loss = "what was not UTF-8 was stored as U+FFFD"
    else:
        return
    click.echo(f"[{loss}; all {capture.size_bytes:,} bytes are in {capture.keep()}]")


def _stored(line: str, capture: Capture, failed: bool) -> str:
    # Slow to import, and a command with little output never gets here.
    from ctxbox.client.http.connection import Server, require_login, workspace_headers

    login = require_login()
    folder = os.getcwd()
    refuse_if_opted_out(folder)
    match safe_call({"command": line}, capture.ends(MAX_RUN_OUTPUT_BYTES), folder):
        case {"command": str(line)}, str(output) if output != WITHHELD:
            body = f"{' '.join(line.split())[:1000]}\n{output}".encode()
        case _:
            raise InvalidInputError("the command may print a secret file, so its output is not stored")
    dialect = DIALECTS.get(_reader())
    session = os.environ.get(dialect.session_variable, "") if dialect else ""
    path = "/v1/digests?" + urlencode({"reader": _reader(), "session": session, "failed": failed}, errors="replace")
    with contextlib.closing(Server(login)) as server:
        headers = workspace_headers(checkout_root(folder)) | {"Content-Type": "text/plain; charset=utf-8"}
        return str(server.call("POST", path, body, headers, seconds=_ANSWER_SECONDS)["digest"])
