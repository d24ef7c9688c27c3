"""`ctxbox-hook AGENT`: one event on stdin, the agent's reply on stdout, and always exit 0."""

import json
import os
import sys

from ctxbox.agents.table import DIALECTS
from ctxbox.agents.translation import translate
from ctxbox.base.errors import CtxboxError, InvalidInputError
from ctxbox.client.hook.handling import handle
from ctxbox.client.hook.senders import has_own_hook, sender_of

MAX_EVENT_BYTES = 64 * 2**20
USAGE = f"usage: ctxbox-hook {{{','.join(DIALECTS)}}} < EVENT\nAgents run this; `ctxbox init` sets it up."


def main() -> None:
    try:
        if len(sys.argv) < 2 or sys.argv[1] not in DIALECTS or sys.stdin.isatty():
            print(USAGE, file=sys.stderr)
        else:
            sys.stdout.buffer.write(_answer(sys.argv[1]).encode())
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(0)  # whatever happened, and without waiting for a thread that the network still holds


def _answer(named: str) -> str:
    agent, reply = named, ""
    try:
        event = _read_event()
        if isinstance(event, dict) and event:
            agent = sender_of(named, event)
            if wording := DIALECTS[agent].wording:
                event = translate(event, wording)
            if agent == named or not has_own_hook(agent, event):
                reply = handle(agent, event, borrowed=agent != named)
    except Exception as error:
        cause = error if isinstance(error, CtxboxError) else type(error).__name__  # its text could quote the event
        print(f"ctxbox-hook: this event was not recorded ({cause})", file=sys.stderr)
    return reply or DIALECTS[agent].silence


def _read_event() -> object:
    content = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
    if len(content) > MAX_EVENT_BYTES:
        while sys.stdin.buffer.read(2**20):  # an agent may take a broken pipe for a failed hook
            pass
        raise InvalidInputError(f"the event is over {MAX_EVENT_BYTES >> 20} MiB")
    try:
        return json.loads(content.decode("utf-8-sig", "replace"), strict=False)
    except RecursionError:
        raise InvalidInputError("the event nests too deeply") from None
    except ValueError:
        raise InvalidInputError("the event is not JSON") from None


if __name__ == "__main__":
    main()
