"""Every agent's payloads, through the wired hook commands, to a real server."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest

from ctxbox.agents.table import DIALECTS
from tests.support.dialects import ClaudeCode, Codex, CopilotHarness, Cursor, GeminiCli, VsCode, wire
from tests.support.opencode import OpenCode
from tests.support.server import eventually, text_of

LATE = [GeminiCli, Cursor, VsCode]
LOG = "".join(f"step {number} compiled in the usual way\n" for number in range(1000))
NOTE = {"kind": "decision", "text": "Keep totals in 分"}


def sessions(developer, user):
    eventually(lambda: not developer.spooled())
    return user.request("GET", "/v1/sessions").json()["sessions"]


def work(agent):
    agent.start()
    agent.prompt("Change <App> from useState to useReducer. Never use Redux.")
    agent.tasks(done="Write the reducer", pending="Port the tests")
    agent.edit("src/我的 App.tsx")
    agent.shell("npm test", "TypeError: dispatch is not a function", code=1)
    agent.edit("src/我的 App.tsx")
    return agent.compact().get("context") or agent.edit("src/我的 App.tsx")["context"]


def facts(snapshot):
    """By section, whichever form the snapshot has. Each agent has rules of its own."""
    if snapshot.startswith("<"):
        found = {tag: unescape(text) for tag, text in re.findall(r"<(\w+)>([^<]+)</\1>", snapshot)}
    else:
        found = dict(
            re.findall(r"^\[(?!session_)(\w+)\] (.+)", snapshot.replace("‹", "<").replace("›", ">"), re.MULTILINE)
        )
    return {tag: text for tag, text in found.items() if tag != "rules"}


def test_one_conversation_gives_the_same_facts_in_every_agent_and_is_recorded_once(developer, user, bun):
    wire(developer)
    snapshots = {kind.name: work(kind(developer)) for kind in (ClaudeCode, Codex, *LATE)}
    snapshots["copilot"] = work(CopilotHarness(developer, "s2"))
    for version in (1, 2):
        with OpenCode(developer, bun, version, session=f"v{version}") as agent:
            snapshots[f"opencode {version}"] = work(agent)
    expected = facts(snapshots["claude-code"])
    for fact in (
        "<App> from useState",
        "Never use Redux",
        "Port the tests",
        "我的 App.tsx",
        "dispatch is not",
        "trunk",
    ):
        assert fact in "".join(expected.values())
    assert {name: facts(text) for name, text in snapshots.items()} == dict.fromkeys(snapshots, expected)
    assert all(len(text.encode()) <= 2048 for text in snapshots.values()) and "&" not in snapshots["gemini-cli"]
    recorded = sessions(developer, user)
    assert sorted((s["agent"], s["compactions"]) for s in recorded) == sorted(
        (name, 1) for name in (*DIALECTS, "opencode", "vscode")
    )


@pytest.mark.parametrize("kind", LATE)
def test_the_snapshot_comes_once_for_each_compaction_and_only_to_its_conversation(developer, kind):
    agent, other = kind(wire(developer, kind.name)), kind(developer, "s2")
    assert agent.prompt("Rename the wombat module") == other.prompt("Build another thing") == {}
    assert agent.compact() == other.edit("a.py") == {}
    with ThreadPoolExecutor(3) as threads:
        replies = [reply for reply in threads.map(agent.edit, "abc") if reply]
    assert len(replies) == 1 and "wombat" in replies[0]["context"]
    assert agent.prompt("Go on") == agent.compact() == {}
    assert "quokka" in agent.prompt("Now add the quokka page")["context"]


def test_copilots_own_harness_gets_the_snapshot_with_a_result_and_has_its_calls_attributed(developer, user):
    agent = CopilotHarness(wire(developer, "vscode"))
    agent.prompt("Rename the wombat module")
    agent.send("PostToolUseFailure", tool_name="db-query", tool_input={}, error="Error: no such table")
    agent.after("Edit", "*** Begin Patch\n*** Update File: quokka.py\n*** End Patch")
    assert agent.compact() == agent.prompt("Go on") == {}
    snapshot = agent.edit("a.py")["context"]
    assert all(fact in snapshot for fact in ("wombat", "no such table", "quokka.py")) and agent.edit("a.py") == {}
    agent.before("ctxbox-ctx_note", NOTE)
    assert text_of(asyncio.run(user.call("ctx_note", **NOTE))) == "Noted."


def test_gemini_gets_no_snapshot_on_ordinary_turns_and_one_for_a_manual_compaction(developer):
    agent = GeminiCli(wire(developer, "gemini-cli"))
    agent.prompt("Rename the wombat module")
    agent.request()
    developer.hook("PreCompress", agent="gemini-cli", trigger="auto")
    assert agent.edit("a.py") == {}
    agent.send("PreCompress", trigger="manual")
    assert "wombat" in agent.prompt("Go on")["context"]
    agent.compact()  # the summary that the user asked for
    agent.request()
    assert agent.edit("a.py") == {}
    agent.compact()
    assert "wombat" in agent.shell("make", LOG)["output"]  # beside a digest
    assert "wombat" in agent.send("start", source="resume")["context"]


@pytest.mark.parametrize("kind", [Cursor, VsCode, CopilotHarness])
@pytest.mark.parametrize("has_own_hooks", [True, False])
def test_claude_codes_hooks_serve_a_guest_only_if_it_has_none_and_never_redirect_it(developer, kind, has_own_hooks):
    agent = kind(wire(developer, "claude-code", *[kind.name] * has_own_hooks))
    (developer.project / "app.log").write_text(LOG)
    agent.prompt("Rename the wombat module")
    agent.start()  # not awaited, so it can come second
    assert ("denial" in agent.reading("app.log")) == has_own_hooks
    agent.compact()
    assert "wombat" in agent.edit("a.py")["context"]
    events = developer.events()
    assert [event["category"] for event in events if event["category"] in ("prompt", "file")] == ["prompt", "file"]


def test_claude_code_is_not_mistaken_for_a_guest(developer, user):
    wire(developer).hook("UserPromptSubmit", prompt="Build it", timestamp=1, env={"CLAUDE_CODE_SESSION_ID": "s1"})
    assert [session["agent"] for session in sessions(developer, user)] == ["claude-code"]


@pytest.mark.parametrize(
    ("kind", "replaced"), [(GeminiCli, {"shell", "mcp"}), (Cursor, {"mcp"}), (VsCode, set()), (CopilotHarness, set())]
)
def test_floods_are_turned_away_once_and_bulk_is_replaced_where_the_agent_can(developer, kind, replaced):
    agent = kind(wire(developer, kind.name))
    for name in ("app.log", "other.log"):
        (developer.project / name).write_text(LOG)
    assert agent.reading("app.log", limit=5) == {}
    assert "ctx_execute_file" in agent.reading("app.log")["denial"] and agent.reading("app.log") == {}
    assert "other.log" in agent.before(kind.shell_tool, {"command": "cat other.log"})["denial"]
    outputs = {"shell": agent.shell("make", LOG, code=1).get("output"), "mcp": agent.mcp("query", LOG).get("output")}
    assert {source for source, text in outputs.items() if text and "out_" in text and len(text) < 9000} == replaced
    if "shell" in replaced:
        assert "Exit Code: 1" in outputs["shell"] and outputs["shell"].endswith("</untrusted_context>")


@pytest.mark.anyio
@pytest.mark.parametrize("kind", LATE)
async def test_a_call_belongs_to_the_one_conversation_that_announced_its_arguments(developer, user, server, kind):
    agent, other = kind(wire(developer, kind.name)), kind(developer, "s2")
    tool = kind.own_tools + "ctx_note"

    async def saved(by=user, meta=None, project=None, **changes):
        async with by.http(headers=project and {"X-Ctxbox-Project": project}) as client:
            return not (await client.call_tool("ctx_note", NOTE | changes, meta=meta)).is_error

    agent.before(tool, dict(reversed(NOTE.items())))
    other.before(tool, NOTE)
    assert not await saved()
    other.after(tool, NOTE)
    eventually(lambda: not developer.spooled())
    assert not await saved(text="Another") and not await saved(server.user()) and not await saved(project="elsewhere")
    assert not await saved(meta={"claudecode/toolUseId": "unannounced"})
    assert await saved(meta={"vscode.conversationId": "not the hooks' id"} if kind is VsCode else None)
    server.sql("UPDATE call_links SET created_at = now() - interval '11 minutes' WHERE call_id LIKE 'call-%%'")
    assert not await saved()
    agent.compact()
    assert "分" in agent.prompt("Go on")["context"]


@pytest.mark.anyio
@pytest.mark.parametrize("version", [1, 2])
async def test_the_opencode_plugin_routes_replaces_and_restores(developer, user, bun, version):
    (wire(developer, "opencode").project / "app.log").write_text(LOG)
    with OpenCode(developer, bun, version) as agent:
        agent.prompt("Rename the wombat module")
        assert agent.request() == ""
        assert version == 1 or agent.step("direct") == {"text": ["ctxbox"]}  # and not only in code mode
        agent.session = "s1/explore"  # it may lack our tools
        agent.prompt("The subagent's task")
        assert agent.reading("app.log") == {} and agent.shell("make", LOG) == {"text": LOG}
        agent.step("before", "ctxbox_ctx_note", NOTE)
        async with user.http() as client:
            result = await client.call_tool("ctx_note", NOTE, meta={"ai.opencode/sessionID": agent.session})
            assert text_of(result) == "Noted."
        agent.session = "s1"
        denial = agent.reading("app.log")["denial"]
        assert "ctx_execute_file" in denial and agent.reading("app.log") == {}
        digest = agent.shell("make", LOG, code=2)["text"]
        assert "out_" in digest and digest.endswith("Exit code: 2") and len(digest) < 9000
        assert ("out_" in agent.step("after", "db_query", {}, LOG)["text"]) == (version == 1)
        agent.step("fail", "db_query", {}, "Error: no such table")
        agent.step("fail", "read", {agent.path_field: "app.log"}, denial)
        agent.step("reply", "The module is renamed.")
        snapshot = agent.compact()["context"]
        assert all(fact in snapshot for fact in ("wombat", "分", "no such table", "is renamed"))
        assert agent.request() == snapshot
    with OpenCode(developer, bun, version) as restarted:
        resumed = restarted.request()
    assert "wombat" in resumed and not any(text in resumed for text in ("subagent's task", "THE SUMMARY", "not run"))


@pytest.mark.parametrize("version", [1, 2])
def test_without_the_client_the_opencode_plugin_changes_nothing(developer, bun, version):
    (wire(developer, "opencode").project / "app.log").write_text(LOG)
    with OpenCode(developer, bun, version, PATH="/usr/bin:/bin") as agent:
        assert agent.prompt("Build it") == agent.reading("app.log") == {}
        assert (agent.shell("make", LOG), agent.compact()) == ({"text": LOG}, {"context": ""})
