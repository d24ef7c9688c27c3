import base64
import contextlib
import math
import os
import sys
from dataclasses import asdict
from typing import IO, Any

import click

from ctxbox.base.decoding import decode
from ctxbox.client.http.connection import Server, require_login, workspace_headers
from ctxbox.client.progress import say
from ctxbox.client.sync.leaving import exit_at_once
from ctxbox.client.sync.progress import StillSyncingError
from ctxbox.client.sync.workspaces import Workspaces
from ctxbox.config.opting_out import refuse_if_opted_out
from ctxbox.git.project import checkout_root
from ctxbox.protocol.workspace import Claim, Demand

_LONGEST_RUN_SECONDS = 630
_MAX_FILE_BYTES = 8 * 2**20  # the server states the real limit; this only keeps an endless pipe out of memory
# As `timeout`, `docker run` and sysexits.h have them.
_EXIT_CODES = {"timed_out": 124, "fault": 125, "out_of_memory": 137, "output_cap": 141, "busy": 75}


@click.command("exec")
@click.argument("language")
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--timeout", type=float, metavar="MS", help="The time limit in milliseconds.  [default: the server's]")
@click.option("--network", is_flag=True, help="Let the script reach the hosts that the server allows.")
@click.option("--include", multiple=True, metavar="PATTERN", help="Git-ignored files that the script needs.")
def command(language: str, file: IO[bytes], include: tuple[str, ...], network: bool, timeout: float | None) -> None:
    """Run a script (default: stdin) over the current project, and pass on its stdout and exit code."""
    code = _read_script(file)
    script = {"language": language, "code": code, "timeout": timeout, "network": network}
    refuse_if_opted_out(os.getcwd())
    folder = checkout_root(os.getcwd())
    result: dict[str, Any] = {}
    with contextlib.closing(Server(require_login())) as server:

        def send(claim: Claim) -> Demand | None:
            nonlocal result
            body = script | {"claim": asdict(claim)}
            result = server.call("POST", "/v1/exec", body, workspace_headers(folder), seconds=_LONGEST_RUN_SECONDS)
            return Demand.from_json(result.get("demand"))

        wait_seconds = timeout / 1000 if timeout else math.inf
        try:
            Workspaces(server, folder).call(send, script=code, include=include, report=say, wait_seconds=wait_seconds)
        except StillSyncingError as error:
            say(str(error))
            exit_at_once(_EXIT_CODES["busy"])
    click.echo(base64.b64decode(result["stdout_base64"]), nl=False)
    for words in filter(None, (result["stderr"], result["cause"])):
        say(words)
    signalled = 128 * (result["outcome"] == "signalled")
    sys.exit(_EXIT_CODES.get(result["outcome"]) or result["number"] + signalled)


def _read_script(file: IO[bytes]) -> str:
    """As editors save it: in any encoding, or with CRLF on every line, which bash cannot run."""
    decoded = decode(file.read(_MAX_FILE_BYTES))
    if decoded.is_guess or not decoded.is_exact:
        say(f"The script is not valid UTF-8. Reading it as {decoded.encoding} is a guess; save it as UTF-8 to be sure.")
    code = decoded.text
    return code.replace("\r\n", "\n") if code.count("\r\n") == code.count("\n") else code
