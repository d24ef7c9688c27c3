"""The real clients, configured only by `ctxbox init`."""

import json
import re

import pytest

from ctxbox.agents.table import DIALECTS
from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.real_agents import REAL_AGENTS, Call, ClaudeCode, Codex, Say
from tests.support.server import eventually


def snapshot_in(request):
    return re.findall(r"<session_knowledge.*?</session_knowledge>", request)[-1]


@pytest.mark.parametrize("kind", REAL_AGENTS)
def test_the_model_is_given_the_facts_after_a_compaction_and_on_resume(kind, developer):
    (developer.project / "prices.txt").write_text("40\n2\n")
    developer.run("ctxbox", "init", "--agent", kind.name)
    agent = kind(developer)
    requests = agent.run(
        "Change App.tsx from useState to useReducer. No Redux.",
        Call("ctx_execute", {"language": "python", "code": "print('total', sum(map(int, open('prices.txt'))))"}),
        agent.create("src/reducer.ts", "export {}"),
        Call("ctx_note", {"kind": "decision", "text": "The state is a list of items and a coupon"}),
        agent.shell("echo working", fills_context=True),
        Say("Done."),
    )
    assert "total 42" in requests[1]
    assert not any("<session_knowledge" in request for request in requests[:-1])
    for fact in ("App.tsx", "useReducer", "No Redux", "src/reducer.ts", "a coupon", "trunk"):
        assert fact in snapshot_in(requests[-1])

    agent.run("Now add the checkout page.", Say("Added."), resume=True)
    (resumed,) = agent.run("continue", Say("Continuing."), resume=True)
    assert "checkout page" in snapshot_in(resumed)
    assert "ended" in developer.run("ctxbox", "sessions", "show", agent.session).stdout
    (fresh,) = agent.run("Something else.", Say("Yes."))
    assert "useReducer" not in fresh


def test_claude_code_keeps_an_error_and_a_subagents_note_through_a_manual_compaction(developer):
    developer.run("ctxbox", "init", "--agent", "claude-code", "--agent", "codex")
    agent = ClaudeCode(developer)
    agent.run(
        "Fix the cart total",
        agent.shell("echo 'TypeError: cart is undefined'; exit 1"),
        Call("Agent", {"description": "look", "prompt": "Look at the cart", "run_in_background": False}),
        Call("ctx_note", {"kind": "blocker", "text": "Staging is locked"}),
        Say("Found it."),
        Say("Done."),
    )
    agent.run("/compact", resume=True)
    (request,) = agent.run("continue", Say("Continuing."), resume=True)
    assert "cart is undefined" in snapshot_in(request) and snapshot_in(request).count("Staging is locked") == 1


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_with_the_server_down_the_agent_works_on_and_the_model_is_not_told(kind, tmp_path):
    with http_stub(lambda *_: (503, "text/plain", b"")) as url:
        developer = Developer(tmp_path, url)
        developer.run("ctxbox", "init", "--agent", "claude-code", "--agent", "codex")
        agent = kind(developer)
        requests = agent.run("Add up", agent.shell("echo total $((40 + 2))"), Say("Done."))
    assert "total 42" in requests[-1] and "events are kept" not in requests[-1]
    assert developer.spooled() and list(developer.client_home.glob("spool/*/warned"))


def test_codex_keeps_its_open_tasks_and_not_its_finished_ones(developer):
    developer.run("ctxbox", "init", "--agent", "claude-code", "--agent", "codex")
    plan = [{"step": "Write the reducer", "status": "completed"}, {"step": "Port the tests", "status": "pending"}]
    agent = Codex(developer)
    steps = Call("update_plan", {"plan": plan}), agent.shell("true", fills_context=True), Say("Done.")
    snapshot = snapshot_in(agent.run("Fix the cart total", *steps)[-1])
    assert "Port the tests" in snapshot and "Write the reducer" not in snapshot


@pytest.mark.parametrize("kind", REAL_AGENTS)
def test_what_the_agent_says_in_mid_turn_is_recorded_once_restored_and_found(kind, developer):
    developer.run("ctxbox", "init", "--agent", kind.name)
    agent = kind(developer)
    cause = "The root cause is a stale lock in the pool."
    cure = "A lease with an expiry cures it."
    requests = agent.run(
        "Find out why the worker hangs",
        agent.shell("echo one", says=cause),
        agent.shell("echo two"),
        agent.shell("echo three", says=cure, fills_context=True),
        Call("ctx_search", {"queries": ["root cause"], "source": "session"}),
        Say("Done."),
    )
    assert cause in snapshot_in(requests[-2]) and cure in snapshot_in(requests[-2])
    assert cause in requests[-1].rpartition("## root cause")[2] and "## root cause" in requests[-1]
    eventually(lambda: not developer.spooled())
    said = [event["text"] for event in developer.events(agent.session) if event["category"] == "plan"]
    assert said == [cause, cure, "Done."]


def wired_with_sources(developer, kind):
    for name, lines in (("cart", 40), ("tax", 40), ("rates", 230)):
        file = developer.project / "src/shop/checkout" / f"{name}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        word = "rate" + "_" * 70 if name == "rates" else "total"
        file.write_text("".join(f"{word} = {name}({number})\n" for number in range(lines)))
    developer.run("ctxbox", "init", "--agent", kind.name)
    return kind(developer)


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_the_model_gets_every_hit_under_its_file_and_a_short_log_whole(kind, developer):
    agent = wired_with_sources(developer, kind)
    build = "seq -f 'step %g compiled' 200; echo 'error: no such module'"
    requests = agent.run("Go.", agent.shell("grep -rn total src"), agent.shell(build), Say("Done."))
    assert requests[1].count("checkout/cart.py") == 1 and "out_" not in requests[1].rpartition("cart.py")[2][:2000]
    assert all(f"{number + 1}:total = tax({number})" in requests[1] for number in range(40))
    assert "step 100 compiled" in requests[2] and "ctxbox shortened" not in requests[2]


def test_claude_codes_own_search_is_grouped_and_its_edit_has_no_echo_to_cut(developer):
    agent = wired_with_sources(developer, ClaudeCode)
    file = {"file_path": str(developer.project / "notes.txt")}
    requests = agent.run(
        "Go.",
        Call("Grep", {"pattern": "total", "output_mode": "content"}),
        Call("Grep", {"pattern": "rate_", "output_mode": "content"}),
        agent.create("notes.txt", "above\nold\nbelow\n"),
        Call("Edit", file | {"old_string": "old", "new_string": "new"}),
        Say("Done."),
    )
    assert requests[1].count("checkout/cart.py") == 1 and "40:total = tax(39)" in requests[1]
    assert "Preview (first 2KB)" in requests[2]  # grouped, it would be ten times that
    assert "has been updated" in requests[4] and requests[4].count("above") == requests[3].count("above")


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_a_command_can_tell_which_agent_runs_it(kind, tmp_path):
    agent = kind(Developer(tmp_path))
    look = f"env | grep -c ^{DIALECTS[kind.name].shell_variable}= | sed s/1/found-it/g | tr a-z A-Z"
    assert "FOUND-IT" in agent.run("Go.", agent.shell(look), Say("Done."))[1]


def test_codex_does_not_fetch_a_page_unasked_but_runs_a_script(developer, server, user):
    developer.run("ctxbox", "init", "--agent", "codex")
    script = Call("ctx_execute", {"language": "shell", "code": "echo total $((40 + 2))"})
    with http_stub(lambda *_: (200, "text/plain", b"a page")) as url:
        *_, last = Codex(developer).run("Read", Call("ctx_fetch_and_index", {"url": url}), script, Say("Done."))
    refusal, total = (json.dumps(item) for item in json.loads(last)["input"] if item.get("output"))
    assert "approval" in refusal and "total 42" in total  # it is set never to ask, so it refuses
    calls = "SELECT tool FROM executions JOIN users u ON u.id = user_id WHERE name = %s"
    eventually(lambda: ("ctx_execute",) in server.sql(calls, [user.name]))
    assert ("ctx_fetch_and_index",) not in server.sql(calls, [user.name])


def test_claude_codes_failures_in_a_hidden_folder_are_recorded_without_their_output(developer):
    (developer.project / ".ctxbox.toml").write_text('hide = ["customers/"]')
    (developer.project / "customers").mkdir()
    (developer.project / "customers/a.csv").write_text("quokka")
    (developer.project / "b.csv").write_text("wombat")
    developer.run("ctxbox", "init", "--agent", "claude-code")
    agent = ClaudeCode(developer)
    commands = ("cd customers", "cat a.csv; false", "cat a.csv | grep q; cd ..; echo error", "cat b.csv; false")
    requests = agent.run("Go.", *map(agent.shell, commands), Say("Done."))
    assert requests[-1].count("quokka") == 2
    recorded = str(developer.events(agent.session))
    assert "quokka" not in recorded
    assert "wombat" in recorded
