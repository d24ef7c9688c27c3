import asyncio
from dataclasses import replace

import pytest

from ctxbox.base.documents import Document, Limits
from ctxbox.base.errors import InvalidInputError, NotFoundError
from ctxbox.outputs import chunking
from ctxbox.outputs.handles import is_handle
from ctxbox.outputs.output_store import OutputStore
from ctxbox.scheduling import pacing
from ctxbox.store.database import open_database
from ctxbox.store.purge import purge
from tests.support.postgres import sql

pytestmark = pytest.mark.anyio


def row_counts(url):
    return [sql(url, f"SELECT count(*) FROM {table}")[0][0] for table in ("documents", "passages", "passage_terms")]


def usage(url, owner):
    return sql(url, "SELECT count(*), sum(size_bytes) FROM documents WHERE user_id = %s", [owner.user_id])[0]


def backdate(url, stored, days):
    sql(url, "UPDATE documents SET stored_at = now() - %s * interval '1 day' WHERE handle = %s", [days, stored.handle])


async def test_an_output_is_whole_and_searchable_after_a_restart(output_store, owner, database_url):
    text = "\ufefftab\t\\N back\\slash 汉字\r\n\\.\n" * 9000 + "the walrus"
    stored = await output_store.store(owner, "build", text)
    assert is_handle(stored.handle) and (stored.size_bytes, stored.line_count) == (len(text.encode()), 18_001)
    async with open_database(database_url) as database:
        restarted = OutputStore(database, Limits())
        assert await restarted.text(owner, stored.handle) == text
        assert (await restarted.search(owner, ["walrus"]))[0].hits[0].handle == stored.handle


async def test_parallel_outputs_under_one_label_are_all_kept(output_store, owner):
    stored = await asyncio.gather(*(output_store.store(owner, "shell", str(number)) for number in range(20)))
    assert [await output_store.text(owner, it.handle) for it in stored] == [str(number) for number in range(20)]


async def test_a_handle_works_only_for_its_user_and_project(output_store, owner, stranger):
    handle = (await output_store.store(owner, "run", "secret")).handle
    assert await output_store.text(owner, handle) == "secret"
    for who, asked in [(stranger, handle), (replace(owner, project="b"), handle), (owner, "out_\0'\ud800")]:
        with pytest.raises(NotFoundError, match=r"will not help; rerun|is not a handle"):
            await output_store.read(who, asked)


async def test_indexing_a_label_again_replaces_only_that_owners_document(output_store, owner, stranger):
    (old,) = await output_store.index(owner, [Document("page", "old")])
    (foreign,) = await output_store.index(stranger, [Document("page", "foreign")])
    output = await output_store.store(owner, "page", "output")
    (new,) = await output_store.index(owner, [Document("page", "draft"), Document("page", "new")])
    assert (await output_store.find(owner, "page")).handle == new.handle and await output_store.find(
        owner, "pag"
    ) is None
    assert await output_store.text(stranger, foreign.handle) == "foreign"
    assert [await output_store.text(owner, it.handle) for it in (new, output)] == ["new", "output"]
    with pytest.raises(NotFoundError):
        await output_store.text(owner, old.handle)


async def test_a_read_overtaken_by_a_purge_fails_rather_than_ending_early(database, output_store, owner):
    stored = await output_store.store(owner, "run", "line\n" * 100_000)
    stream = output_store.stream(await output_store.open(owner, stored.handle))
    await anext(stream)
    await purge(database, owner.user_id, project=None, session=None)
    with pytest.raises(NotFoundError):
        await anext(stream)


async def test_two_servers_indexing_one_folder_leave_one_copy(database, owner, database_url):
    folder = [Document(f"docs/{number}.md", f"about topic{number}") for number in range(450)]

    async def serve():
        output_store = OutputStore(database, Limits())
        await output_store.index(owner, folder)
        await output_store.index_backlog()

    await asyncio.gather(serve(), serve())
    assert row_counts(database_url) == [450, 450, 450]


async def test_documents_may_arrive_as_a_stream(output_store, owner):
    async def folder():
        for name in "ab":
            yield Document(name, "text")

    assert [stored.source for stored in await output_store.index(owner, folder())] == ["a", "b"]


async def test_other_tasks_run_while_a_large_text_is_stored(output_store, owner, monkeypatch, database_url):
    turns, turns_seen = 0, set()

    async def other_task():
        nonlocal turns
        while True:
            turns += 1
            await asyncio.sleep(0)

    monkeypatch.setattr(pacing, "_SLICE_SECONDS", 0)
    split = chunking.split
    monkeypatch.setattr(chunking, "split", lambda *a, **k: (turns_seen.add(turns) or it for it in split(*a, **k)))
    task = asyncio.create_task(other_task())
    await output_store.store(owner, "run", "word " * 50_000)
    task.cancel()
    await asyncio.wait([task])
    assert len(turns_seen) == row_counts(database_url)[1] > 100


async def test_a_label_may_hold_anything(output_store, owner):
    label = "a\0\ud800'%" + "".join(map(chr, range(0x4E00, 0x6000)))
    (stored,) = await output_store.index(owner, [Document(label, "text")])
    assert (await output_store.find(owner, label)).handle == stored.handle


async def test_text_over_a_limit_is_refused_by_name(database, owner):
    output_store = OutputStore(database, Limits(max_document_bytes=6, quota_bytes=10))
    assert (await output_store.store(owner, "fits", "汉字")).size_bytes == 6
    with pytest.raises(InvalidInputError, match="big has 7 bytes and the limit is 6"):
        await output_store.store(owner, "big", "汉字!")
    with pytest.raises(InvalidInputError, match="exceed your quota"):
        await output_store.index(owner, [Document("a", "汉字"), Document("b", "汉字")])


async def test_old_text_is_hidden_at_once_and_erased_by_retention(output_store, owner, database_url):
    old, recent = [await output_store.store(owner, "run", f"marker {word}") for word in ("old", "recent")]
    await output_store.index_backlog()
    backdate(database_url, old, 15)
    backdate(database_url, recent, 13)
    with pytest.raises(NotFoundError, match="rerun"):
        await output_store.read(owner, old.handle)
    assert [hit.handle for hit in (await output_store.search(owner, ["marker"]))[0].hits] == [recent.handle]
    assert (await output_store.open(owner, recent.handle)).stored.age_seconds // 86400 == 13
    await output_store.expire()
    assert row_counts(database_url) == [1, 1, 1]


@pytest.mark.parametrize("limits", [Limits(quota_bytes=25), Limits(quota_documents=2)])
async def test_the_quota_evicts_that_users_oldest_text(database, database_url, owner, stranger, limits):
    output_store = OutputStore(database, limits)
    await output_store.store(stranger, "run", "0123456789")
    oldest, *_ = [await output_store.store(replace(owner, project=name), "run", "0123456789") for name in "abc"]
    assert (usage(database_url, owner), usage(database_url, stranger)) == ((2, 20), (1, 10))
    with pytest.raises(NotFoundError):
        await output_store.text(replace(owner, project="a"), oldest.handle)


async def test_retention_applies_a_lowered_quota(database, database_url, output_store, owner):
    for _ in range(3):
        await output_store.store(owner, "run", "12345")
    await OutputStore(database, Limits(quota_bytes=5)).expire()
    assert usage(database_url, owner) == (1, 5)


async def test_a_purge_reaches_every_copy_and_counts(database, output_store, owner, stranger, database_url):
    for who in (owner, replace(owner, project="b"), replace(owner, project="c"), stranger):
        await output_store.store(who, "run", "marker")
    await output_store.index_backlog()
    assert (await purge(database, owner.user_id, project="b", session=None))["outputs_and_documents"] == 1
    assert (await purge(database, owner.user_id, project=None, session=None))["outputs_and_documents"] == 2
    assert row_counts(database_url) == [1, 1, 1]
    assert (await output_store.search(stranger, ["marker"]))[0].hits


async def test_the_background_indexer_picks_up_new_text(database, owner):
    output_store = OutputStore(database, Limits(index_wait_seconds=0))
    indexer = asyncio.create_task(output_store.keep_indexing())
    for word in ("walrus", "narwhal"):
        await output_store.store(owner, "run", word)
        async with asyncio.timeout(20):
            while (result := (await output_store.search(owner, [word]))[0]).note:
                pass
        assert result.hits
    indexer.cancel()
    await asyncio.wait([indexer])
