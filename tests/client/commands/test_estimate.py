import json
import sys
from datetime import UTC, datetime, timedelta

import pytest
import zstandard

from ctxbox.client.estimate.replaying import replay_transcript
from tests.support.developer import Developer
from tests.support.projects import write
from tests.support.real_agents import Call, ClaudeCode, Codex, Say

SYSTEM_TOKENS = 20_000
READ_TOKENS = 5000
# Ends the program at the first attempt to reach another machine or to start another program.
OFFLINE = """
import os, runpy, sys
sys.addaudithook(lambda event, _: event.startswith(("socket.", "subprocess.", "os.exec")) and os._exit(99))
sys.argv[0:2] = sys.argv[1:2]
runpy.run_path(sys.argv[0])
"""


@pytest.fixture
def developer(tmp_path):
    return Developer(tmp_path)


def transcript(reads, *, name="s", compacts_after=(), days_ago=0, pause_minutes=0, tool="Read", is_cached=True):
    """As Claude Code writes it, with the counts that a provider would give."""
    time = datetime.now(UTC) - timedelta(days=days_ago, minutes=reads * pause_minutes)
    records = [{"type": "user", "message": {"role": "user", "content": "修复 the cart"}}]
    tokens, cached = SYSTEM_TOKENS, 0
    for number in range(reads):
        key = f"{name}-{number}"
        usage = {"input_tokens": tokens - cached, "cache_read_input_tokens": cached, "output_tokens": 50}
        call = {"type": "tool_use", "id": key, "name": tool, "input": {"file_path": f"{number}.py"}}
        result = {"type": "tool_result", "tool_use_id": key, "content": "ab\n" * READ_TOKENS}
        message = {"role": "assistant", "id": key, "usage": usage, "content": [call]}
        time += timedelta(minutes=pause_minutes)
        records.append({"type": "assistant", "timestamp": time.isoformat(), "message": message})
        records.append({"type": "user", "message": {"role": "user", "content": [result]}})
        tokens, cached = tokens + READ_TOKENS, tokens * is_cached
        if number + 1 in compacts_after:
            records.append({"type": "system", "subtype": "compact_boundary"})
            tokens, cached = SYSTEM_TOKENS + 4000, SYSTEM_TOKENS
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def history(developer, **transcripts):
    return write(developer.home / ".claude/projects/shop", {f"{name}.jsonl": t for name, t in transcripts.items()})


def words(developer, *options):
    return " ".join(developer.run("ctxbox", "estimate", *options).stdout.split())


def figures(developer, *options, **env):
    return json.loads(developer.run("ctxbox", "estimate", "--json", *options, **env).stdout)


def test_a_long_session_gains_and_the_replay_fits_the_recorded_bill(developer):
    history(developer, long=transcript(100, compacts_after=[70]))
    claude_code = figures(developer, "--price", "5")["agents"]["claude-code"]
    without, with_ctxbox = claude_code["setups"]["without"], claude_code["setups"]["init"]
    assert (without["compactions"], with_ctxbox["compactions"]) == (1, 0) and with_ctxbox["folds"] > 1
    assert with_ctxbox["bill_tokens"] < 0.9 * without["bill_tokens"]
    assert without["bill_tokens"] == pytest.approx(claude_code["recorded_bill_tokens"], rel=0.05)
    assert without["bill"] == pytest.approx(without["bill_tokens"] * 5 / 1e6, abs=0.01)
    assert next(iter(claude_code["context_tokens"])) == "File reads and searches"
    said = words(developer)
    assert "This is a replay" in said and "% lower, and 1 of 1 compaction would have been avoided" in said


def test_short_sessions_are_reported_as_a_loss(developer):
    history(developer, short=transcript(5))
    said = words(developer)
    assert "% higher, and there was no compaction to avoid" in said and "No conversation was long enough" in said


def test_the_agent_alone_is_not_charged_for_what_it_was_spared(tmp_path):
    def bill(**options):
        requests = replay_transcript(write(tmp_path, {"a.jsonl": transcript(20, **options)}) / "a.jsonl").requests
        return sum(request.costs["without"].bill for request in requests)

    assert bill(compacts_after=[5]) < bill()  # its user asked for that
    assert bill(pause_minutes=20) == bill() < bill(pause_minutes=20, is_cached=False) / 2


def test_only_the_days_asked_for_count_and_a_path_counts_whole(developer):
    folder = history(developer, old=transcript(3, name="a", days_ago=40), new=transcript(2, name="b"))

    def requests(*options):
        return figures(developer, *options)["agents"]["claude-code"]["requests"]

    assert [requests(), requests("--days", "50"), requests(folder, folder / "old.jsonl")] == [2, 5, 5]


def test_files_as_they_come_are_read_and_the_unreadable_are_named(developer):
    history(
        developer,
        saved_on_windows=("\ufeff" + transcript(1, name="a").replace("\n", "\r\n")).encode(),
        truncated=transcript(2, name="b")[:-100],
        empty="",
        wide=transcript(1, name="c").encode("utf-16"),
        binary=bytes(range(256)),
        changed='{"type": "user", "message": 1}\n',
        folded=transcript(1, name="d", tool="mcp__ctxbox__ctx_read"),
    )
    with (history(developer, huge="") / "huge.jsonl").open("r+b") as sparse:
        sparse.truncate(2**30 + 1)
    done = developer.run("ctxbox", "estimate", "--json")
    found = json.loads(done.stdout)
    assert (found["agents"]["claude-code"]["requests"], found["already_used_ctxbox"]) == (3, 1)
    skipped = sorted(name.rpartition("/")[2] for name in found["skipped"])
    assert skipped == ["binary.jsonl", "changed.jsonl", "huge.jsonl", "wide.jsonl"]
    assert all(name in done.stderr for name in skipped) and "over 1 GiB" in done.stderr


def test_a_home_without_transcripts_is_told_where_they_were_looked_for(developer):
    done = developer.run("ctxbox", "estimate", check=False)
    assert done.returncode == 1 and f"{developer.home}/.codex/sessions" in done.stderr


def test_it_opens_no_socket_and_writes_nothing_even_when_logged_in(tmp_path):
    developer = Developer(tmp_path, url="http://127.0.0.1:9")
    history(developer, long=transcript(40))
    files = sorted(developer.home.rglob("*"))
    offline = (sys.executable, "-c", OFFLINE, developer.bin / "ctxbox")
    assert "Folds" in developer.run(*offline, "estimate").stdout
    assert sorted(developer.home.rglob("*")) == files
    assert developer.run(*offline, "stats", check=False).returncode == 99


def test_a_large_history_is_announced_and_gives_the_same_figures(developer):
    transcripts = {name: transcript(3, name=name) for name in "abcd"}
    history(developer, **transcripts)
    expected = figures(developer)
    padding = json.dumps({"type": "attachment", "text": "x" * 9 * 2**20}) + "\n"
    history(developer, **{name: text + padding for name, text in transcripts.items()})
    done = developer.run("ctxbox", "estimate", "--json")
    assert json.loads(done.stdout) == expected and "Replaying 4 transcripts, 36 MiB" in done.stderr


def test_the_real_clients_resumes_forks_and_subagents_count_once(developer, monkeypatch):
    def converse(agent, as_fork):
        agent.run("First", agent.shell("echo one"), Say("Done."))
        agent.run("Second", agent.shell("echo two"), Say("Done."), resume=True)
        start = agent._start
        monkeypatch.setattr(agent, "_start", lambda *command, **env: start(*as_fork(command), **env))
        agent.run("Forked", agent.shell("echo three"), Say("Done."), resume=True)

    claude_code = ClaudeCode(developer)
    task = {"description": "Look", "prompt": "Look", "subagent_type": "general-purpose", "run_in_background": False}
    claude_code.run("Delegate", Call("Agent", task), Say("Nothing here."), Say("Done."))
    converse(claude_code, lambda command: [*command, "--fork-session"])
    converse(Codex(developer), lambda command: ["fork" if word == "resume" else word for word in command])

    parent, fork = sorted(developer.home.glob(".codex/sessions/**/*.jsonl"))
    parent.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(parent.read_bytes()))
    parent.unlink()
    assert len(replay_transcript(fork).requests) == 6  # with the history that it only points at
    moved = {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex"}
    env = {variable: str((developer.home / name).rename(developer.project / name)) for variable, name in moved.items()}
    agents = figures(developer, **env)["agents"]
    assert {name: agent["requests"] for name, agent in agents.items()} == {"claude-code": 9, "codex": 6}
    assert list(agents["codex"]["setups"]) == ["without", "init", "wrap"]
