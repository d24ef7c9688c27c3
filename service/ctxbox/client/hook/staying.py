"""`ctxbox-hook --stay AGENT`: answers one event after another, for a mod that keeps the program running.

Each line of input holds the folder that the agent was started in, a NUL, and an event. Each line of output is a reply.
Nothing is remembered between events: the login, the rules and the project's config are read for each.
"""

import faulthandler
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from ctxbox.agents.table import DIALECTS
from ctxbox.client.hook import handling, transport  # noqa: F401 (loaded before the first event, and only once)

_EVENT_SECONDS = 10  # a backstop, like the timeout of a hook in the settings


def stay(agent: str, answer: Callable[[bytes], str]) -> None:
    """Runs until the input ends."""
    for line in sys.stdin.buffer:
        faulthandler.dump_traceback_later(_EVENT_SECONDS, exit=True)
        started_in, _, event = line.partition(b"\0")
        os.environ[DIALECTS[agent].project_variable] = started_in.decode(errors="replace")
        reply = answer(event) or "{}"
        sys.stdout.buffer.write(reply.replace("\n", " ").encode() + b"\n")
        sys.stdout.flush()
        faulthandler.cancel_dump_traceback_later()
        _reap_senders()


def _reap_senders() -> None:
    if sys.platform == "linux":  # elsewhere `subprocess` starts them, and reaps them too
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
