"""The pure function, through both adapters."""

import copy
import json
import re
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxbox.folding import folds
from ctxbox.folding.history import MessageKind
from ctxbox.folding.policy import Policy
from ctxbox.folding.responses import RESPONSES
from tests.support.folding import Archive
from tests.support.histories import HISTORIES, MessagesHistory, ResponsesHistory, Use, signature_for

SMALL = Policy(
    bytes_per_token=1, keep_tokens=1500, batch_tokens=2000, batch_at_prompt_tokens=1500, batch_when_cold_tokens=500
)
each_format = pytest.mark.parametrize("kind", HISTORIES)


class Conversation:
    """A client, the fold between it and a model that binds its thinking, and what that model was sent."""

    def __init__(self, kind, opening="Fix the cart"):
        self.history = kind()
        self.archive = Archive()
        self.folds = {}
        self.history.prompt(opening)

    def send(self, cold=False):
        wire, request = self.history.format, self.history.request
        history = wire.read(request)
        self.fold = self.folds.get(folds.latest_mark(history, self.folds), folds.UNFOLDED)
        tool = wire.search_tool(request)
        self.fold = folds.advance(history, self.fold, SMALL, self.archive, search_tool=tool, cold=cold)
        if self.fold.cut:
            self.folds[self.fold.mark] = self.fold
            request = wire.write(request, folds.apply(history, self.fold))
        assert self.history.fault(request) is None
        self.sent = copy.deepcopy(request)
        return json.dumps(request, ensure_ascii=False)

    def respond(self, *uses, text="", thinks=True):
        self.send()
        self.history.respond(*uses, text=text, signature=signature_for(self.history, self.sent) if thinks else "")

    def work(self, calls=20):
        for number in range(calls):
            self.respond(Use(f"filler {number} " + "x" * 400))
        return self.send()


_words = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters='"\\'), max_size=8)
_turns = st.lists(
    st.tuples(
        st.sampled_from(["calls", "calls", "calls", "prompt", "long prompt", "notice", "rewind"]),
        st.lists(st.integers(0, 1500), min_size=1, max_size=3),
        _words,
        st.booleans(),
    ),
    min_size=12,
    max_size=30,
)


@each_format
@settings(max_examples=40)
@given(turns=_turns)
def test_pairs_stay_whole_prompts_stay_the_prefix_is_stable_and_all_can_be_read(kind, turns):
    talk = Conversation(kind)
    prompts, others, checkpoints = ["Fix the cart"], [], []
    talk.send()
    for number, (action, sizes, words, thinks) in enumerate(turns):
        checkpoints.append((len(talk.history.entries), len(prompts), len(others)))
        fold, before = talk.fold, kind.parts(talk.sent)
        name = f"<{number}{words}>"
        if action == "rewind":
            del checkpoints[sizes[0] % len(checkpoints) + 1 :]
            del talk.history.entries[checkpoints[-1][0] :], prompts[checkpoints[-1][1] :], others[checkpoints[-1][2] :]
        elif action.endswith("prompt"):
            others.append(f"reply {name}")
            talk.respond(text=others[-1], thinks=thinks)
            prompts.append(f"prompt {name}" + "p" * (7000 if action == "long prompt" else sizes[0]))
            talk.history.prompt(prompts[-1])
        else:
            uses = [Use(f"result {name}{at}" + "r" * size, arguments={"a": name}) for at, size in enumerate(sizes)]
            others += [f"narration {name}", *(use.result for use in uses)]
            talk.respond(*uses, text=f"narration {name}", thinks=thinks)
            if action == "notice":
                talk.history.notice(f"notice {words}")
                others.append(f"notice {words}")
        sent = talk.send()  # it checks the pairs and the thinking

        if talk.fold is fold and action != "rewind":
            assert kind.parts(talk.sent)[: len(before)] == before
        assert all((prompt if len(prompt) <= 2000 else prompt[:1000]) in sent for prompt in prompts)
        readable = talk.archive.reachable_from(sent)
        assert [text for text in prompts + others if text not in readable] == []


@each_format
def test_old_exchanges_leave_for_an_index_that_is_a_tools_result(kind):
    talk = Conversation(kind)
    talk.respond(Use("THE FIRST RESULT", "Read", {"file_path": "/home/a/b/c/d/e/src/cart.py"}))
    assert "THE FIRST RESULT" in talk.work(3) and not talk.folds
    assert "THE FIRST RESULT" not in talk.work()
    (result,) = [item for item in kind.format.read(talk.sent).items if "ctxbox folded" in item.text]
    assert result.kind is MessageKind.RESULT
    assert "\n#1 looked: cart.py\n" in result.text
    page = talk.archive.read(re.search(r"out_\w+", result.text)[0] + "#1")
    assert page == "#1 Call: Read\nfile_path: /home/a/b/c/d/e/src/cart.py\nResult:\nTHE FIRST RESULT\n"


@each_format
def test_the_strict_model_refuses_kept_thinking_and_a_broken_pair(kind):
    talk = Conversation(kind)
    talk.work()
    assert kind.fault(talk.history.request) == "thinking whose history has changed"
    del talk.history.entries[-1]
    assert kind.fault(talk.history.request) == "a call without its result"


def test_nothing_is_folded_until_it_is_stored():
    talk = Conversation(MessagesHistory)
    talk.archive.is_down = True
    with pytest.raises(ConnectionError):
        talk.work()
    assert not talk.folds


def test_an_expired_cache_brings_a_fold_forward():
    talk = Conversation(MessagesHistory)
    talk.work(4)
    assert not talk.folds
    talk.send(cold=True)
    assert talk.folds


def test_the_index_is_bounded_and_still_leads_to_the_first_call():
    talk = Conversation(MessagesHistory)
    talk.respond(Use("THE FIRST RESULT"))
    for _ in range(30):
        talk.respond(*[Use("r" * 200, arguments={"command": "购" * 50})] * 10, thinks=False)
    sent = talk.send()
    assert len(talk.folds) > 20 and len(talk.fold.index.encode()) <= SMALL.index_bytes
    assert "THE FIRST RESULT" in talk.archive.reachable_from(sent)


def test_plans_skills_answers_and_open_tasks_stay_and_finished_tasks_leave():
    talk = Conversation(MessagesHistory)
    talk.respond(Use("THE PLAN", "ExitPlanMode"), Use("THE ANSWER", "AskUserQuestion"))
    talk.respond(Use("Rejected. To tell you how to proceed, the user said:\nUSE TABS", "Edit"))
    talk.respond(Use("Task #1 DONE TASK", "TaskCreate"), Use("Task #2 OPEN TASK", "TaskCreate"))
    talk.respond(Use("OLD LIST", "TodoWrite"), Use("Launching skill: review", "Skill"))
    talk.history.prompt("s" * 20_000 + "THE SKILL")
    talk.respond(text="Done.")
    talk.history.prompt("Go on")
    assert "OLD LIST" in talk.work() and "DONE TASK" in talk.send()
    talk.respond(Use("NEW LIST", "TodoWrite"), Use("ok", "TaskUpdate", {"taskId": "1", "status": "completed"}))
    sent = talk.work()
    for text in ("THE PLAN", "THE ANSWER", "USE TABS", "OPEN TASK", "NEW LIST", "THE SKILL"):
        assert text in sent
    staying = sent.replace(json.dumps(talk.fold.index, ensure_ascii=False), "")
    assert "OLD LIST" not in staying and "DONE TASK" not in staying


@each_format
def test_only_a_long_prompt_that_is_old_is_cut(kind):
    talk = Conversation(kind, opening="o" * 20_000 + "OPENING")
    for text in (
        "a" * 10_000 + "OLD" + "a" * 10_000 + "ITS END",
        "<system-reminder>" + "b" * 20_000 + "RULES",
        "c" * 20_000 + "CURRENT",
    ):
        talk.respond(text="Done.")
        talk.history.prompt(text)
    sent = talk.work()
    assert all(ending in sent for ending in ("oOPENING", "bRULES", "cCURRENT", "aITS END"))
    assert "aOLD" not in sent and "aOLD" in talk.archive.reachable_from(sent)


def test_a_subfolders_rules_stay_though_they_came_inside_a_result():
    talk = Conversation(MessagesHistory)
    rules = "<system-reminder>\nContents of /shop/sub/CLAUDE.md:\n\nNEVER ROUND\n</system-reminder>"
    talk.respond(Use(f"1\tcode\n\n{rules}", "Read"))
    talk.respond(Use("OTHER CODE\n\n<system-reminder>\n9 tokens left\n</system-reminder>", "Read"))
    sent = talk.work()
    assert "NEVER ROUND" in sent and "OTHER CODE" not in sent


@each_format
@pytest.mark.parametrize("start", ["<bash-stdout>", "<user_shell_command>\ncat .env\n", "<path>.env</path>"])
@pytest.mark.parametrize("length", [0, 20_000])
def test_the_users_own_commands_and_attachments_stay_and_are_never_stored(kind, start, length):
    talk = Conversation(kind)
    for text in (f"{start}DATABASE=quokka{'x' * length}END", "Go on"):
        talk.respond(text="Done.")
        talk.history.prompt(text)
    assert "END" in talk.work() and "Go on" in talk.fold.index
    assert "quokka" not in repr(talk.archive.batches) + repr(talk.folds)


def test_a_web_search_stays_without_the_id_that_would_ask_for_its_reasoning():
    talk = Conversation(ResponsesHistory)
    talk.respond(Use("r"))
    search = {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "carts"}}
    talk.history.entries.insert(2, search | {"id": "ws_1"})
    talk.work()
    assert search in talk.sent["input"]


def test_a_fold_still_applies_after_the_client_drops_thinking_and_clears_results():
    talk = Conversation(MessagesHistory)
    talk.work()
    fold = talk.fold
    for message in talk.history.entries[1:]:
        message["content"] = [block for block in message["content"] if block["type"] != "thinking"]
    talk.history.entries[2]["content"][0]["content"] = "[Old tool result content cleared]"
    talk.send()
    assert talk.fold is fold


def test_an_item_whose_reasoning_was_dropped_loses_the_id_that_would_ask_for_it():
    talk = Conversation(ResponsesHistory)
    talk.work()
    items = talk.sent["input"]
    calls = [(before["type"], "id" in item) for before, item in pairwise(items) if "name" in item]
    assert {has_id for before, has_id in calls if before != "reasoning"} == {False}
    assert all(has_id for before, has_id in calls if before == "reasoning")


@pytest.mark.parametrize(
    ("tools", "call"),
    [
        ([{"name": "exec_command"}], {"type": "function_call", "name": "ctx_search", "namespace": "mcp__ctxbox"}),
        ([{"name": "functions", "tools": [{"name": "exec"}]}], {"type": "custom_tool_call", "name": "exec"}),
    ],
)
def test_the_index_is_called_for_as_this_codex_model_calls_tools(tools, call):
    history = ResponsesHistory()
    history.request["tools"] = tools
    assert RESPONSES.search_tool(history.request) is None
    history.notice("<tools>\nDeferred tool namespaces:\n- mcp__ctxbox: Use it.\n</tools>")
    history.respond(Use("r"))
    fold = replace(folds.UNFOLDED, cut=1, seen=1, search_tool=RESPONSES.search_tool(history.request))
    history.entries.insert(1, {"role": "user", "content": "Go"})
    written = RESPONSES.write(history.request, folds.apply(RESPONSES.read(history.request), fold))
    assert call.items() <= written["input"][2].items()


def test_codex_has_our_tools_from_when_it_announces_them_until_it_removes_them():
    history = ResponsesHistory()
    history.request["tools"] = []
    for notice, has_them in (
        ("Deferred tool namespaces:\n- mcp__ctxbox_other", False),
        ("Added deferred tool namespaces:\n- mcp__a\n- mcp__ctxbox: Use it.", True),
        ("Removed deferred tool namespaces:\n- mcp__a", True),
        ("Added deferred tool namespaces:\n- mcp__a\nRemoved deferred tool namespaces:\n- mcp__ctxbox", False),
    ):
        history.notice(f"<tools>\n{notice}\n</tools>")
        assert bool(RESPONSES.search_tool(history.request)) is has_them


@each_format
def test_old_images_become_lines_and_those_of_the_current_prompt_stay(kind):
    def image(name):
        if kind is MessagesHistory:
            return {"type": "image", "source": {"media_type": "image/png", "data": name}}
        return {"type": "input_image", "image_url": name}

    def prompt(text, *names):
        words = {"type": "text" if kind is MessagesHistory else "input_text", "text": text}
        talk.respond(text="Done.")
        talk.history.entries.append(
            {"type": "message", "role": "user", "content": [image(names[0]), words, image(names[1])]}
        )

    talk = Conversation(kind)
    prompt("Like these", "OLD A", "OLD B")
    talk.respond(Use([image("IN A RESULT")], "Read", {"file_path": "shot.png"}))
    prompt("And these", "NEW A", "NEW B")
    sent = talk.work()
    assert [name for name in ("OLD A", "OLD B", "IN A RESULT", "NEW A", "NEW B") if name in sent] == ["NEW A", "NEW B"]
    assert "Like these" in sent and "old image" in sent and "Read shot.png -> (image not stored" in sent
