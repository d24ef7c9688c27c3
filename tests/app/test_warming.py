import asyncio
import json
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from ctxbox.agents.received import read_envelope
from ctxbox.app.runs.warming import MAX_LANGUAGES, Warming, likely_languages
from ctxbox.base.background import Background
from ctxbox.sandbox.languages import LANGUAGES
from ctxbox.workspace.ref import HostFolder
from tests.support.jobs import job
from tests.support.payloads import envelope
from tests.support.scripted_runner import caller

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("uses", "expected"),
    [
        ({}, ["python", "shell"]),
        ({"ruby": 1, "shell": 2}, ["shell", "ruby", "python"]),
        ({"shell": 5, "go": 40, "r": 1}, ["go", "shell"]),
        (dict.fromkeys(LANGUAGES, 9), list(LANGUAGES)[:MAX_LANGUAGES]),
    ],
)
def test_the_likeliest_languages_come_first(uses, expected):
    assert likely_languages(Counter(uses)) == expected


def event(name, folder="/shop", seconds_ago=0):
    facts = {"root": "/shop", "folder": folder, "time": time.time() - seconds_ago}
    return read_envelope(json.dumps(json.loads(envelope(name, session_id="s")) | facts).encode())


async def warmed_by(*batches, used=()):
    warmed = []

    async def warm(user_id, workspace, languages):
        warmed.append(workspace)

    async def no_history(*_, **__):
        return Counter()

    background = Background()
    executions = SimpleNamespace(uses_of_languages=no_history)
    warming = Warming(SimpleNamespace(warm=warm), executions, background, idle_seconds=600)
    for workspace in used:
        warming.note_job(job("", workspace=workspace))
    for batch in batches:
        warming.follow(caller(), batch)
        await asyncio.sleep(0.01)
    await background.finish()
    return warmed


async def test_a_spool_of_old_or_ended_conversations_warms_nothing():
    assert await warmed_by([event("UserPromptSubmit", seconds_ago=3600)]) == []
    assert await warmed_by([event("UserPromptSubmit"), event("SessionEnd")]) == []
    assert await warmed_by([event("PostToolUse.Edit")]) == []
    assert await warmed_by([event("SessionStart"), event("UserPromptSubmit")]) == [HostFolder("/shop", ())]


async def test_the_workspace_is_where_the_conversation_began_as_its_client_last_gave_it():
    moving = ([event("SessionStart", "/shop/api")], [event("UserPromptSubmit", "/shop/web")])
    assert await warmed_by(*moving) == [HostFolder("/shop/api", ())] * 2
    claimed = HostFolder("/shop", (), hide=(("private",),))
    assert await warmed_by(*moving, used=[claimed, HostFolder("/other", ())]) == [claimed] * 2
    assert await warmed_by(*moving, used=[None]) == [None] * 2
