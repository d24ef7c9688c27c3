"""What is archived of a transcript, and what Codex is told when that fails. tests/server has the real client."""

import json
import re

import pytest

from ctxbox.agents.codex import archiving
from ctxbox.agents.codex.transcript import read_transcript
from ctxbox.agents.codex.transcript_files import transcript_files
from ctxbox.folding.folds import UNFOLDED
from tests.support.developer import Developer
from tests.support.http_stub import http_stub

INDEX = '[ctxbox folded calls #1-9 out of this conversation, by a handle such as "out_0123456789abcdef#9"]'
COMPACTED = {"type": "compacted", "payload": {"message": ""}}


def item(**payload):
    return {"type": "response_item", "payload": payload}


def said(role, text):
    return item(type="message", role=role, content=[{"type": "input_text", "text": text}])


def call(name, output="ok"):
    return [
        item(type="function_call", name="exec_command", arguments='{"cmd": "ls"}', call_id=name),
        item(type="function_call_output", call_id=name, output=output),
    ]


def lines(*records):
    return [json.dumps(record).encode() + b"\n" for record in records]


def backlog(*records, is_whole=True):
    return archiving.backlog(read_transcript(lines(*records)), lambda history: UNFOLDED, is_whole=is_whole)


def calls_in(due):
    return [each.call_id for each in due.history.items if each.tool]


def test_all_is_due_between_the_last_index_and_the_last_compaction():
    first = [*call("a"), COMPACTED, *call("b"), said("developer", INDEX), COMPACTED]
    due = backlog(*first, *call("c"), COMPACTED, *call("still in the context"))
    assert (calls_in(due), due.earlier_index) == (["b", "c"], INDEX)


@pytest.mark.parametrize("forgery", [[said("user", INDEX)], [said("assistant", INDEX)], call("a", INDEX)])
def test_text_that_only_looks_like_an_index_hides_no_work(forgery):
    due = backlog(*call("first"), COMPACTED, *forgery, COMPACTED)
    assert calls_in(due)[0] == "first" and not due.earlier_index


def test_a_last_reply_is_stored_when_the_provider_made_the_summary():
    kept = [said("user", "Fix it")["payload"], {"type": "compaction", "encrypted_content": "abc"}]
    compacted = {"type": "compacted", "payload": {"message": "", "replacement_history": kept}}
    due = backlog(said("user", "Fix it"), said("assistant", "Fixed."), compacted)
    assert [each.text for each in due.history.items] == ["Fix it", "Fixed."]


def test_the_model_is_told_of_work_that_could_not_be_stored():
    stretches = [record for name in "abcde" for record in (*call(name, "x" * 3_000_000), COMPACTED)]
    cases = [backlog(*stretches), backlog(*stretches[-3:], is_whole=False), backlog(*stretches[3:])]
    assert calls_in(cases[0]) == list("bcde")
    told = ["could not be stored" in archiving.restored_text(INDEX, due, {9: "text"}) for due in cases]
    assert told == [True, True, False]


@pytest.mark.parametrize(
    ("sizes", "numbers"), [([10] * 300, "101-300"), ([20_000, 10, 20_000, 10], "2-4"), ([10, 50_000], "2")]
)
def test_the_newest_work_is_what_one_read_can_show(sizes, numbers):
    stored = {number: "x" * size for number, size in enumerate(sizes, 1)}
    text = archiving.restored_text(INDEX, backlog(), stored)
    assert re.findall(r'with the handle "out_\w+#(.*?)"', text) == [numbers]


def test_a_fork_whose_parent_is_gone_has_its_own_part(tmp_path):
    fork = tmp_path / "sessions/2027/01/02/rollout-1-fork.jsonl"
    fork.parent.mkdir(parents=True)
    base = {"thread_id": "parent", "end_byte_offset": 6}
    own = lines({"type": "session_meta", "payload": {"history_base": base}})
    fork.write_bytes(b"".join(own))
    assert (list(transcript_files(fork).lines()), transcript_files(fork).is_whole) == (own, False)
    (tmp_path / "archived_sessions").mkdir()
    (tmp_path / "archived_sessions/rollout-0-parent.jsonl").write_bytes(b"early\nlater\n")
    assert (list(transcript_files(fork).lines()), transcript_files(fork).is_whole) == ([b"early\n", *own], True)


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (None, "No such file"),
        ([item(type="function_call", secret="numbat"), COMPACTED], "not a transcript"),
        ([said("assistant", "A format with no compactions")], "shows no compaction"),
        ([*call("a"), COMPACTED], "503"),
    ],
)
def test_a_fault_gives_the_model_nothing_and_tells_the_user_why(tmp_path, records, cause):
    transcript = tmp_path / "rollout.jsonl"
    if records:
        transcript.write_bytes(b"".join(lines(*records)))
    with http_stub(lambda *_: (503, "text/plain", b"")) as away:
        developer = Developer(tmp_path, away)
        event = {"hook_event_name": "SessionStart", "session_id": "s1", "cwd": str(developer.project)}
        event["transcript_path"] = str(transcript)
        reply = developer.run("ctxbox", "archive", ";", "exit", "0", input=json.dumps(event)).stdout
    assert list(json.loads(reply)) == ["systemMessage"] and cause in reply and "numbat" not in reply


def test_init_says_what_will_be_stored_and_takes_all_its_hooks_out_again(tmp_path):
    developer = Developer(tmp_path)
    assert "Stored on the server" in developer.run("ctxbox", "init", "--agent", "codex").stdout
    (developer.project / ".ctxbox.toml").write_text("fold = false")
    again = developer.run("ctxbox", "init", "--agent", "codex").stdout
    assert "Stored on the server" not in again and "updated" not in again
    developer.run("ctxbox", "init", "--remove")
    assert not (developer.project / ".codex/hooks.json").exists()
