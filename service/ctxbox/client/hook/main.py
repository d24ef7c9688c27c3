"""`ctxbox-hook AGENT`: one event on stdin, the agent's reply on stdout, and always exit 0."""

import json
import os
import sys

from ctxbox.agents.claude_code import is_carried
from ctxbox.agents.dialect import GLOBAL_FLAG
from ctxbox.agents.table import DIALECTS
from ctxbox.agents.translation import translate
from ctxbox.base.errors import CtxboxError, InvalidInputError
from ctxbox.client.hook.allowed_fields import is_of_use
from ctxbox.client.hook.senders import has_own_hook, sender_of
from ctxbox.protocol.hooks import PROBE_KEY

MAX_EVENT_BYTES = 64 * 2**20
USAGE = f"usage: ctxbox-hook {{{','.join(DIALECTS)}}} < EVENT\nAgents run this; `ctxbox init` sets it up."


def main() -> None:
    try:
        match sys.argv[1:]:
            case ["--stay", agent] if agent in DIALECTS and DIALECTS[agent].has_mod:
                from ctxbox.client.hook.staying import stay

                stay(agent, lambda content: _answer(agent, content, is_from_mod=True))
            case [agent, *_] if agent in DIALECTS and not sys.stdin.isatty():
                sys.stdout.buffer.write(_answer(agent, _read_input()).encode())
            case _:
                print(USAGE, file=sys.stderr)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(0)  # whatever happened, and without waiting for a thread that the network still holds


def _answer(named: str, content: bytes, *, is_from_mod: bool = False) -> str:
    agent, reply = named, ""
    try:
        event = _parse(content)
        if isinstance(event, dict) and event and (is_from_mod or not is_carried(event)):
            agent = named if is_from_mod else sender_of(named, event)
            if wording := DIALECTS[agent].wording:
                event = translate(event, wording)
            is_wanted = PROBE_KEY in event or is_of_use(DIALECTS[agent], event)
            if is_wanted and (agent == named or not has_own_hook(agent, event)):
                # Most events before a call end above, and are spared these imports.
                from ctxbox.client.hook.handling import handle
                from ctxbox.client.hook.twins import is_first

                if is_from_mod or is_first(named, content, is_global=GLOBAL_FLAG in sys.argv):
                    reply = handle(agent, event, borrowed=agent != named)
    except Exception as error:
        cause = error if isinstance(error, CtxboxError) else type(error).__name__  # its text could quote the event
        print(f"ctxbox-hook: this event was not recorded ({cause})", file=sys.stderr)
    return reply or DIALECTS[agent].silence


def _read_input() -> bytes:
    content = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
    while len(content) > MAX_EVENT_BYTES and sys.stdin.buffer.read(2**20):
        pass  # an agent may take a broken pipe for a failed hook
    return content


def _parse(content: bytes) -> object:
    if len(content) > MAX_EVENT_BYTES:
        raise InvalidInputError(f"the event is over {MAX_EVENT_BYTES >> 20} MiB")
    try:
        return json.loads(content.decode("utf-8-sig", "replace"), strict=False)
    except RecursionError:
        raise InvalidInputError("the event nests too deeply") from None
    except ValueError:
        raise InvalidInputError("the event is not JSON") from None


if __name__ == "__main__":
    main()
