"""What leaves the laptop of each event, and what stays."""

import json

import pytest

from ctxbox.agents.received import read_envelope
from ctxbox.agents.table import DIALECTS
from ctxbox.agents.translation import translate
from ctxbox.client.hook.envelope import build_envelope
from ctxbox.sessions.extraction import extract
from ctxbox.sessions.extraction.failures import looks_failed
from tests.support.payloads import RECORDINGS, observe

CANARY = "quokka"
FAILURE = f"Exit code 1\n{CANARY}"
LOG = "".join(f"step {number} compiled {CANARY}\n" for number in range(900))
HITS = "".join(f"src/shop/cart.py:{number}:{CANARY} = {number}\n" for number in range(60))
ROWS = "".join(f"{number},{CANARY},someone{number}@example.org\n" for number in range(60))
MAIL = "".join(f"From: someone{n * 7919}\nThe {CANARY} wrote to say that {n * 31} will do.\n\n" for n in range(200))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("CTXBOX_HOME", str(tmp_path / "home"))
    shop = tmp_path / "我的 shop"
    for folder in (".git", "customers", "data"):
        (shop / folder).mkdir(parents=True)
    (shop / ".ctxbox.toml").write_text('hide = ["customers/"]')
    (shop / "data/.ctxbox.toml").write_text('hide = ["people.csv"]')
    for file in ("customers/a.csv", "data/people.csv", "data/prices.csv", "b.csv", "../diary.txt"):
        (shop / file).write_text(CANARY)
    return shop


@pytest.fixture
def sent(shop):
    def sent(tool, given, result=None, *, agent="claude-code", cwd=shop, **fields):
        event = {"session_id": "s", "cwd": str(cwd), "hook_event_name": "PostToolUse", "tool_name": tool}
        event |= {"tool_input": {"command": given} if isinstance(given, str) else given, **fields}
        event |= {"hook_event_name": "PostToolUseFailure"} if "error" in fields else {"tool_response": result}
        wording = DIALECTS[agent].wording
        envelope = build_envelope(agent, translate(event, wording) if wording else event, may_replace=True)
        return envelope.to_line().decode()

    return sent


@pytest.mark.parametrize(
    ("tool", "given", "result"),
    [
        ("Read", {"file_path": "b.csv"}, {"type": "text", "file": {"content": CANARY}}),
        ("Edit", {"file_path": "b.csv", "new_string": CANARY}, {"newString": CANARY, "originalFile": CANARY}),
        ("Write", {"file_path": "b.csv", "content": CANARY}, {"type": "create", "content": CANARY}),
        ("WebFetch", {"url": "https://example.org", "prompt": CANARY}, {"result": CANARY}),
        ("SomeNewTool", {"text": CANARY}, {"output": CANARY}),
        ("mcp__mail__search", {"query": "x"}, [{"type": "text", "text": CANARY}]),
        ("mcp__mail__search", {"query": "x"}, [{"type": "text", "text": MAIL}]),
        ("mcp__ctxbox__ctx_read", {"handle": "x"}, [{"type": "text", "text": LOG}]),
        ("Bash", "psql -c 'select * from users'", {"stdout": ROWS}),
        ("Bash", "psql -c 'select * from users' | head -99", {"stdout": ROWS}),
        ("Bash", "cd data && cat prices.csv", {"stdout": f"error\n{LOG}"}),
        ("Bash", "gh api users", {"stdout": json.dumps([{"name": CANARY}] * 900, indent=1)}),
        ("Grep", {"pattern": "q", "path": ".."}, {"mode": "content", "content": HITS}),
    ],
)
def test_text_that_the_server_would_neither_keep_nor_replace_stays(sent, tool, given, result):
    assert CANARY not in sent(tool, given, result)


@pytest.mark.parametrize(
    ("tool", "given", "result"),
    [
        ("Bash", "make", {"stdout": LOG}),
        ("Bash", "rg -n q", {"stdout": HITS}),
        ("Grep", {"pattern": "q", "path": "data"}, {"mode": "content", "content": HITS}),
        ("mcp__ci__get_log", {}, [{"type": "text", "text": LOG}]),
        ("Bash", "npm test | tail", {"stdout": f"{CANARY}\n1 failed"}),
        ("Bash", "git commit -m x", {"stdout": f"[trunk 0a1b2c3] {CANARY}"}),
        ("Agent", {"description": "look"}, {"content": [{"type": "text", "text": CANARY}]}),
    ],
)
def test_text_that_it_will_keep_or_replace_is_sent(sent, tool, given, result):
    assert CANARY in sent(tool, given, result)


def test_a_log_that_the_project_wants_left_alone_or_that_a_subagent_could_not_read_back_stays(sent, shop):
    assert CANARY not in sent("Bash", "make", {"stdout": LOG}, agent_id="a", agent_type="reviewer")
    (shop / ".ctxbox.toml").write_text('exclude_calls = ["terraform plan"]')
    assert CANARY not in sent("Bash", "terraform plan", {"stdout": LOG})
    assert CANARY in sent("Bash", "make", {"stdout": LOG})


@pytest.mark.parametrize(
    ("command", "is_sent"),
    [
        ("cat data/people.csv; false", False),
        ("cd data && cat people.csv; false", False),
        ("cat data/prices.csv; false", True),
        ("cat ../diary.txt; false", False),
        ("cd .. && grep q diary.txt; false", False),
        ("make > ../diary.txt; tail ../diary.txt; false", True),
        ("printenv DB_PASSWORD; false", False),
        ("printenv HOME; false", True),
    ],
)
def test_a_failure_is_recorded_without_what_is_hidden_outside_or_a_credential(sent, command, is_sent):
    line = sent("Bash", command, error=FAILURE)
    assert (CANARY in line) == is_sent
    assert read_envelope(line.encode()).parsed.observations[0].failed


def test_no_result_is_sent_while_a_config_cannot_be_read(sent, shop):
    assert CANARY in sent("Bash", "make", error=FAILURE)
    (shop / ".ctxbox.toml").write_text('hide = ["customers/"]\nrouting = maybe')
    assert CANARY not in sent("Bash", "make", error=FAILURE) + sent("Bash", "make", {"stdout": LOG})


def test_fields_that_we_do_not_know_stay_whatever_the_call_touched(sent):
    unknown = {"tool_result": {"text_result_for_llm": CANARY}, "user_email": CANARY}
    for tool, given in (("view", {"path": ".env"}), ("bash", "cat .env"), ("run_in_terminal", "make")):
        line = sent(tool, given, agent="vscode", **unknown)
        assert CANARY not in line and '"tool_name"' in line


def test_a_shell_that_reports_its_folder_is_judged_from_where_the_command_began(sent, shop):
    sent("Bash", "cd customers", {}, cwd=shop / "customers")
    assert CANARY not in sent("Bash", "python report.py", error=FAILURE, cwd=shop / "customers")
    assert CANARY not in sent("Bash", "cat a.csv; cd ..; false", error=FAILURE)
    assert CANARY in sent("Bash", "cat b.csv; false", error=FAILURE)


def test_a_terminal_that_does_not_report_its_folder_is_followed(sent):
    def run(command):
        return sent("run_in_terminal", command, f"error: {CANARY}", agent="vscode")

    run("cd customers")
    assert CANARY not in run("cat a.csv")
    run("cd ..")
    assert CANARY in run("cat b.csv")


@pytest.mark.parametrize("file", sorted(RECORDINGS.glob("*/[A-Z]*.json")), ids=lambda file: file.stem)
def test_the_server_records_the_same_from_the_allowed_fields_as_from_all(file, shop):
    agent, event = file.parent.name, json.loads(file.read_text())
    envelope = build_envelope(agent, event)
    allowed = envelope.event if envelope else event
    assert [extract(each) for each in observe(agent, allowed)] == [extract(each) for each in observe(agent, event)]


@pytest.mark.parametrize(
    "line",
    [
        *("ValueError: x", "FAILED a.py", "npm ERR! code 1", "make: *** [all] 2", "panic: x", "not ok 3", "2 failing"),
        *(
            "sh: x: not found",
            "cat: a: No such file or directory",
            "a.go:1:2: undefined",
            "curl: (7) x",
            "3 个测试失败",
        ),
        *("a.py:1:1: F821 Undefined name `x`", "CONFLICT (content)", "! [rejected] main", "E   assert 1 == 2"),
        "curl: (7) x",
    ],
)
def test_a_failure_that_only_its_text_shows_is_sent(sent, line):
    assert looks_failed(line, only_looks=False)
    assert CANARY in sent("Bash", "./check", f"{CANARY}\n{line}", agent="codex")
    assert CANARY not in sent("Bash", "./check", f"{CANARY}\nall is well", agent="codex")
