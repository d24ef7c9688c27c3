"""Public sessions, replayed through the hooks' own decisions: how much longer a context lasts with them.

Each result is handed to the agent's adapter as its hook would send it, and replaced only if that agent allows it.
The tool list, the instructions and a full snapshot are charged for every context, and so is every read-back.
A replay cannot know what the agent would have done next, so scripts, terse replies and `ctxbox run` count as nothing.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks.long_sessions import load_sessions
from benchmarks.payloads import call_payloads
from ctxbox.agents.contract import Checkout
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.base.text import size
from ctxbox.client.hook.results import may_be_replaced
from ctxbox.compressor.prose.shortening import signals_confusion
from ctxbox.config.project import ProjectConfig
from ctxbox.folding.replay.read_backs import Context, quotable, quoted
from ctxbox.redaction import scrub_record
from ctxbox.routing import memory, printing, redirects, results
from ctxbox.routing.instructions import AFTER_FIRST_LINE, EXPLAIN_FULLY
from ctxbox.server.mcp_server import overhead_bytes
from ctxbox.sessions import observations as seen
from ctxbox.sessions.compactor import SNAPSHOT_LIMIT_BYTES

REQUEST_BYTES = 300  # of the call that reads a text back, with its framing of up to 98 tokens

CONFIG = ProjectConfig()
CHECKOUT = Checkout("/", "/")
HANDLE = "out_" + "0" * 16

TARGETS = {"claude-code": 1.05, "codex": 1.2}
GAINS = ("Lists factored", "Logs digested", "Reports tightened", "Redirects")
COSTS = ("Read-backs", "Reminders", "Tool list and instructions", "Snapshots")


class Replay:
    """One session. `saved` has the net bytes of each gain, and of each cost as a negative number."""

    def __init__(self, session):
        self.name = session.agent
        self.agent = load_agent(session.agent)
        self.context_bytes = 0
        self.saved = Counter()
        self.times = Counter()
        self.memory = memory.Memory()
        self.running = {}
        self._start_context()
        for entry in session.entries:
            self._follow(entry)

    def _count(self, what, saved_bytes):
        self.saved[what] += saved_bytes
        self.times[what] += 1

    def _start_context(self):
        self.context = Context()
        hook_text = AFTER_FIRST_LINE if self.agent.cuts_instructions else ""
        self._count("Tool list and instructions", -overhead_bytes() - size(hook_text))

    def _follow(self, entry):
        if entry["kind"] == "call":
            self._call(entry)
            return
        if entry["kind"] == "compaction":
            self._start_context()
            self._count("Snapshots", -SNAPSHOT_LIMIT_BYTES)
            self.memory = memory.after(self.memory, seen.Compacting(), prose=True)
        if entry["kind"] == "prompt":
            self.memory = memory.after(self.memory, seen.Prompted(entry["text"]), prose=True)
            if signals_confusion(entry["text"]):
                self._count("Reminders", -size(EXPLAIN_FULLY))
        self.context_bytes += size(entry.get("text", ""))
        if entry["kind"] not in ("reply", "thinking"):  # these were written with the removed text in view
            self.context.show(quotable(entry.get("text", "")))

    def _call(self, call):
        result = call["result"]
        self.context_bytes += size(json.dumps(call["arguments"], ensure_ascii=False)) + size(result)
        quotes = quoted(call["arguments"])
        while fetched := self.context.read_back(quotes):
            self.context.show(quotable(fetched))
            self._count("Read-backs", -size(fetched) - REQUEST_BYTES)
        self.context.show(quotes)
        what, shown, lossless = self._route(call)
        self.context.show(quotable(result if lossless else shown))
        if what:
            self._count(what, size(result) - size(shown))
        if not lossless:
            self.context.store(quotable(result), result)

    def _route(self, call):
        """What the hooks did, what the model is shown, and whether that holds all of the result."""
        untouched = "", call["result"], True
        sent = next(iter(call_payloads(self.name, call, self.running)), None)
        if sent is None:
            return untouched
        payload = scrub_record(sent)
        (finished,) = self.agent.read(payload, CHECKOUT).observations
        reason = self._before(finished)
        self.memory = memory.after(self.memory, finished, prose=True)
        if reason:
            return "Redirects", reason, False
        shown_bytes = self.agent.abilities.replaceable_bytes(payload, finished)
        if shown_bytes is None or not may_be_replaced(payload, DIALECTS[self.name]):
            return untouched
        options = {"verbatim": payload == sent, "full_prose": self.memory.full_prose}
        shorter = results.shorter_result(finished, shown_bytes, CONFIG, **options)
        if shorter is None:
            return untouched
        if shorter.lossless:
            return "Lists factored", self.agent.abilities.as_shown(payload, shorter.text), True
        what = "Reports tightened" if isinstance(finished.action, seen.RunSubagent) else "Logs digested"
        return what, self.agent.abilities.as_shown(payload, shorter.with_handle(HANDLE)), False

    def _before(self, finished):
        """The reason for a redirect, if there is one. A result's size stands for that of its files."""
        match finished.action:
            case seen.ReadFile(path):
                paths = [path]
            case seen.Shell(command):
                paths = [CHECKOUT.relative(path) for path in printing.whole_files(command)]
            case _:
                paths = []
        sizes = {path: size(finished.output) // len(paths) for path in paths if not finished.failed}
        files = redirects.files_read_whole(finished.action, sizes, CHECKOUT.relative)
        if redirects.would_flood(finished.action, files, CONFIG):
            self.memory, reason = redirects.redirect(self.memory, files)
            return reason
        self.memory, reminder = redirects.count_reads(self.memory, files)
        if reminder:
            self._count("Reminders", -size(reminder))
        return ""


def ratio(replays):
    context_bytes = sum(replay.context_bytes for replay in replays)
    return context_bytes / (context_bytes - sum(replay.saved.total() for replay in replays))


def column(replays):
    context_bytes = sum(replay.context_bytes for replay in replays)
    cells = [f"{len(replays)}; {context_bytes:,}"]
    for what in (*GAINS, *COSTS):
        share = sum(replay.saved[what] for replay in replays) / context_bytes
        cells.append(f"{share:+.2%} ({sum(replay.times[what] for replay in replays)})")
    each = [ratio([replay]) for replay in replays]
    return [*cells, f"**{ratio(replays):.3f}x**", f"{min(each):.3f}x to {max(each):.3f}x"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds long-sessions/")
    parser.add_argument("--held-out", action="store_true", help="replay the half that no rule was developed on")
    options = parser.parse_args()
    sessions = [session for session in load_sessions(options.data) if session.held_out == options.held_out]
    columns = [column([Replay(session) for session in sessions if session.agent == name]) for name in TARGETS]
    titles = [f"{load_agent(name).title} (target: {target}x)" for name, target in TARGETS.items()]
    print(f"| Share of the context saved (times) | {' | '.join(titles)} |\n|---|---|---|")
    labels = ("Sessions; bytes without ctxbox", *GAINS, *COSTS, "A context lasts", "By session")
    for row in zip(labels, *columns, strict=True):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
