"""What earlier releases stored opens whole."""

import json
import re
from dataclasses import replace

import httpx2
import pytest

from tests.support.dialects import ClaudeCode, Codex, Cursor, GeminiCli, VsCode
from tests.support.histories import ResponsesHistory
from tests.support.http_stub import http_stub
from tests.support.projects import git
from tests.support.server import REPOSITORY, text_of
from tests.support.wrapping import wrapping

pytestmark = pytest.mark.anyio

AGENTS = ["claude-code", "codex", "gemini-cli", "cursor", "vscode", "opencode"]
only_with_folds_and_checkout_records = pytest.mark.parametrize("upgraded", ["27e9e5d"], indirect=True)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, text_of(result)
    return text_of(result)


def test_the_events_runs_and_statistics_are_whole(upgraded):
    laptop = upgraded.laptop
    audit = laptop.run("ctxbox", "audit", "--json").stdout
    reported = {
        "executions": [json.loads(line) for line in audit.splitlines()],
        "totals": json.loads(laptop.run("ctxbox", "stats", "--json").stdout)["totals"],
        "events": laptop.events(),
    }
    for kind, now in reported.items():
        before = getattr(upgraded.stored, kind)
        assert 0 < len(before) <= len(now), kind
        for old, new in zip(before, now, strict=False):
            fields = [name for name in old if not name.endswith("_at")]  # the times were moved
            assert [new.get(name) for name in fields] == [old[name] for name in fields]


def test_the_spool_is_delivered_and_the_session_goes_on(upgraded):
    laptop = upgraded.laptop
    events = json.dumps(laptop.events())
    assert "add the echidna page" in events and "src/echidna.tsx" in events and not laptop.spooled()
    snapshot = ClaudeCode(laptop).compact()["context"]
    for fact in ("Never use Redux", "我的 App.tsx", "dispatch is not", "echidna"):
        assert fact in snapshot


def test_tokens_and_sign_ins_keep_their_rights(upgraded):
    user, stored = upgraded.user, upgraded.stored
    assert user.request("GET", "/v1/whoami").json()["admin"]
    assert replace(user, token=stored.revoked_token).request("GET", "/v1/whoami").status_code == 401
    assert "wombat" in httpx2.get(f"{user.url}/dashboard/sessions", headers={"Cookie": stored.cookie}).text


async def test_handles_are_read_and_documents_are_found(upgraded):
    handle = upgraded.stored.handle
    async with upgraded.laptop.bridge() as client:
        assert "numbat" in await call(client, "ctx_read", handle=handle, start_line=3001)
        assert handle in await call(client, "ctx_search", queries=["numbat"])
        for query in ("smiling", "部署"):
            assert "The quokka smiles" in await call(client, "ctx_search", queries=[query])


@only_with_folds_and_checkout_records
async def test_every_folded_call_can_be_read(upgraded):
    async with upgraded.laptop.bridge() as client:
        for fold in upgraded.stored.folds.values():
            index, first, *others = [await call(client, "ctx_read", handle=handle) for handle in fold["handles"]]
            assert "Fix the cart" in index and "the bandicoot digs" in first
            assert all("some ordinary text" in text for text in others)


def test_the_wired_configs_work_as_they_are_and_can_be_renewed_and_removed(upgraded):
    laptop = upgraded.laptop
    for kind in (ClaudeCode, Codex, GeminiCli, Cursor, VsCode):
        agent = kind(laptop, session=kind.name)
        agent.prompt(f"Port the {kind.name} page")
        snapshot = agent.compact().get("context") or agent.edit("a.py")["context"]
        assert f"Port the {kind.name} page" in snapshot

    renewal = laptop.run("ctxbox", "init", *(f"--agent={name}" for name in AGENTS))
    assert "your own entry" not in renewal.stdout
    diagnosis = laptop.run("ctxbox", "doctor", "--language", "shell").stdout
    assert re.findall(r"^ok +(\S+) +wired", diagnosis, re.MULTILINE) == AGENTS

    laptop.run("ctxbox", "init", "--remove")
    assert git(laptop.project, "status", "--porcelain", "--ignored") == ""


@only_with_folds_and_checkout_records
def test_a_checkout_that_was_moved_keeps_the_sessions_from_its_old_place(upgraded):
    assert "Sketch the bilby page" in upgraded.laptop.run("ctxbox", "sessions").stdout


@only_with_folds_and_checkout_records
def test_a_saved_fold_still_applies_to_its_conversation(upgraded):
    fold = upgraded.stored.folds["codex"]
    history = ResponsesHistory()
    history.request = json.loads(fold["request"].replace("<filler>", r"some ordinary text\n" * 800))
    sent = []

    def answer(_, body):
        sent.append(body.decode())
        return 200, "application/json", b"{}"

    with http_stub(answer) as model, wrapping(upgraded.laptop, model, "codex") as gateway:
        gateway.send(history, session="folded-codex")
    assert "bandicoot" not in sent[0] and all(handle in sent[0] for handle in fold["handles"])
    assert "0 folds" in gateway.stderr


def test_the_stack_keeps_the_names_of_its_volumes():
    """With another name, an upgraded stack would start on an empty database."""
    volumes = (REPOSITORY / "compose.yaml").read_text().partition("\nvolumes:")[2]
    assert {"caddy", "postgres", "secrets", "state"} <= set(re.findall(r"^  (\w+):", volumes, re.MULTILINE))
