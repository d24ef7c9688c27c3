"""How OpenCode reaches the gateway: our plugin sends it each request's body, and sends on what comes back."""

import shutil
import subprocess
from collections.abc import Sequence

from ctxbox.agents.wrapping import CannotWrapError, Command, Launch, Route, ThreadHeaders, option_values

_PRIVATE_SERVER = "--standalone"
_SESSION_COMMANDS = ("run", "mini")
_HELP_SECONDS = 30  # a package runner may have to download it first


def route(command: Command) -> Route:
    words = _with_private_server(command)
    return Route(
        launch=lambda url: Launch(words, {"CTXBOX_GATEWAY": url}),
        upstream=None,
        thread_headers=ThreadHeaders("opencode", "x-opencode-session", "x-opencode-subagent"),
        notice="folding through OpenCode's plugin",
    )


def _with_private_server(command: Command) -> Sequence[str]:
    """Version 2 runs plugins in a shared background server, which would never learn the gateway's address."""
    words = command.words
    arguments = words[command.program + 1 :]
    if option_values(arguments, "--server"):
        raise CannotWrapError("OpenCode's plugins run in the server that --server names; start that one under wrap")
    if _PRIVATE_SERVER in arguments or not _opens_session(arguments, command):
        return words
    if _PRIVATE_SERVER not in _help_text(command):
        raise CannotWrapError(f"folding needs OpenCode 2, and this one has no {_PRIVATE_SERVER}")
    end = words.index("--", command.program) if "--" in arguments else len(words)
    return [*words[:end], _PRIVATE_SERVER, *words[end:]]


def _opens_session(arguments: Sequence[str], command: Command) -> bool:
    """False for a subcommand such as `serve`, which is a server itself or needs none."""
    if not arguments or arguments[0].startswith("-"):
        return True
    return arguments[0] in _SESSION_COMMANDS or (command.folder / arguments[0]).is_dir()


def _help_text(command: Command) -> str:
    first, *rest = command.words[: command.program + 1]
    words = [shutil.which(first) or first, *rest, "--help"]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=_HELP_SECONDS)
    except subprocess.TimeoutExpired:
        raise CannotWrapError(f"OpenCode did not answer --help in {_HELP_SECONDS} s") from None
    return (done.stdout + done.stderr).decode(errors="replace")
