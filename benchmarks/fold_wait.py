"""How long Claude Code waits at a fold: one run of `ctxbox fold` against a real server, with its start.

Each long session is cut at 170,000 tokens. `python -c pass` is timed beside it, to show how busy the machine is.
"""

import argparse
import json
import resource
import statistics
import sys
import time
from pathlib import Path

from benchmarks.long_sessions import Session, load_sessions, recording
from benchmarks.rig import running_server
from ctxbox.agents.claude_code.folding import VERSION
from ctxbox.folding.history import Item, Json, MessageKind
from ctxbox.folding.policy import CLAUDE_CODE
from tests.support.developer import Developer

TOKENS = 170_000


def request_for(session: Session, folder: Path) -> Json | None:
    """What the mod would send, or None if the session is too short."""
    rows = []
    messages = []
    size_bytes = 0
    for item in recording(session.name, session.entries):
        if not isinstance(item, Item) and CLAUDE_CODE.tokens(size_bytes) >= TOKENS:
            break
        if isinstance(item, Item) and item.kind not in (MessageKind.THINKING, MessageKind.NOTICE):
            row, block = _both_views(item)
            rows.append({"text": "", "toolUses": [], "toolResults": []} | row)
            messages.append({"role": row["role"], "content": [block]})
            size_bytes += item.size_bytes
    else:
        return None
    names = {"version": VERSION, "event": "compact", "session": session.name, "subagent": "", "folder": str(folder)}
    setting = {"permission": "allow", "isEarly": False, "rowsAfterLastFold": 0, "window": 200_000, "categories": []}
    return names | setting | {"rows": rows, "messages": messages}


def _both_views(item: Item) -> tuple[Json, Json]:
    """The row and the block of a message."""
    text = {"type": "text", "text": item.text}
    if item.kind is MessageKind.CALL:
        use = {"tool_use_id": item.call_id, "tool": item.tool, "input": item.arguments}
        return {"role": "assistant", "toolUses": [use]}, {"type": "tool_use"}
    if item.kind is MessageKind.RESULT:
        row = {"role": "user", "toolResults": [{"tool_use_id": item.call_id, "isError": item.failed}]}
        return row, {"type": "tool_result", "tool_use_id": item.call_id, "content": [text]}
    return {"role": "assistant" if item.kind is MessageKind.REPLY else "user", "text": item.text}, text


def _timed(developer: Developer, *command: str, given: str = "") -> tuple[str, float, float]:
    """A command's output, the time that it took, and its own processor time."""
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    started = time.perf_counter()
    output = developer.run(*command, input=given).stdout
    return output, time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    sessions = [session for session in load_sessions(parser.parse_args().data) if session.agent == "claude-code"]
    waits, processor_times, starts = [], [], []
    with running_server(pool_size=0) as server:
        user = server.user()
        developer = Developer(user.home, user.url, user.token)
        for request in filter(None, (request_for(session, developer.project) for session in sessions)):
            answer, seconds, processor_seconds = _timed(developer, "ctxbox", "fold", given=json.dumps(request))
            if "plan" not in json.loads(answer):
                raise SystemExit(f"there was no fold: {answer}")
            waits.append(seconds)
            processor_times.append(processor_seconds)
            starts.append(_timed(developer, sys.executable, "-c", "pass")[1])
            time.sleep(2)  # the server indexes after its reply, and real folds are minutes apart
    print(
        f"{len(waits)} folds: median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s; "
        f"the command's own processor time {statistics.median(processor_times):.2f} s; "
        f"an empty Python {statistics.median(starts):.3f} s"
    )


if __name__ == "__main__":
    main()
