"""`ctxbox-hook AGENT`: one payload on stdin, the agent's reply on stdout, and always exit 0."""

import json
import os
import sys

from ctxbox.agents.table import DIALECTS
from ctxbox.agents.translation import translate
from ctxbox.base.errors import CtxboxError, InvalidInputError
from ctxbox.client.hook.handling import handle
from ctxbox.client.hook.senders import has_own_hook, sender_of

MAX_PAYLOAD_BYTES = 64 * 2**20
USAGE = f"usage: ctxbox-hook {{{','.join(DIALECTS)}}} < PAYLOAD\nAgents run this; `ctxbox init` sets it up."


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
        payload = _read_payload()
        if isinstance(payload, dict) and payload:
            agent = sender_of(named, payload)
            if wording := DIALECTS[agent].wording:
                payload = translate(payload, wording)
            if agent == named or not has_own_hook(agent, payload):
                reply = handle(agent, payload, borrowed=agent != named)
    except Exception as error:
        cause = error if isinstance(error, CtxboxError) else type(error).__name__  # its text could quote the payload
        print(f"ctxbox-hook: this event was not recorded ({cause})", file=sys.stderr)
    return reply or DIALECTS[agent].silence


def _read_payload() -> object:
    content = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    if len(content) > MAX_PAYLOAD_BYTES:
        while sys.stdin.buffer.read(2**20):  # an agent may take a broken pipe for a failed hook
            pass
        raise InvalidInputError(f"the payload is over {MAX_PAYLOAD_BYTES >> 20} MiB")
    try:
        return json.loads(content.decode("utf-8-sig", "replace"), strict=False)
    except RecursionError:
        raise InvalidInputError("the payload nests too deeply") from None
    except ValueError:
        raise InvalidInputError("the payload is not JSON") from None


if __name__ == "__main__":
    main()
