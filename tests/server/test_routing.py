"""The hook, the server and Postgres together: redirects, replaced results and replies."""

import json
import re

import pytest

from ctxbox.routing.instructions import EXPLAIN_FULLY, INSTRUCTIONS
from ctxbox.routing.redirects import LONG_RUN_FILES
from ctxbox.server.mcp_server import overhead_bytes
from tests.support.developer import Developer
from tests.support.payloads import recorded
from tests.support.projects import write
from tests.support.real_agents import REAL_AGENTS, Call, ClaudeCode, Codex, Say
from tests.support.server import free_port, text_of

LOG = "".join(f"step {number} compiled in the usual way\n" for number in range(2000))
BUILD = "seq -f 'step %g compiled' 1000; echo 'error: no such module'; seq -f 'step %g linked' 200"
CHATTY = "Great question! " + "Now let me look at the linter.\n\nThe cache is really cold.\n\n" * 8
TOKEN = "ghp_" + "q7Zp2Lm9Xv4Kd8Rt1Bn6Wc3Hy5Js0Fg2Ae7U"


def said(done):
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {})


def told(request):
    """How many times each line of the instructions is in a request."""
    return {request.count(line) for line in INSTRUCTIONS.splitlines()}


def before(developer, command, **fields):
    return said(developer.hook("PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields))


def after(developer, command, stdout, saved=None, **fields):
    result = {"stdout": stdout} | ({"persistedOutputPath": str(saved)} if saved else {})
    done = developer.hook(
        "PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response=result, **fields
    )
    return said(done).get("updatedToolOutput", {}).get("stdout")


async def stored(user, developer, text, **arguments):
    async with user.bridge(developer.project) as client:
        handle = re.search(r"out_\w+", text)[0]
        return text_of(await client.call_tool("ctx_read", {"handle": handle, **arguments}))


@pytest.mark.anyio
async def test_our_own_overhead_is_within_its_limit(developer, user):
    async with user.http() as client:
        tools = (await client.list_tools()).tools
        assert client.instructions == INSTRUCTIONS and len(INSTRUCTIONS.splitlines()[0]) <= 250
    shown = ({"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools)
    listing = "".join(json.dumps(tool, separators=(",", ":")) for tool in shown)
    assert len((listing + INSTRUCTIONS).encode()) == overhead_bytes() <= 4096
    assert developer.hook("SessionStart", source="startup").stdout == ""


@pytest.mark.parametrize(("name", "lines"), [("codex", INSTRUCTIONS.splitlines()[1:]), ("claude-code", [])])
def test_a_subagent_is_given_the_lines_that_its_agent_cuts(developer, name, lines):
    done = developer.hook("SubagentStart", agent=name, agent_id="a1", agent_type="default")
    assert said(done).get("additionalContext", "").removeprefix("ctxbox: ").splitlines() == lines


@pytest.mark.anyio
@pytest.mark.parametrize("grant", [{}, {"roots": []}], ids=["mounted", "mirrored"])
async def test_a_redirect_offers_a_call_that_works(server, project, grant):
    user = server.user(**grant)
    developer = Developer(project, user.url, user.token)
    (developer.project / ".gitignore").write_text("*.log\n")
    for name in ("a.log", "`id` 中's.log"):
        (developer.project / name).write_text(LOG)
    async with user.bridge(developer.project) as client:
        for command in ('cat "a.log"', "cat *.log"):
            answer = before(developer, command)
            assert answer["permissionDecision"] == "deny" and "updatedInput" not in answer
            tool, _, arguments = answer["permissionDecisionReason"].split("\n")[1].partition(" ")
            assert "2000 lines" in text_of(await client.call_tool(tool, json.loads(arguments)))


def test_a_repeated_attempt_passes_on_another_replica(start_server, root, tmp_path, project):
    first, second = start_server(pool_size=0), start_server(pool_size=0)
    developer = Developer(project, first.url, first.user().token)
    (developer.project / "a.log").write_text(LOG)
    assert before(developer, "cat a.log")
    assert not before(developer, "cat -n a.log", env={"CTXBOX_URL": second.url})
    assert before(developer, "cat a.log", env={"CTXBOX_URL": second.url}, session="other")


def test_nothing_is_redirected_unless_the_sandbox_can_do_the_work(developer):
    (developer.project / "a.log").write_text(LOG)
    (developer.home / "outside.log").write_text(LOG)
    (developer.project / "link.log").symlink_to(developer.home / "outside.log")
    assert not before(developer, "cat link.log")
    assert not before(developer, f"cat '{developer.home}/outside.log'")
    assert not before(developer, "cat a.log", agent_id="a1", agent_type="reviewer")
    (developer.project / ".env.log").write_text(LOG)
    assert not before(developer, "cat .env.log")
    assert not before(developer, "cat a.log", env={"CTXBOX_URL": f"http://127.0.0.1:{free_port()}"})
    assert not developer.spooled()
    assert before(developer, "cat a.log", agent_id="a2", agent_type="general-purpose")


@pytest.mark.parametrize(
    ("config", "expected"),
    [("\ufeffprose = false\r\n", (1, 1)), ("redirect = false", (0, 1)), ("routing = false", (0, 0)), ("oops", (0, 0))],
)
def test_a_project_can_switch_routing_off(developer, config, expected):
    (developer.project / ".ctxbox.toml").write_text(config)
    (developer.project / "a.log").write_text(LOG)
    assert (bool(before(developer, "cat a.log")), bool(after(developer, "make", LOG[:20_000]))) == expected


def test_a_long_run_of_reads_earns_one_reminder(developer):
    names = [f"{number}.py" for number in range(LONG_RUN_FILES)]
    for name in names:
        (developer.project / name).touch()
    assert not before(developer, f"cat {' '.join(names[1:])}")
    assert set(before(developer, f"cat {names[0]}")) == {"hookEventName", "additionalContext"}
    assert not before(developer, "cat *.py")


@pytest.mark.anyio
async def test_saved_output_is_stored_whole_and_redacted_or_else_left_alone(developer, user):
    saved = developer.home / "saved.txt"
    saved.write_text(f"{LOG * 2}error: bad token {TOKEN}\n{LOG * 2}")
    digest = after(developer, "make", LOG[:30_000], saved)
    assert "error: bad token [REDACTED]" in digest
    assert "4001" in await stored(user, developer, digest, pattern="REDACTED")
    assert after(developer, "cat a.py", LOG[:30_000], saved) is None
    assert after(developer, "make", LOG[:30_000], saved, agent_id="a1", agent_type="reviewer") is None
    saved.write_text(LOG * 6)
    assert after(developer, "make", LOG[:30_000], saved) is None
    assert after(developer, "make", LOG[:30_000], developer.home / "missing") is None


def test_a_read_of_a_hidden_file_is_not_sent_to_the_sandbox(developer):
    write(developer.project, {"data/.cursorignore": "a.log", "data/a.log": LOG, "data/b.log": LOG})
    assert not before(developer, "cat data/a.log")
    assert before(developer, "cat data/b.log")["permissionDecision"] == "deny"


def test_savings_count_only_what_the_model_would_have_seen(developer):
    (saved := developer.project / "a.log").write_text(LOG)
    reason = before(developer, "cat a.log")["permissionDecisionReason"]
    digests = after(developer, "make", LOG[:30_000], saved) + after(developer, "make", LOG[:20_000])
    ran = developer.run("ctxbox", "run", "--", "cat", "a.log", CLAUDECODE="1").stdout.strip()
    developer.hook("UserPromptSubmit", prompt="Fix the build")
    snapshot = developer.restore()
    totals = json.loads(developer.run("ctxbox", "stats", "--json").stdout)["totals"]
    assert {total["source"]: (total["baseline_bytes"], total["spent_bytes"]) for total in totals} == {
        "redirects and reminders": (0, len(reason + '{"command":"cat a.log"}')),
        "replaced results": (2000 + 20_000, len(digests.encode())),
        "snapshots": (0, len(snapshot.encode())),
        "ctxbox run": (2000, len(ran.encode())),
    }


def test_prose_is_shortened_until_the_user_is_confused(developer):
    def report():
        result = recorded("claude-code", "PostToolUse.Agent")["tool_response"]
        result["content"] = [{"type": "text", "text": CHATTY}]
        return said(developer.hook("PostToolUse", tool_name="Agent", tool_input={}, tool_response=result))

    assert not said(developer.hook("UserPromptSubmit", prompt="Why is it slow?"))
    assert report()
    developer.hook("Stop", last_assistant_message="Great question! The cache is really cold.")
    assert "The cache is cold." in developer.restore()
    assert said(developer.hook("UserPromptSubmit", prompt="I don't understand"))["additionalContext"] == EXPLAIN_FULLY
    assert not report()


@pytest.mark.parametrize("kind", REAL_AGENTS)
def test_a_real_agents_model_gets_the_text_once_a_redirect_and_a_digest(kind, developer):
    (developer.project / "a.log").write_text(LOG)
    developer.run("ctxbox", "init", "--agent", "claude-code", "--agent", "codex")
    agent = kind(developer)
    read, fill = agent.shell("cat a.log"), agent.shell("true", fills_context=True)
    requests = agent.run("Go.", read, agent.shell(BUILD), read, fill, Say("Done."))
    assert [told(request) for request in requests] == [{1}] * 5
    assert "openWorldHint" not in requests[0] and "alwaysLoad" not in requests[0]  # so they are no overhead
    assert "ctxbox: not run" in requests[1] and "usual way" not in requests[2]
    assert "error: no such module" in requests[2] and "usual way" in requests[3]
    is_replaced = kind is ClaudeCode  # in Codex, a replacement would lose the exit code
    assert ("ctxbox shortened" in requests[2], "step 500 compiled" not in requests[2]) == (is_replaced,) * 2


@pytest.mark.anyio
async def test_claude_code_takes_a_digest_for_its_preview_and_a_subagents_tight_report(developer, user):
    developer.run("ctxbox", "init", "--agent", "claude-code", "--agent", "codex")
    agent = ClaudeCode(developer)
    task = {"description": "look", "prompt": "Look", "subagent_type": "general-purpose", "run_in_background": False}
    long_build = agent.shell(f"{BUILD}; seq -f 'step %g packed' 5000")
    requests = agent.run("Go.", long_build, Call("Agent", task), agent.shell("true"), Say(CHATTY), Say("Done."))
    assert "error: no such module" in requests[1].partition("tool_result")[2] and "persisted-output" not in requests[1]
    assert told(requests[3]) == {1}  # the subagent's; Claude Code holds them back from its first request
    assert "The cache is cold." in requests[4] and "Great question" not in requests[4]
    assert "Great question" in await stored(user, developer, re.findall(r"out_[0-9a-f]{16}", requests[4])[-1])


def test_codex_shows_its_model_a_failed_scripts_whole_log_and_its_exit_code(developer):
    developer.run("ctxbox", "init", "--agent", "codex")
    agent = Codex(developer)
    scripts = (agent.shell(f"seq -f 'INFO {name} %g done' {count}; exit 3") for name, count in (("a", 120), ("b", 900)))
    requests = agent.run("Go.", *scripts, Say("Done."))
    assert all(f"INFO a {number} done" in requests[1] for number in range(1, 121))
    assert "INFO b 450 done" in requests[2] and "ctxbox shortened" not in requests[2]
    assert requests[2].count("exited with code 3") == 2


def test_claude_code_prints_a_reply_as_written_even_with_the_last_releases_wiring(developer):
    reply = "The migration is basically ready. Install the Really Simple SSL plugin."
    developer.run("ctxbox", "init", "--agent", "claude-code")
    file = developer.project / ".claude/settings.json"
    wired = file.read_text()
    settings = json.loads(wired)
    settings["hooks"]["MessageDisplay"] = settings["hooks"]["Stop"]
    file.write_text(json.dumps(settings, indent=2))
    agent = ClaudeCode(developer)
    agent.run("Go.", Say(reply))
    assert json.loads(agent.output)["result"] == reply
    developer.run("ctxbox", "init", "--agent", "claude-code")
    assert json.loads(file.read_text()) == json.loads(wired)


def test_the_hook_withholds_the_files_that_the_administrator_hides(start_server, project):
    user = start_server(pool_size=0, secret_patterns="*.ledger").user()
    developer = Developer(project, user.url, user.token)
    developer.hook("SessionStart", source="startup")
    for name in ("a.ledger", "a.txt"):
        failure = {"tool_input": {"command": f"cat {name}; false"}, "error": f"Exit code 1\nwords of {name}"}
        developer.hook("PostToolUseFailure", tool_name="Bash", **failure)
    recorded_text = str(developer.events())
    assert "words of a.txt" in recorded_text and "words of a.ledger" not in recorded_text
