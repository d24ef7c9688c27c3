import json
import os

import pytest

from ctxbox.agents.table import DIALECTS
from ctxbox.client.hook.envelope import build_envelope
from ctxbox.client.hook.markers import session_markers
from ctxbox.client.hook.narration import unsent_narration

TOKEN = "ghp_" + "q7Zp2Lm9Xv4Kd8Rt1Bn6Wc3Hy5Js0Fg2Ae7U"


def narration(payload):
    return unsent_narration(payload, DIALECTS["claude-code"], session_markers("claude-code", payload))


def said(role, text, **more):
    return json.dumps({"message": {"role": role, "content": [{"type": "text", "text": text}]}, **more})


@pytest.fixture
def payload_after(tmp_path):
    def write(*lines, **fields):
        path = tmp_path / "我的 transcript.jsonl"
        path.write_text("\n".join(lines), encoding="utf-8")
        return {"hook_event_name": "PostToolUse", "transcript_path": str(path), "cwd": str(tmp_path)} | fields

    return write


def test_only_the_main_agents_words_since_the_prompt_are_taken(payload_after):
    result = json.dumps({"message": {"role": "user", "content": [{"type": "tool_result", "content": "x"}]}})
    earlier = said("assistant", "Old."), said("user", "Go")
    aside = said("assistant", "Mine.", isSidechain=True)
    payload = payload_after(*earlier, said("assistant", "锁过期了。"), result, aside, said("assistant", "Two."))
    assert not narration(payload | {"agent_id": "a1"})
    assert narration(payload) == ["锁过期了。", "Two."]


def test_a_text_is_sent_once_so_that_a_purge_holds(payload_after):
    one, two = said("assistant", "One."), said("assistant", "Two.")
    assert narration(payload_after(one, two[:30])) == ["One."]
    assert narration(payload_after(one, two, "")) == ["Two."]
    assert not narration(payload_after(one, two, ""))
    assert narration(payload_after(said("assistant", "Anew."), "")) == ["Anew."]


def test_the_final_reply_is_left_to_the_stop_event(payload_after):
    lines = said("assistant", "Found it."), said("assistant", "Fixed.")
    payload = payload_after(*lines, hook_event_name="Stop", last_assistant_message="Fixed.")
    assert narration(payload) == ["Found it."]


def test_broken_and_vast_records_are_passed_over(payload_after):
    broken = ['["role"]', '{"role": 1}', '{"message": {"role": "assistant", "content": 3}}', '{"message": {"role": "as']
    payload = payload_after(said("assistant", "x" * 600_000), said("assistant", "Found it."), *broken)
    assert narration(payload) == ["Found it."]


def test_a_transcript_that_is_no_ordinary_file_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path / "gone", tmp_path, "\0"):
        payload = {"hook_event_name": "Stop", "transcript_path": str(path)}
        assert narration(payload) == []


def test_narration_is_redacted_before_it_leaves(payload_after):
    envelope = build_envelope("claude-code", payload_after(said("assistant", f"The key is {TOKEN}")))
    assert envelope.event["narration"] == ["The key is [REDACTED]"]
