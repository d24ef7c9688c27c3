"""From Claude Code's rows to a plan, and the check that every plan must pass."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxbox.agents.claude_code.folding import planner, rows
from ctxbox.agents.claude_code.folding.plan_check import fault_in
from ctxbox.folding.compaction import CannotFoldError
from ctxbox.folding.ledger import MemoryArchive

BULK = "some ordinary text\n" * 1500
TYPED = (
    "\n\n<system-reminder>\nThe user sent a new message while you were working:\nKeep the coupons\n</system-reminder>"
)


class Views:
    """One conversation, as rows and as messages."""

    def __init__(self):
        self.rows = []
        self.messages = []
        self.prompt("Fix the cart")

    def prompt(self, text, *more_blocks):
        self._row("user", text)
        self._blocks("user", {"type": "text", "text": text}, *more_blocks)
        return self

    def reply(self, text):
        self._row("assistant")  # its thinking
        self._row("assistant", text)
        self._blocks("assistant", {"type": "thinking"}, {"type": "text", "text": text})
        return self

    def without_a_row(self, text):
        self._blocks("user", {"type": "text", "text": text})
        return self

    def calls(self, *results, tool="Bash"):
        ids = [f"toolu_{len(self.rows)}_{number}" for number in range(len(results))]
        for call_id in ids:
            self._row("assistant", toolUses=[{"tool_use_id": call_id, "tool": tool, "input": {"command": "make"}}])
            self._blocks("assistant", {"type": "tool_use"})
        for call_id, text in zip(ids, results, strict=True):
            self._row("user", toolResults=[{"tool_use_id": call_id, "isError": False}])
            content = [{"type": "text", "text": text}]
            self._blocks("user", {"type": "tool_result", "tool_use_id": call_id, "content": content})
        return self

    def work(self, calls=8):
        for _ in range(calls):
            self.calls(BULK)
        return self

    def plan(self, archive=None, **changes):
        request = {"rows": self.rows, "messages": self.messages, "window": 200_000, "categories": []}
        request |= {"trigger": "auto", "rowsAfterLastFold": 0}
        request |= {"permission": "allow", "isAttended": False, "isEarly": False, "subagent": ""} | changes
        return planner.plan_fold(request, archive or MemoryArchive(), with_summary=False)[0]

    def _row(self, role, text="", **parts):
        self.rows.append({"role": role, "text": text, "toolUses": [], "toolResults": []} | parts)

    def _blocks(self, role, *blocks):
        if not self.messages or self.messages[-1]["role"] != role:
            self.messages.append({"role": role, "content": []})
        self.messages[-1]["content"] += blocks


def test_a_result_that_hides_the_users_words_is_kept_whole_and_its_neighbour_is_folded():
    views = Views().calls("plain", f"done{TYPED}")
    plain, typed_into = len(views.rows) - 2, len(views.rows) - 1
    plan = views.work().plan()
    assert typed_into in plan and plain not in plan


def test_a_message_without_a_row_is_built_and_a_prompt_is_not_built_twice():
    views = Views().work().reply("Done.").prompt("Go on").reply("Done.").without_a_row("Fix the cart")
    plan = views.plan()
    assert plan[-1] == {"role": "user", "text": "Fix the cart", "toolUses": []}
    assert "Go on" not in str([row for row in plan if not isinstance(row, int) and not row.get("toolResults")])


def test_views_that_disagree_give_no_plan():
    views = Views().work()
    del views.messages[:3]
    with pytest.raises(CannotFoldError, match="did not show all"):
        views.plan()


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"permission": "ask", "isAttended": True}, None),
        ({"rowsAfterLastFold": 9}, None),
        ({"rowsAfterLastFold": 11}, "filled again"),
        ({"rowsAfterLastFold": 11, "trigger": "manual"}, None),
        ({"permission": "ask"}, "may not call"),
        ({"permission": "deny", "isAttended": True}, "may not call"),
        ({"permission": "missing"}, "lacks the tool"),
        ({"subagent": "a1", "subagentType": "Explore"}, None),
        ({"subagent": "a1", "subagentType": "reviewer"}, "may lack"),
        ({"categories": [{"id": "mcp_tools_deferred", "kind": "deferred", "tokens": 120_000}]}, None),
        ({"categories": [{"id": "mcp_tools", "kind": "used", "tokens": 120_000}]}, "must stay"),
    ],
)
def test_a_fold_needs_a_way_to_read_back_and_room_beside_the_tools(changes, refusal):
    views = Views().work()
    if refusal is None:
        assert views.plan(**changes)
    else:
        with pytest.raises(CannotFoldError, match=refusal):
            views.plan(**changes)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda plan: plan, ""),
        (lambda plan: plan[:-1], "a call without its result"),
        (lambda plan: plan[:-2], "another end"),
        (lambda plan: [*plan[:-2], plan[-1]], "a result without its call"),
        (lambda plan: [plan[0], *plan[2:]], "a prompt missing"),
        (lambda plan: plan[2:], "no prompt at its start"),
        (lambda plan: [plan[0], 2, *plan[1:]], "the model's own rows"),
        (lambda plan: [*plan[:4], *plan[2:]], "the same call twice"),
        (lambda plan: [*plan, 0], "out of order"),
        (lambda plan: [*plan, {"role": "user", "text": " ", "toolUses": []}], "an empty row"),
    ],
)
def test_a_plan_that_would_lose_work_is_found_out(spoil, fault):
    views = Views().reply("Which one?").prompt("The shop's").work()
    found = fault_in(spoil(views.plan()), rows.read(views.rows, views.messages))
    assert fault in found and bool(found) == bool(fault)


def test_a_faulty_plan_is_never_handed_over(monkeypatch):
    monkeypatch.setattr(rows, "write", lambda conversation, folded: [0])
    with pytest.raises(CannotFoldError, match="its plan had"):
        Views().work().plan()


_TEXTS = st.sampled_from(["Done.", "go on", " 好 \ud83d", "<system-reminder>x</system-reminder>", "long " * 5000])
_STEPS = st.one_of(
    st.tuples(st.just("turn"), _TEXTS, _TEXTS),
    st.tuples(st.just("feedback"), _TEXTS),
    st.tuples(st.sampled_from(["Bash", "Skill", "AskUserQuestion"]), st.sampled_from(["", BULK, TYPED]), _TEXTS),
)


@settings(max_examples=40)
@given(st.lists(_STEPS, max_size=8), st.lists(_STEPS, max_size=3))
def test_any_conversation_gets_a_plan_that_passes_the_check(old, new):
    views = Views().work(1)
    for kind, *texts in [*old, ("work",), *new]:
        if kind == "work":
            views.work(5)
        elif kind == "turn":
            views.reply(texts[0]).prompt(texts[1])
        elif kind == "feedback":
            views.reply(texts[0]).without_a_row("Stop hook feedback")
        else:
            views.calls(*texts, tool=kind)
    try:
        assert views.plan()
    except CannotFoldError as error:
        assert "must stay" in str(error)
