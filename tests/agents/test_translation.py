"""The payloads of agents that have words of their own, from the hook's translation to an observation."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxbox.agents.contract import Answer, Checkout
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.agents.translation import translate
from ctxbox.client.hook.envelope import build_envelope
from ctxbox.sessions import observations as seen
from ctxbox.sessions.extraction import extract
from tests.support.payloads import SHOP

GEMINI, CURSOR, VSCODE, OPENCODE = TRANSLATED = "gemini-cli", "cursor", "vscode", "opencode"
CREATED, EDITED, DELETED = seen.Change
PATCH = "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch"


def translated(agent, **payload):
    return translate({"session_id": "s1", "cwd": SHOP.root} | payload, DIALECTS[agent].wording)


def finished(agent, tool, given, result="", **fields):
    call = {"tool_name": tool, "tool_input": given, "tool_output" if agent == CURSOR else "tool_response": result}
    return translated(agent, hook_event_name="PostToolUse", **call | fields)


def observed(agent, payload):
    return load_agent(agent).read(payload, Checkout(SHOP.root, payload["cwd"])).observations


def changed(change):
    return seen.ChangeFiles((("a.py", change),))


@pytest.mark.parametrize(
    ("agent", "tool", "given", "result", "action"),
    [
        (GEMINI, "write_file", {"file_path": "a.py"}, {"llmContent": "Successfully created a.py"}, changed(CREATED)),
        (GEMINI, "invoke_agent", {"agent_name": "helper", "prompt": "Look"}, {}, seen.RunSubagent("helper", "Look")),
        (
            GEMINI,
            "ask_user",
            {"questions": [{"question": "Which?"}]},
            {"llmContent": '{"answers": {"0": "B"}}'},
            seen.AskUser((("Which?", "B"),)),
        ),
        (CURSOR, "Delete", {"file_path": "a.py"}, "{}", changed(DELETED)),
        (CURSOR, "MCP:ctx_stats", "{}", "{}", seen.CallMcp("ctxbox", "ctx_stats", "{}")),
        (CURSOR, "MCP:query", '{"path": "a"}', "not JSON", seen.CallMcp("mcp", "query", '{"path": "a"}')),
        (CURSOR, "TodoWrite", {"merge": True, "todos": [{"id": "a"}]}, "", seen.UpdateTasks((seen.Task("a", ""),))),
        (VSCODE, "create_file", {"filePath": "a.py"}, "", changed(CREATED)),
        (VSCODE, "apply_patch", {"input": PATCH}, "", changed(CREATED)),
        (VSCODE, "fetch_webpage", {"urls": ["https://x.test"]}, "", seen.Browse("https://x.test")),
        (OPENCODE, "patch", {"patchText": PATCH}, {}, changed(CREATED)),
        (OPENCODE, "write", {"path": "a.py"}, {"existed": False}, changed(CREATED)),
    ],
)
def test_tools_are_understood(agent, tool, given, result, action):
    assert observed(agent, finished(agent, tool, given, result))[0].action == action


def test_gemini_names_the_server_apart_and_only_its_last_lines_give_the_exit_code():
    context = {"server_name": "my_db", "tool_name": "query"}
    (call,) = observed(GEMINI, finished(GEMINI, "mcp_my_db_query", {}, {"error": {"type": "x"}}, mcp_context=context))
    assert (call.action, call.failed) == (seen.CallMcp("my_db", "query", "{}"), True)
    for text, failed in (("Output: Exit Code: 1\nfine", False), ("Output: (empty)\nSignal: 9", True)):
        assert observed(GEMINI, finished(GEMINI, "run_shell_command", {}, {"llmContent": text}))[0].failed is failed


@pytest.mark.parametrize(("kind", "count"), [("timeout", 1), ("permission_denied", 0)])
def test_a_call_that_cursor_never_ran_is_no_error(kind, count):
    failure = {"hook_event_name": "postToolUseFailure", "failure_type": kind, "error_message": "why"}
    assert [call.output for call in observed(CURSOR, translated(CURSOR, tool_name="Shell", **failure))] == [
        "why"
    ] * count


def test_the_folder_and_the_session_are_found_under_each_spelling():
    assert translated(CURSOR, cwd="", workspace_roots=["/c:/My Shop"])["cwd"] == "c:/My Shop"
    assert finished(GEMINI, "run_shell_command", {"dir_path": "logs"})["cwd"] == f"{SHOP.root}/logs"
    payload = translated(VSCODE, sessionId="s2", hookEventName="UserPromptSubmit", prompt="Go")
    assert (payload["session_id"], observed(VSCODE, payload)) == ("s2", (seen.Prompted("Go"),))


@pytest.mark.parametrize(
    ("agent", "tool", "given", "result"),
    [
        (GEMINI, "run_shell_command", {"command": "cat .env"}, {"llmContent": "Output: opensesame\nExit Code: 1"}),
        (GEMINI, "grep_search", {"pattern": "o"}, {"llmContent": "Found 1 match\nFile: .env\nL1: opensesame"}),
        (
            CURSOR,
            "Shell",
            {"command": "grep -r o"},
            json.dumps({"output": ".env:1:opensesame", "exitCode": 2}),
        ),
        (VSCODE, "read_file", {"filePath": ".env"}, "opensesame"),
        (VSCODE, "apply_patch", {"input": "*** Begin Patch\n*** Add File: .env\n+opensesame"}, ""),
        (OPENCODE, "write", {"filePath": ".env", "content": "opensesame"}, {}),
    ],
)
def test_a_secret_files_text_stays_on_the_machine(agent, tool, given, result):
    def sent(given, result):
        return build_envelope(agent, finished(agent, tool, given, result)).to_line()

    assert b"opensesame" not in sent(given, result)
    if "command" in given:  # of the other tools, no text is ever sent
        assert b"opensesame" in sent(*json.loads(json.dumps([given, result]).replace(".env", "a.txt")))


FIELDS = [
    "tool_input",
    "tool_response",
    "tool_output",
    "mcp_context",
    "cwd",
    "workspace_roots",
    "duration",
    "error_message",
    "text",
]
KEYS = [
    "command",
    "file_path",
    "cwd",
    "llmContent",
    "exitCode",
    "exit",
    "todos",
    "todoList",
    "questions",
    "replacements",
    "server_name",
]
TOOLS = [
    "run_shell_command",
    "read_file",
    "Shell",
    "Write",
    "MCP:ctx_note",
    "mcp_ctxbox_ctx_note",
    "ask_user",
    "write_todos",
    "edit",
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('{["a:/\n', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.sampled_from(TRANSLATED), st.sampled_from(TOOLS), st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=3))
def test_fields_of_any_type_still_give_storable_events_and_a_reply(agent, tool, fields):
    payload = translated(agent, hook_event_name="PostToolUse", tool_name=tool, **fields)
    (call,) = observed(agent, payload)
    assert all(isinstance(event.text + event.key + event.state, str) for event in extract(call))
    assert "more" in load_agent(agent).reply(payload, Answer(context="more", output="less"))
