from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxbox.base.documents import Document, Limits, SessionEvent
from ctxbox.base.errors import InvalidInputError, NotFoundError
from ctxbox.outputs import searching
from ctxbox.outputs.output_store import OutputStore
from ctxbox.outputs.rendering import render
from ctxbox.store.purge import purge

pytestmark = pytest.mark.anyio

DOCUMENTS = {
    "cache": "服务启动时会预热缓存，过期时间默认是十分钟。",
    "pool": "数据库连接池的大小可以在配置文件里修改。",
    "camel": "const user = fetchUserProfile(id)",
    "words": "Fetch the page. A user has one profile. You cannot force a push; foo and bar and baz.",
    "snake": "max_retry_count = foo_bar.baz",
    "flag": "git push --force overwrites the remote branch, and -n only pretends to",
    "uuid": "request 3f2b8c1e-77aa-4d0b-9c55-e1f0a2b3c4d5 failed",
    "commit": "commit 9d41c07be2a85f3366d0c1b7aa90e4f2d8c3b615",
    "login": "Authentication happens before the handshake.",
    "c": "C is old. C is small. Write it in C.",
    "sharp": "The client of our service, which many teams use every day, is written in C#.",
    "kana": "ｶﾀｶﾅで入力してください",
    "russian": "Настройка нового сервера",
    "symbols": "it's x ?? y",
    "guide": "# Deployment\n## Rollback\nRun the previous image.\n## Other\nA rollback is one of many things we list.",
}
EXPECTED = {
    "缓存": "cache",
    "池": "pool",
    "怎么修改连接池的大小？": "pool",
    "fetch_user_profile": "camel",
    "maxRetryCount": "snake",
    "retries": "snake",
    "foo_bar.baz": "snake",
    "--force": "flag",
    "-n": "flag",
    "77aa": "uuid",
    "e1f0a2": "uuid",
    "9d41c07": "commit",
    "who made 85F3366D": "commit",
    "authentcation": "login",
    "when is the hnadshake": "login",
    "fetchUserProfle": "camel",
    "C#": "sharp",
    "カタカナ": "kana",
    "новый сервер": "russian",
    "shake": "login",
    "'": "symbols",
    "??": "symbols",
    "deployment image": "guide",
}


@pytest.fixture
def sources(output_store, owner):
    async def search(query, *, who=owner, **options):
        (result,) = await output_store.search(who, [query], **options)
        return [hit.source for hit in result.hits]

    return search


@pytest.fixture
async def indexed(output_store, owner):
    return await output_store.index(owner, [Document(*pair) for pair in DOCUMENTS.items()])


def event(number, text):
    return SessionEvent(number, "decision", text, datetime.now(UTC) - timedelta(hours=3))


async def test_each_kind_of_query_puts_its_document_first(indexed, sources):
    assert {query: "".join((await sources(query))[:1]) for query in EXPECTED} == EXPECTED


async def test_a_heading_outweighs_a_passing_mention(indexed, output_store, owner):
    (result,) = await output_store.search(owner, ["rollback"])
    assert [hit.passage.heading for hit in result.hits] == ["Deployment > Rollback", "Deployment > Other"]


async def test_words_side_by_side_outrank_the_same_words_apart(output_store, owner, sources):
    await output_store.store(owner, "together", "red green blue pink disks filled")
    await output_store.store(owner, "apart", "disks red green blue pink filled")
    assert await sources("disk filling") == ["together", "apart"]


async def test_an_absent_word_finds_nothing(indexed, output_store, owner):
    assert render(await output_store.search(owner, ["zeppelin"])) == "## zeppelin\nNo matches."


QUERY_PARTS = [*"'\"\\%_&|!():*{}-\0\ud800İß ", "缓存", "user", "9d41", "x" * 600]


@settings(max_examples=60)
@given(query=st.text() | st.lists(st.sampled_from(QUERY_PARTS)).map("".join))
async def test_no_query_or_filter_causes_an_error(indexed, output_store, owner, query):
    assert render(await output_store.search(owner, [query])).startswith("## ")
    assert not (await output_store.search(owner, ["user"], source=query, handles=[query]))[0].hits


@pytest.mark.parametrize("query", ["handshake", "hnadshake", "85f3366d"])
async def test_other_users_and_projects_find_nothing(indexed, output_store, owner, stranger, sources, query):
    assert await sources(query)
    for who in (stranger, replace(owner, project="b")):
        await output_store.store(who, "own", "unrelated")
        assert await sources(query, who=who) == []
        assert await sources(query, who=who, handles=[it.handle for it in indexed]) == []


async def test_a_search_narrows_by_source_handle_and_limit(indexed, output_store, owner, sources):
    assert sorted(await sources("push")) == ["flag", "words"]
    assert len(await sources("push", limit=1)) == 1
    assert await sources("push", source="WORD") == ["words"]
    assert await sources("push", handles=[it.handle for it in indexed if it.source == "flag"]) == ["flag"]
    assert "No source's label contains '%'" in render(await output_store.search(owner, ["push"], source="%"))


async def test_too_many_queries_are_refused(output_store, owner):
    assert len(await output_store.search(owner, ["a"] * 20)) == 20
    with pytest.raises(InvalidInputError, match="1 to 20 queries"):
        await output_store.search(owner, ["a"] * 21)


async def test_fresh_output_wins_a_tie_however_many_there_are(output_store, owner, sources):
    await output_store.index(owner, [Document(f"old{number}", f"port is {1000 + number}") for number in range(250)])
    await output_store.store(owner, "fresh", "port is 9999")
    assert (await sources("port"))[0] == "fresh"


async def test_a_large_project_ranks_by_rarity_and_keeps_to_the_scope(output_store, owner, stranger, sources):
    common = [Document(f"log{number}", f"worker started job {number}") for number in range(1200)]
    await output_store.index(owner, [Document("rare", "the deadlock was detected in a long report"), *common])
    await output_store.store(stranger, "foreign", "worker deadlock")
    await output_store.add_events(owner, 1, [event(1, "worker deadlock")])
    await output_store.index_backlog()
    assert await sources("worker deadlock") == ["rare", "log1199", "log1198"]
    assert await sources("worker deadlock", session_id=1, limit=2) == ["session", "rare"]
    assert await sources("worker deadlock", source="log", limit=1) == ["log1199"]


async def test_rare_words_that_occur_only_out_of_scope_do_not_hide_a_common_one(
    output_store, owner, sources, monkeypatch
):
    monkeypatch.setattr(searching, "_NOMINATING_POSTINGS", 10)
    await output_store.index(owner, [Document(f"log{number}", f"workers: {number}") for number in range(250)])
    await output_store.add_events(owner, 1, [event(1, "walrus narwhal")])
    await output_store.index_backlog()
    assert await sources("walrus narwhal worker", limit=1) == ["log249"]


async def test_a_rerun_outranks_the_earlier_run_though_it_is_a_little_longer(output_store, owner):
    await output_store.store(owner, "tests", "suite result: two cases failed in module alpha")
    rerun = await output_store.store(owner, "tests", "suite result: all ten cases passed in module alpha")
    assert (await output_store.search(owner, ["suite result"]))[0].hits[0].handle == rerun.handle


async def test_the_end_of_a_huge_line_of_unique_tokens_is_found_before_and_after_indexing(database, owner):
    output_store = OutputStore(database, Limits(index_wait_seconds=0))
    await output_store.store(
        owner, "dump", " ".join(f"{number * 7919:012x}" for number in range(90_000)) + " retry quokka"
    )
    early = render(await output_store.search(owner, ["where is the quokka", "retries"]), 1000)
    assert "retry quokka" in early and "No matches" not in early and "still being indexed" in early
    await output_store.index_backlog()
    late = render(await output_store.search(owner, ["where is the quokka"]), 500)
    assert "retry quokka" in late and "still being indexed" not in late


async def test_events_are_visible_only_to_their_session(output_store, owner, sources):
    await output_store.add_events(owner, 1, [event(1, "use sqlite at commit 4be91f00aa")])
    await output_store.add_events(owner, 2, [event(2, "use postgres")])
    for query in ("sqlite", "e91f00"):
        assert await sources(query, session_id=1) == ["session"]
        assert await sources(query, session_id=2) == await sources(query) == []
    (hit,) = (await output_store.search(owner, ["decision"], session_id=2))[0].hits
    assert hit.age_seconds // 3600 == 3
    assert await output_store.text(owner, hit.handle, session_id=2) == "use postgres\n"
    for other in (1, None):
        with pytest.raises(NotFoundError):
            await output_store.text(owner, hit.handle, session_id=other)


async def test_a_session_gives_what_was_said_before_what_was_run_and_in_short_hits(output_store, owner):
    now = datetime.now(UTC)
    runs = [SessionEvent(number, "error", f"pool lock {number} failed", now) for number in range(1, 31)]
    aside = "We looked at many other things that day. " * 15
    said = SessionEvent(31, "agent", f"{aside}The pool keeps a stale lock. {aside}", now)
    await output_store.add_events(
        owner, 1, [*runs, replace(said, text="The pool keeps a stale lock."), replace(said, id=32)]
    )
    results = await output_store.search(owner, ["pool lock"], session_id=1, limit=10)
    assert [hit.passage.heading for hit in results[0].hits[:2]] == ["agent", "error"]
    shown = render(await output_store.search(owner, ["day stale"], session_id=1, limit=1))
    assert "stale lock" in shown
    assert len(shown) < 550 < len(said.text)


async def test_events_are_added_once_each_in_any_order(output_store, owner):
    assert await output_store.last_event_id(owner, 1) == 0
    await output_store.add_events(owner, 1, [event(1, "one\nmore"), event(5, "five"), event(5, "five")])
    await output_store.index_backlog()
    await output_store.add_events(owner, 1, [event(5, "five"), event(3, "three")])
    assert await output_store.last_event_id(owner, 1) == 5
    (hit,) = (await output_store.search(owner, ["three"], session_id=1))[0].hits
    assert hit.passage.first_line == 4
    assert await output_store.text(owner, hit.handle, session_id=1) == "one\nmore\nfive\nthree\n"


async def test_purging_a_session_leaves_outputs_and_other_sessions(database, output_store, owner, sources):
    await output_store.store(owner, "run", "marker in output")
    for session_id in (1, 2):
        await output_store.add_events(owner, session_id, [event(session_id, "marker")])
    await purge(database, owner.user_id, project=None, session="1")
    assert await sources("marker", session_id=1) == ["run"]
    assert sorted(await sources("marker", session_id=2)) == ["run", "session"]


async def test_a_scan_that_cannot_reach_all_of_the_text_says_so(output_store, owner, monkeypatch):
    await output_store.store(owner, "old", "commit ab9d41c07ef\n")
    await output_store.store(owner, "new", "nothing of the kind\n")
    await output_store.index_backlog()
    monkeypatch.setattr("ctxbox.store.search.SCAN_BYTES", 19)
    (cut,) = await output_store.search(owner, ["9d41c07"])
    (narrowed,) = await output_store.search(owner, ["9d41c07"], source="old")
    assert not cut.hits and "Only the newest" in cut.note
    assert narrowed.hits and not narrowed.note
