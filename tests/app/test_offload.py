import random

import pytest

from ctxbox.app.offload import Offload
from ctxbox.base.documents import Document, Limits, Owner
from ctxbox.base.errors import InvalidInputError, NotFoundError
from ctxbox.outputs.output_store import OutputStore
from ctxbox.redaction import redact
from ctxbox.scheduling.workers import TextWorkers
from tests.support.postgres import sql

pytestmark = pytest.mark.anyio

KEY = "-----BEGIN PRIVATE KEY-----\n" + ("MIIEvQ" + "Ab3d" * 14 + "==\n") * 20 + "-----END PRIVATE KEY-----\n"
OWNER = Owner(1, "shop")


@pytest.fixture
def output_store(database, database_url):
    """Users 1 and 2, of whom the first has sessions 1 and 2. The quota is 100 bytes."""
    sql(database_url, "INSERT INTO users (name) VALUES ('one'), ('two')")
    columns = "user_id, project, agent, agent_session_id, checkout, started_at"
    sql(
        database_url,
        f"INSERT INTO sessions ({columns}) SELECT 1, 'shop', '', n, '', now() FROM generate_series(1, 2) n",
    )
    return OutputStore(database, Limits(quota_bytes=100, index_wait_seconds=60))


@pytest.fixture
def offload(output_store):
    return Offload(output_store, TextWorkers())


@pytest.mark.parametrize("separator", ["\n", " "])
async def test_redacting_in_pieces_misses_no_secret_at_a_cut(separator):
    chance = random.Random(3)
    parts = ["plain words 数据", "ghp_" + "a1B2" * 9, "https://me:hunter2pass@example.com/x", KEY]
    content = separator.join(chance.choices(parts, weights=[5, 5, 5, 1], k=9000))
    assert await Offload(None, TextWorkers()).redact(content) == redact(content) != content


@pytest.mark.parametrize("preamble", ["", "Connected.\nExporting all users\n"])
async def test_a_tables_secret_column_is_redacted_in_every_piece(preamble):
    content = preamble + "name,password,note\n" + "".join(f"user{n},q7Zr2LmX{n}v,kept\n" for n in range(25_000))
    redacted = await Offload(None, TextWorkers()).redact(content)
    assert (redacted.count("q7Zr"), redacted.count("kept"), redacted.count("password")) == (0, 25_000, 1)


async def test_the_same_key_gives_the_same_handle_and_keeps_its_first_text(offload, output_store):
    first = await offload.store(OWNER, Document("run", "one", "a"))
    batch = [Document("run", "changed", "a"), Document("run", "two", "b"), Document("run", "two", "b")]
    again, other, repeat = await output_store.store_all(OWNER, batch)
    assert first == again and other == repeat and other.handle != first.handle
    assert [await output_store.text(OWNER, each.handle) for each in (first, other)] == ["one", "two"]
    elsewhere = [await offload.store(owner, batch[0]) for owner in (Owner(2, "shop"), Owner(1, "blog"))]
    unkeyed = [await offload.store(OWNER, Document("run", "one")) for _ in range(2)]
    assert len({each.handle for each in (first, *elsewhere, *unkeyed)}) == 5


async def test_a_sessions_output_outlasts_age_and_quota_and_goes_with_the_session(offload, output_store, database_url):
    (held,) = await output_store.store_all(OWNER, [Document("run", "walrus " * 5, "a")], session_id=1)
    loose = await offload.store(OWNER, Document("run", "narwhal"))
    sql(database_url, "UPDATE documents SET stored_at = now() - interval '1 year' WHERE session_id = 1")
    await offload.store(OWNER, Document("run", "x" * 65))
    await output_store.expire()
    assert await output_store.text(OWNER, held.handle) == "walrus " * 5
    with pytest.raises(NotFoundError):
        await output_store.text(OWNER, loose.handle)

    async def finds(**scope):
        return bool((await output_store.search(OWNER, ["walrus"], **scope))[0].hits)

    assert await finds(session_id=1, source="session") and await finds(handles=[held.handle])
    assert not await finds(session_id=2) and not await finds()
    sql(database_url, "DELETE FROM sessions WHERE id = 1")
    with pytest.raises(NotFoundError):
        await output_store.text(OWNER, held.handle)


async def test_sessions_outputs_are_refused_beyond_half_the_quota_or_for_anothers_session(output_store):
    await output_store.store_all(OWNER, [Document("run", "x" * 50)], session_id=1)
    with pytest.raises(InvalidInputError, match="CTXBOX_MAX_OUTPUTS_MIB_PER_USER"):
        await output_store.store_all(OWNER, [Document("run", "x")], session_id=2)
    with pytest.raises(NotFoundError):
        await output_store.store_all(Owner(2, "shop"), [Document("run", "x")], session_id=1)


async def test_an_output_that_cannot_be_stored_is_still_shortened_and_says_why_it_has_no_handle(offload):
    log = "".join(f"step {number}\n" for number in range(900)) + "FAILED: walrus\n"
    kept = await offload.keep(OWNER, "run", log, digest_for_bytes=2000)
    words = await offload.shorten(OWNER, kept, limit_bytes=2000)
    assert "FAILED: walrus" in words and "could not be stored" in words and "the limit is 100" in words
    assert "out_" not in words and len(words.encode()) <= 2000


@pytest.mark.parametrize(
    ("lines", "shows_whole", "is_whole"), [(300, True, True), (300, False, False), (900, True, False)]
)
async def test_a_digest_that_saves_little_gives_way_to_the_whole_if_the_agent_shows_that(
    offload, lines, shows_whole, is_whole
):
    source = "def total(rows):\n" + "".join(f"    part_{n} = sum(rows[{n}:])\n" for n in range(lines))
    words = await offload.shorten(
        OWNER, await offload.keep(OWNER, "cat", source), limit_bytes=8192, shows_whole=shows_whole
    )
    assert (source in words) == is_whole and (len(words) > 8192) == is_whole
