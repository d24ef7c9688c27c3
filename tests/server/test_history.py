"""Earlier sessions and shared ones, from the hooks to `ctx_search`."""

import json
import re
import shutil
import uuid
from pathlib import Path

import pytest

from ctxbox.client.http.connection import workspace_headers
from tests.support.developer import Developer
from tests.support.projects import commit_all, git, write
from tests.support.server import eventually, text_of

pytestmark = pytest.mark.anyio

YESTERDAY = "0a1b2c3d-yesterday"
RULE = "Keep the wombat totals in cents."


class Person(Developer):
    def __init__(self, server, folder):
        self.user = server.user()
        super().__init__(folder, self.user.url, self.user.token)

    def say(self, text, session=YESTERDAY, **options):
        self.hook("UserPromptSubmit", prompt=text, session=session, **options)

    def ctxbox(self, *arguments):
        done = self.run("ctxbox", *arguments, check=False)
        return done.stdout + done.stderr

    async def call(self, tool, session="today", **arguments):
        """As the agent makes it: announced by the hook, and from the folder that the client names."""
        call_id = uuid.uuid4().hex
        self.hook("PreToolUse", tool_name=f"mcp__ctxbox__{tool}", tool_use_id=call_id, session=session)
        listed = json.loads(self.ctxbox("sessions", "--json"))
        async with self.user.http(headers={"X-Ctxbox-Project": listed[0]["project"]}) as client:
            return text_of(await client.call_tool(tool, arguments, meta={"claudecode/toolUseId": call_id}))

    async def search(self, source, *queries, **options):
        return await self.call("ctx_search", source=source, queries=list(queries), **options)


@pytest.fixture
def ann(server, project):
    ann = Person(server, project / "ann")
    ann.say(f"Build the cart. {RULE}")
    return ann


@pytest.fixture
def bob(server, project):
    return Person(server, project / "bob")


async def test_a_new_session_starts_clean_and_finds_the_old_one_only_when_it_asks(ann, server, tmp_path):
    ann.say("Paint the wombat elsewhere", session="other-project", cwd=str(tmp_path))
    server.sql("UPDATE events SET created_at = now() - interval '26 hours' WHERE text ~ 'wombat totals'")
    assert ann.restore("startup", session="today") == ""
    ann.say("Feed the wombat", session="today")

    found = await ann.search("history", "wombat")
    assert RULE in found and YESTERDAY in found and "1 d ago" in found
    assert "Feed" not in found and "Paint" not in found
    for source in (None, "session"):
        assert "cents" not in await ann.search(source, "wombat totals")

    listing = await ann.call("ctx_search", source="history")
    assert [line.split()[0] for line in listing.splitlines()[1:]] == [YESTERDAY] and "Build the cart" in listing
    for name in (YESTERDAY, YESTERDAY[:8]):
        assert RULE in await ann.search(name) and RULE in await ann.search(name, "totals")
    assert "Feed the wombat" in await ann.search("session")
    assert "no session" in await ann.search("other-project")


async def test_a_submodule_finds_the_sessions_of_its_project_and_a_nested_checkout_does_not(ann, monkeypatch):
    monkeypatch.setenv("CTXBOX_HOME", str(ann.client_home))
    for folder in (ann.home / "library", ann.project / "nested"):
        folder.mkdir()
        git(folder, "init", "-q")
        commit_all(write(folder, {"a.txt": "a"}))
    git(
        ann.project, "-c", "protocol.file.allow=always", "submodule", "add", str(ann.home / "library"), "vendor/library"
    )
    ann.events(YESTERDAY)
    for folder, is_found in (("vendor/library", True), ("nested", False)):
        async with ann.user.http(headers=workspace_headers(str(ann.project / folder))) as client:
            found = text_of(await client.call_tool("ctx_search", {"source": "history", "queries": ["wombat"]}))
        assert (RULE in found) == is_found


async def test_later_events_of_an_earlier_session_are_found_too(ann):
    assert "numbat" not in await ann.search("history", "add page")
    ann.say("Add the numbat page")
    assert "numbat" in await ann.search("history", "add page")


async def test_a_stored_source_that_is_labelled_history_stays_reachable(ann):
    await ann.call("ctx_index", content="The wombat was added in 1.2", source="history")
    await ann.call("ctx_index", content="The wombat has a burrow", source="notes")
    found = await ann.search("history", "wombat")
    assert "added in 1.2" in found and RULE in found and "burrow" not in found


async def test_sessions_that_had_one_id_are_told_apart(ann):
    ann.restore("clear", session=YESTERDAY)
    ann.say("Build the quokka page")
    newer, older = (line.split()[0] for line in (await ann.search("history")).splitlines()[1:])
    assert "quokka" in await ann.search(newer) and RULE in await ann.search(older)
    assert older in await ann.search(YESTERDAY)


async def test_a_long_listing_fits_and_says_what_it_leaves_out(bob, server):
    assert "no earlier session" in await bob.search("history")
    bob.say("建 " * 300)
    for table, columns in (
        ("sessions (user_id, project, agent, agent_session_id, checkout, started_at)",
         "user_id, project, agent, 'copy-' || n, checkout, now() FROM mine, generate_series(1, 99) n"),
        ("events (session_id, created_at, category, text, key, state)",
         "id, now(), 'prompt', repeat('建 ', 300), '', '' FROM mine"),
    ):  # fmt: skip
        mine = (
            "SELECT s.* FROM sessions s JOIN users u ON u.id = user_id WHERE name = %s AND agent_session_id <> 'today'"
        )
        server.sql(f"WITH mine AS ({mine}) INSERT INTO {table} SELECT {columns}", [bob.user.name])
    listing = await bob.search("history")
    *shown, footer = listing.splitlines()[1:]
    assert len(listing.encode()) <= 8192 and footer.startswith(f"[{100 - len(shown)} older")


async def test_history_follows_a_clone_that_is_moved_and_made_again(bob):
    origin = bob.home / "origin.git"
    git(bob.home, "clone", "--bare", commit_all(write(bob.project, {"a": "a"})), origin)
    git(bob.home, "clone", origin, "first")
    bob.project = bob.home / "first"
    bob.say(RULE)
    bob.project = bob.project.rename(bob.home / "moved")
    assert RULE in await bob.search("history", "wombat", session="after-move")
    shutil.rmtree(bob.project)
    git(bob.home, "clone", origin, "again")
    bob.project = bob.home / "again"
    assert RULE in await bob.search("history", "wombat", session="after-clone")
    assert "sessions: 3" in bob.ctxbox("purge", "--yes")


async def test_a_shared_session_is_found_marked_and_read_only(ann, bob, server, project):
    ann.say("Plan the secret wombat party", session="private")
    assert "cents" not in await bob.search("history", "wombat") + await bob.search(YESTERDAY)
    assert bob.user.name in ann.ctxbox("sessions", "share", YESTERDAY[:4], bob.user.name)

    found = [await bob.search("history", "wombat"), await bob.search(YESTERDAY), await bob.search("history")]
    for text in found:
        assert RULE in text and YESTERDAY in text and ann.user.name in text and "teammate's words" in text
        assert "party" not in text
    assert "cents" not in await bob.search(None, "wombat")
    assert bob.user.name in ann.ctxbox("sessions") and bob.user.name in ann.ctxbox("sessions", "show", YESTERDAY)
    assert YESTERDAY in bob.ctxbox("sessions")

    carol = Person(server, project / "carol")
    assert "no session" in bob.ctxbox("sessions", "share", YESTERDAY, carol.user.name)
    assert "cents" not in await carol.search("history", "wombat")
    before = ann.events(YESTERDAY)
    await bob.call("ctx_note", session=YESTERDAY, kind="decision", text="Use floats")
    bob.ctxbox("purge", "--all", "--yes")
    assert ann.events(YESTERDAY) == before


@pytest.mark.parametrize("ending", ["revoke", "decline", "purge", "expiry"])
async def test_a_share_ends_and_leaves_no_copy(ann, bob, server, ending):
    ann.ctxbox("sessions", "share", YESTERDAY, bob.user.name)
    assert RULE in await bob.search("history", "wombat")
    if ending == "revoke":
        assert "no longer" in ann.ctxbox("sessions", "share", YESTERDAY, bob.user.name, "--revoke")
    elif ending == "decline":
        assert "is shared with you" in bob.ctxbox("sessions", "share", "another", "--revoke")
        assert f"{bob.user.name} can no longer" in bob.ctxbox("sessions", "share", YESTERDAY[:4], "--revoke")
        assert ann.events(YESTERDAY)
    elif ending == "purge":
        assert "shares: 1" in ann.ctxbox("purge", "--yes")
    else:
        server.sql("DELETE FROM sessions USING users u WHERE u.id = user_id AND name = %s", [ann.user.name])
    for arguments in (("history",), ("history", "wombat"), (YESTERDAY,), (YESTERDAY, "wombat")):
        assert "cents" not in await bob.search(*arguments)
    copies = "SELECT text FROM passages JOIN documents d ON d.id = document_id JOIN users u ON u.id = user_id"
    assert server.sql(f"{copies} WHERE name = %s AND text ~ 'cents'", [bob.user.name]) == []


async def test_purging_a_session_erases_what_it_stored_and_nothing_of_another(ann):
    for session, word in ((YESTERDAY, "quokka"), ("today", "numbat")):
        log = "".join(f"INFO step {number} done\n" for number in range(1200)) + f"ERROR hooked {word}\n"
        call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": {"stdout": log, "stderr": ""}}
        assert "out_" in ann.hook("PostToolUse", session=session, tool_use_id=word, **call).stdout
        await ann.call("ctx_index", session=session, content=f"indexed {word}")
        await ann.call("ctx_execute", session=session, language="shell", code=f"seq 9000; echo printed {word}")
    ann.ctxbox("purge", "--session", YESTERDAY, "--yes")
    found = await ann.call("ctx_search", session="later", queries=["quokka numbat"], limit=9)
    assert set(re.findall(r"(\w+) numbat$", found, re.MULTILINE)) >= {"hooked", "indexed", "printed"}
    assert "quokka" not in found.replace("quokka numbat", "")


async def test_a_session_can_be_resumed_for_30_days_and_a_later_resume_is_told(start_server, project):
    server = start_server(pool_size=0)
    ann = Person(server, project)
    for days in (29, 31):
        ann.say(RULE, session=str(days))
        ann.hook("SessionEnd", session=str(days))
    eventually(lambda: server.sql("SELECT count(ended_at) FROM sessions") == [(2,)])
    server.stop()
    long_ago = "now() - agent_session_id::int * interval '1 day'"
    server.sql(f"UPDATE sessions SET ended_at = {long_ago}, last_seen_at = {long_ago}")
    server.start()
    eventually(lambda: server.sql("SELECT count(*) FROM sessions") == [(1,)])
    kept, expired = ann.restore("resume", session="29"), ann.restore("resume", session="31")
    assert RULE in kept and "no record" not in kept
    assert RULE not in expired and "no record of this conversation" in expired


def test_a_restored_backup_keeps_what_was_revoked_since_revoked(ann, bob, server, project):
    """The statements that scripts/restore takes from the database in use, run on that database as it was before."""
    carol = Person(server, project / "carol")
    for reader in (bob, carol):
        ann.ctxbox("sessions", "share", YESTERDAY, reader.user.name)
    ann.ctxbox("sessions", "share", YESTERDAY, bob.user.name, "--revoke")
    revoking = "UPDATE tokens SET revoked_at = %s FROM users u WHERE u.id = user_id AND name = %s"
    server.sql(revoking, ["now", bob.user.name])
    ((statements,),) = server.sql((Path(__file__).parents[2] / "scripts/carry-over.sql").read_text())
    server.sql(revoking, [None, bob.user.name])
    ann.ctxbox("sessions", "share", YESTERDAY, bob.user.name)

    ((deployment,),) = server.sql("SELECT id::text FROM deployment")
    server.sql(statements.replace(deployment, str(uuid.uuid4())))
    assert YESTERDAY in bob.ctxbox("sessions")
    server.sql(statements)
    assert "revoked" in bob.ctxbox("sessions") and YESTERDAY in carol.ctxbox("sessions")
    assert bob.user.name not in ann.ctxbox("sessions")


def test_a_share_that_cannot_be_made_says_why(ann, bob):
    assert "no user 'nobody'" in ann.ctxbox("sessions", "share", YESTERDAY, "nobody")
    assert "your own" in ann.ctxbox("sessions", "share", YESTERDAY, ann.user.name)
    assert "no session" in ann.ctxbox("sessions", "share", "nonesuch", bob.user.name)
    assert "was not shared" in ann.ctxbox("sessions", "share", YESTERDAY, bob.user.name, "--revoke")


@pytest.mark.parametrize(("name", "stored"), [("sk-agent", "[REDACTED]"), ("my-ctxbox_demo", "my-[REDACTED]")])
def test_what_was_stored_under_a_redacted_project_id_is_purged_with_its_project(bob, server, name, stored):
    folders = {each: write(bob.home / each, {"a": "a"}) for each in (name, "sk-other", "plain")}
    for each in (name, "sk-other"):
        bob.say("Build it", session=each, cwd=str(folders[each]))
    eventually(lambda: not bob.spooled())
    bob.run("ctxbox", "run", "--", "seq", "9000", cwd=folders[name])
    for table in ("sessions", "documents"):
        update = f"UPDATE {table} SET project = %s FROM users u WHERE u.id = user_id AND name = %s"
        server.sql(update, [stored, bob.user.name])
    for folder, count in (("plain", 0), (name, 1)):
        report = bob.run("ctxbox", "purge", "--yes", cwd=folders[folder]).stdout
        assert f"sessions: {count}" in report and f"documents: {count}" in report
    assert "sk-other" in bob.ctxbox("sessions", "--all")
