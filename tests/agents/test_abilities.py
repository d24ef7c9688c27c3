"""What each agent can do to a call, and the replies that do it."""

import json

import pytest

from ctxbox.agents.contract import Answer
from ctxbox.agents.table import DIALECTS, load_agent
from tests.support.payloads import SHOP, observe, recorded

CLAUDE = "claude-code"
TEXT, IMAGE = {"type": "text", "text": "x" * 9000}, {"type": "image", "data": ""}
PERSISTED = {"stdout": "x" * 30_000, "interrupted": False, "persistedOutputPath": "/out", "persistedOutputSize": 1}


def reply(agent, name, answer, **changes):
    return json.loads(load_agent(agent).reply(recorded(agent, name, **changes), answer))


@pytest.mark.parametrize("agent", [CLAUDE, "codex"])
def test_a_denial_carries_its_reason_and_no_new_input(agent):
    specific = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "why"}
    assert reply(agent, "PreToolUse", Answer(denial="why")) == {"hookSpecificOutput": specific}


@pytest.mark.parametrize(
    ("agent", "name", "changes", "expected"),
    [
        (CLAUDE, "PostToolUse", {}, 5),
        (CLAUDE, "PostToolUse", {"tool_response": PERSISTED}, 2000),
        (CLAUDE, "PostToolUse", {"tool_response": {"stdout": "x", "isImage": True}}, None),
        (CLAUDE, "PostToolUseFailure", {}, None),
        (CLAUDE, "PostToolUse.Read", {}, None),
        (CLAUDE, "PostToolUse.Agent", {}, 8),
        (CLAUDE, "PostToolUse.mcp", {"tool_response": [TEXT]}, 9000),
        (CLAUDE, "PostToolUse.mcp", {"tool_response": [TEXT] * 6}, 2000),
        (CLAUDE, "PostToolUse.mcp", {"tool_response": [TEXT, IMAGE]}, None),
        ("codex", "PostToolUse", {}, None),
        ("codex", "PostToolUse", {"tool_input": {"command": "cd a && rg -n x | head"}}, 6),
        ("codex", "PostToolUse", {"tool_input": {"command": "rg -n x; make"}}, None),
        ("codex", "PostToolUse", {"tool_input": {"command": "make | grep error"}}, None),
        ("codex", "PostToolUse.mcp", {"tool_use_id": "exec-1"}, None),
        ("codex", "PostToolUse.mcp", {"tool_response": {"content": [TEXT] * 6}}, 40_000),
        ("codex", "PostToolUse.mcp", {"tool_response": {"content": [TEXT, IMAGE]}}, None),
    ],
)
def test_a_result_counts_for_what_the_model_would_have_been_shown(agent, name, changes, expected):
    payload = recorded(agent, name, **changes)
    assert load_agent(agent).abilities.replaceable_bytes(payload, observe(agent, payload)[0]) == expected


def test_a_replacement_takes_the_shape_that_the_agent_accepts():
    said = json.dumps(reply(CLAUDE, "PostToolUse", Answer(output="less"), tool_response=PERSISTED))
    specific = json.loads(DIALECTS[CLAUDE].completed_reply(said, {"tool_response": PERSISTED}))["hookSpecificOutput"]
    assert specific["updatedToolOutput"] == {"stdout": "less", "stderr": "", "interrupted": False}
    assert reply("codex", "PostToolUse.mcp", Answer(output="less")) == {"continue": False, "stopReason": "less"}


@pytest.mark.parametrize(
    ("agent", "name", "changes", "restricted"),
    [
        (CLAUDE, "PreToolUse", {}, False),
        (CLAUDE, "PreToolUse", {"agent_type": "reviewer"}, True),
        (CLAUDE, "PreToolUse.mcp-in-subagent", {}, False),
        (CLAUDE, "PreToolUse.mcp-in-subagent", {"agent_type": "Explore"}, True),
        ("codex", "PreToolUse.mcp-in-subagent", {}, False),
        ("codex", "PreToolUse.mcp-in-subagent", {"agent_type": ""}, True),
    ],
)
def test_only_a_known_kind_of_subagent_is_taken_to_have_our_tools(agent, name, changes, restricted):
    assert load_agent(agent).read(recorded(agent, name, **changes), SHOP).restricted is restricted
