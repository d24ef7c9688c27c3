"""Reading transcripts, and the accounts of a replay."""

import json
from dataclasses import replace

import pytest

from ctxbox.agents.claude_code import transcript as claude_code
from ctxbox.agents.codex import transcript as codex
from ctxbox.base.errors import InvalidInputError
from ctxbox.folding.history import Item
from ctxbox.folding.recording import Request
from ctxbox.folding.replay.alone import Replay
from ctxbox.folding.replay.folded import ArchiveReplay, GatewayReplay, ModReplay
from ctxbox.folding.replay.steps import CLAUDE_CODE_CLIENT, CODEX_CLIENT, prepare
from tests.support.folding import Agent

NOON = "2026-01-01T12:00:00.000Z"


def lines_of(*records):
    return [json.dumps({"timestamp": NOON} | record).encode() + b"\r\n" for record in records] + [b'{"half']


def kinds_of(recorded):
    return [each.kind.name if isinstance(each, Item) else type(each).__name__ for each in recorded]


def test_claude_codes_transcript_gives_each_request_once_and_no_subagents_turn():
    def row(role, content, **fields):
        usage = {"output_tokens": fields.pop("tokens", 0)}
        return {"type": role, "message": {"role": role, "content": content, "id": "m1", "usage": usage}} | fields

    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "make"}}
    result = row("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "no", "is_error": True}], uuid="r")
    recorded = claude_code.read_transcript(
        lines_of(
            {"type": "file-history-snapshot"},
            row("user", "修复它"),
            row("user", "A skill's text", isMeta=True),
            row("assistant", [{"type": "text", "text": "Building."}], tokens=1),
            row("assistant", [call], tokens=90),
            row("user", "A subagent's task", isSidechain=True),
            result,
            {"type": "system", "subtype": "compact_boundary"},
            result,
        )
    )
    assert kinds_of(recorded) == ["PROMPT", "NOTICE", "Request", "REPLY", "CALL", "RESULT", "Compacted"]
    assert recorded[0].text == "修复它" and recorded[2] == Request(1767268800, 90, id="m1") and recorded[5].failed


def test_codexs_transcript_gives_a_request_before_each_response():
    def item(**payload):
        return {"type": "response_item", "payload": payload}

    count = {
        "type": "event_msg",
        "payload": {"type": "token_count", "info": {"last_token_usage": {"output_tokens": 70}}},
    }
    recorded = codex.read_transcript(
        lines_of(
            {"type": "session_meta", "payload": {"id": "s1"}},
            item(type="message", role="user", content=[{"type": "input_text", "text": "Fix it"}]),
            {"type": "event_msg", "payload": {"type": "token_count", "info": None}},
            item(type="reasoning", encrypted_content=None),
            item(type="function_call", name="exec_command", call_id="c1", arguments='{"cmd": "make"}'),
            item(type="function_call_output", call_id="c1", output="made"),
            count,
            {"type": "compacted", "payload": {"message": ""}},
            item(type="message", role="assistant", content=[{"type": "output_text", "text": "Done."}]),
        )
    )
    assert kinds_of(recorded) == ["PROMPT", "Request", "THINKING", "CALL", "RESULT", "Compacted", "Request", "REPLY"]
    assert recorded[1].output_tokens == 70 and recorded[3].arguments == {"cmd": "make"}


@pytest.mark.parametrize(
    ("reader", "record"), [(claude_code, {"type": "user", "message": 1}), (codex, {"type": "response_item"})]
)
def test_a_transcript_of_another_form_is_an_error(reader, record):
    with pytest.raises(InvalidInputError, match="not a transcript"):
        reader.read_transcript(lines_of(record))


def reads(count, client, *, seconds_apart=1, prompt="Read it all"):
    """The last call quotes the first file."""
    recorded = Agent().prompt(prompt).items
    for number in range(count):
        text = f"the only line of file number {number}\n" + "x " * 6000
        recorded += [Request(number * seconds_apart), *Agent().call("Read", text, file_path="a").items]
    recorded += Agent().call("Edit", file_path="a", old_string="the only line of file number 0").items
    return prepare(recorded, client)


def test_a_request_pays_to_write_what_is_new_and_to_read_the_rest_unless_the_cache_has_expired():
    client = replace(CLAUDE_CODE_CLIENT, fixed_tokens=1000)
    recorded = [Request(0), Request(299), Request(600)]
    assert Replay(client).play(prepare(recorded, client)).bill == 1250 + 100 + 1250


@pytest.mark.parametrize(
    ("client", "folding", "summaries"),
    [(CLAUDE_CODE_CLIENT, ModReplay, 0), (CODEX_CLIENT, GatewayReplay, 0), (CODEX_CLIENT, ArchiveReplay, 1)],
)
def test_folding_spares_the_summary_but_for_the_archive_and_is_charged_for_what_it_took(client, folding, summaries):
    alone = Replay(client).play(reads(100, client))
    folded = folding(client).play(reads(100, client))
    assert (len(alone.summaries), len(folded.summaries)) == (1, summaries)
    assert folded.folds and folded.read_backs == 1 + summaries
    assert (folded.bill < alone.bill) == (not summaries)
    assert folding(client).play(reads(5, client)) == Replay(client).play(reads(5, client))


def test_when_too_much_must_stay_the_mod_gives_way_to_the_clients_own_window():
    accounts = ModReplay(CLAUDE_CODE_CLIENT).play(reads(30, CLAUDE_CODE_CLIENT, prompt="word " * 60_000))
    assert len(accounts.refusals) == 1 and not accounts.folds and not accounts.summaries
