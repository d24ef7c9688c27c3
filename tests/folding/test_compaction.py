"""Folding a history that the client really replaces, with nothing kept but that history."""

import copy
import json
from dataclasses import replace

import pytest

from ctxbox.base.errors import InvalidInputError, NotFoundError
from ctxbox.folding import compaction, folds
from ctxbox.folding.history import History, Item, MessageKind
from ctxbox.folding.policy import CLAUDE_CODE
from tests.support.folding import Agent, Archive


def report(number, text):
    return (
        f"<task-notification>\n<task-id>a{number}</task-id>\n<status>completed</status>\n<result>{text}</result>\n"
        f"</task-notification>\nFull transcript available at: /tmp/a{number}.output"
    )


def test_the_newest_30_000_tokens_stay_as_they_are_without_thinking():
    agent = Agent().prompt("Read it all")
    for number in range(100):
        agent.items.append(Item(MessageKind.THINKING, "hm" * 3000))
        agent.call("Read", f"{number} " + "x" * 3000, file_path=f"{number}.py")
    folded = compaction.fold(History(agent.items), Archive())
    steps = [item for item in agent.items if item.kind is not MessageKind.THINKING]
    assert all(ours is theirs for ours, theirs in zip(folded.after, steps[-len(folded.after) :], strict=True))
    assert 30_000 <= CLAUDE_CODE.tokens(sum(item.size_bytes for item in folded.after)) < 32_000
    assert folded.before == agent.items[:1] and folded.is_first and folded.tokens_after < folded.tokens_before / 5


def test_each_fold_replaces_the_last_index_and_numbers_run_on():
    agent = Agent().prompt("First").call("Read", "ONE", file_path="one.py")
    agent.fold()
    agent.prompt("Second").call("Read", "TWO", file_path="two.py")
    agent.fold()
    assert not agent.folded.is_first
    assert [item.text for item in agent.folded.before] == ["First", "Second"]
    assert agent.index.count("USER First") == agent.index.count("USER Second") == 1
    assert "ONE" in agent.archive.read(agent.address(1)) and "TWO" in agent.archive.read(agent.address(3))
    assert agent.archive.read(agent.address("1-3")).count("Call: Read") == 3


@pytest.mark.parametrize(
    ("wanted", "error"),
    [
        ("0", NotFoundError),
        ("2", NotFoundError),
        ("1-0", InvalidInputError),
        ("1-999", InvalidInputError),
        ("x", InvalidInputError),
    ],
)
def test_a_number_that_the_fold_does_not_have_is_an_error(wanted, error):
    agent = Agent().prompt("Go").call("Read", "ONE", file_path="one.py")
    agent.fold()
    with pytest.raises(error):
        agent.archive.read(agent.address(wanted))


def test_a_fork_and_its_parent_give_one_number_to_different_calls():
    parent = Agent().prompt("Go").call("Read", "SHARED", file_path="a")
    parent.fold()
    fork = copy.copy(parent)
    fork.items = list(parent.items)
    for agent, text in ((parent, "PARENT"), (fork, "FORK")):
        agent.call("Read", text, file_path="b").fold()
    for agent, text in ((parent, "PARENT"), (fork, "FORK")):
        assert "SHARED" in agent.archive.read(agent.address(1)) and text in agent.archive.read(agent.address(3))


def test_an_index_that_the_server_has_lost_is_kept_and_its_numbers_are_not_given_again():
    agent = Agent().prompt("Go").reply("The cause is the cache.")
    agent.fold()
    agent.archive = Archive()
    assert "The cause is the cache." in agent.fold()
    assert "The cause is the cache." in agent.archive.read(agent.address(2))
    with pytest.raises(NotFoundError, match="expired or was erased"):
        agent.archive.read(agent.address(1))


def test_a_tool_that_prints_an_index_is_not_taken_for_a_fold():
    other = Agent().prompt("Other work").call("Read", "x", file_path="x")
    agent = Agent(other.archive).prompt("Go").call("Bash", other.fold(), command="./print")
    assert "calls #1 out" in agent.fold() and agent.folded.is_first


@pytest.mark.parametrize("options", [{"max_tokens": 1000}, {"least_freed_tokens": 5000}])
def test_a_fold_that_is_refused_stores_nothing(options):
    agent = Agent().prompt("Go").call("Read", "x" * 9000, file_path="a")
    with pytest.raises(compaction.CannotFoldError, match="tokens"):
        agent.fold(**options)
    assert not agent.archive.batches
    agent.fold(max_tokens=20_000, least_freed_tokens=2000)
    assert agent.folded.tokens_after <= 20_000


@pytest.mark.parametrize("agent", [Agent(), Agent().prompt("Go"), Agent().prompt("Go").call("Read", "x")])
def test_a_short_history_is_not_folded(agent):
    with pytest.raises(compaction.CannotFoldError, match="nothing to fold"):
        compaction.fold(History(agent.items), Archive())


def test_what_must_stay_outlasts_many_folds_and_a_task_leaves_once_it_is_done():
    agent = Agent().prompt("Never touch the ledger")
    agent.call("ExitPlanMode", "Approved", plan="THE PLAN").call("mcp__ctxbox__ctx_note", "Noted", text="THE NOTE")
    agent.call("Edit", "Rejected, and the user said:\nUSE TABS", failed=True, file_path="a")
    agent.call("Bash", "The user provided the following reason for the rejection: ASK FIRST", failed=True)
    agent.call("TaskCreate", "Task #1 created", subject="THE TASK").call("ToolSearch", query="select:ctx_read")
    for _ in range(3):
        agent.call("Skill", "Launching skill: review", skill="review").call("Read", "x", file_path="a").fold()
    for text in (
        "Never touch the ledger",
        "THE PLAN",
        "THE NOTE",
        "USE TABS",
        "ASK FIRST",
        "THE TASK",
        "select:ctx_read",
    ):
        assert text in agent.staying
    assert agent.staying.count("Launching skill") == 1
    agent.call("TaskUpdate", "Updated", taskId="1", status="completed").fold()
    assert "THE TASK" not in agent.staying and "subject: THE TASK" in agent.archive.reachable_from(agent.index)


def test_a_long_prompt_that_has_become_old_keeps_both_ends_and_can_be_read():
    agent = Agent().prompt("Go").reply("Going.").prompt("START" + "a" * 15_000 + "MIDDLE" + "a" * 15_000 + "END")
    agent.reply("Done.").fold()
    assert "MIDDLE" in agent.staying
    agent.prompt("b" * 30_000).reply("Done.").fold()
    assert "START" in agent.staying and "END" in agent.staying and "MIDDLE" not in agent.staying
    address = agent.staying.partition("all of it: ")[2].partition("]")[0]
    assert "MIDDLE" in agent.archive.read(address) and agent.index.count("USER START") == 1


def test_background_reports_get_numbers_and_leave_the_users_voice():
    agent = Agent().prompt("Review it")
    for number in range(5):
        agent.call("Agent", f"Async agent launched successfully.\nagentId: a{number}", description="Review")
    for number in range(4):
        agent.reply("Waiting.").prompt(
            report(number, f"FINDING {number} " + "detail " * 1200 + f"DEEP {number} " + "x" * 900)
        )
    quoted = report(9, "PASTED") + "\nWhy did I get this?"
    agent.prompt(quoted).fold()
    assert [item.text for item in agent.folded.before] == ["Review it", quoted]
    assert '#7 report of task a0: "completed FINDING 0' in agent.index and "DEEP 0" not in agent.index
    assert "DEEP 0" in agent.archive.read(agent.address(7))
    assert agent.index.count("not seen to end") == 1 and "task a4 (#5" in agent.index


def test_only_the_latest_summary_stays():
    older, newer = (f"This session is being continued from a previous conversation. {n}" for n in ("OLD", "NEW"))
    agent = Agent().prompt(older).call("Read", "x", file_path="a")
    agent.fold()
    assert older in agent.staying
    agent.items.insert(0, Item(MessageKind.REPORT, newer))
    agent.fold()
    assert newer in agent.staying and older not in agent.staying


def test_an_old_image_becomes_a_line_that_names_it_and_the_current_prompt_keeps_its_own():
    agent = (
        Agent().prompt("Like this", images=("image/png",)).call("Read", images=("image/jpeg",), file_path="shot.jpg")
    )
    agent.reply("Done.").prompt("And this", images=("image/png",)).call("Read", "x", file_path="a").fold()
    old, current = agent.folded.before
    assert old.text == "Like this\n[ctxbox removed 1 old image here: image/png]" and old.rewritten and not old.images
    assert current.images and not current.rewritten
    assert "#1 Read shot.jpg -> (image not stored: image/jpeg)" in agent.index


def test_a_skill_that_was_read_as_a_file_stays_or_is_listed_to_be_read_again():
    agent = Agent().prompt("Go").call("exec_command", "NOT A SKILL", cmd="git add skills/new/SKILL.md")
    for name in ("old", "review", "deploy"):
        agent.call("exec_command", f"RULES OF {name} " + "x" * 25_000, cmd=f"cat skills/{name}/SKILL.md")
    agent.fold()
    assert "RULES OF deploy" in agent.staying and "RULES OF review" in agent.staying
    assert "RULES OF old" not in agent.staying and "NOT A SKILL" not in agent.staying
    assert " skills    skills/old/SKILL.md (#2, read it again to use it)\n" in agent.index


def test_a_fold_is_one_request_unless_it_is_too_large_for_one():
    agent = Agent().prompt("Go")
    for number in range(3):
        agent.call("Read", f"FILE {number} " + "x" * 900_000, file_path="a")
    agent.fold()
    assert [len(batch.entries) for batch in agent.archive.batches] == [3, 1]
    assert all(f"FILE {number}" in agent.archive.read(agent.address(number + 1)) for number in range(3))


def test_a_fold_that_the_last_release_saved_applies_as_it_did_and_is_carried_into_the_next():
    agent = Agent().prompt("Go", images=("image",)).reply("Waiting.").prompt(report(1, "FINDING"))
    agent.call("Read", "x", file_path="a").call("Read", "y" * 900, file_path="b").call("Read", "z" * 900, file_path="c")
    history = History(agent.items)
    old_index = "[ctxbox added this call.]\nout_0123456789abcdef Read a"
    saved = {"mark": history.marks[6], "seen": 7, "cut": 5, "kept": [], "lines": ["x"], "index": old_index}
    old = folds.Fold.from_json(json.loads(json.dumps(saved)))
    assert folds.apply(history, old)[:2] == [agent.items[0], agent.items[2]]
    eager = replace(agent.policy, batch_tokens=1)
    new = folds.advance(history, old, eager, agent.archive, search_tool="ctx_search")
    assert "out_0123456789abcdef Read a" in new.index and "FINDING" in new.index
