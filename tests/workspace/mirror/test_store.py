import hashlib
import io
import json
import os
import tracemalloc
from pathlib import Path

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.base.errors import BusyError, InvalidInputError, UnavailableError
from ctxbox.scheduling.fair_share import FairShare
from ctxbox.workspace.mirror import folder, staging
from ctxbox.workspace.mirror.folder import WrongBaseError
from ctxbox.workspace.mirror.staging import GoneError, OverQuotaError
from ctxbox.workspace.mirror.store import Mirrors
from ctxbox.workspace.mirror.wire import END, Reader, Record, RecordKind
from tests.support.mirrors import contents

pytestmark = pytest.mark.anyio

A, B, V1, V2, V3 = (digit * 32 for digit in "ab123")


def file(path, content=b"x", source=b""):
    return Record(RecordKind.FILE, path, len(content), 0, source).encode() + content


def link(path, target):
    return Record(RecordKind.LINK, path, len(target)).encode() + target


@pytest.fixture
def mirrors(tmp_path):
    return Mirrors(str(tmp_path / "m"), quota_mib=8, idle_seconds=86400, unpacking=FairShare(1, per_user=1))


async def send(mirrors, *records, user=1, mirror=A, base="", version=V1, project="p", end=END, **more):
    packed = zstandard.compress(b"".join(records) + end) if records else end

    async def body():
        yield packed

    await mirrors.update(user, mirror, body(), base=base, version=version, project=project, **more)
    return (await mirrors.find(user, mirror, version)).tree


async def test_a_mirror_serves_its_own_user_at_versions_that_it_has_reached(mirrors):
    await send(mirrors, file(b"a"))
    tree = await send(mirrors, file(b"b", b"y", source=b"a"), base=V1, version=V2)
    assert contents(tree) == {"a": (b"x", False), "b": (b"xy", False)}
    assert await mirrors.find(1, A, V1)
    assert not await mirrors.find(1, A, V3)
    assert not await mirrors.find(2, A, V2)
    with pytest.raises(WrongBaseError):
        await send(mirrors, file(b"c"), base=V1, version=V3)
    with pytest.raises(InvalidInputError, match="hexadecimal"):
        await mirrors.find(2, f"../1/{A}", V2)


@pytest.mark.parametrize(
    "records",
    [
        *([file(path)] for path in (b"../x", b"/x", b"d/../../x", b"d//x", b"", b"x\0", b"n" * 256, b"missing/x")),
        [file(b"out/x")],
        [link(b"new", b"../../../../outside"), file(b"new/x")],
        [link(b"d", b"../../../../outside"), file(b"d/x")],
        [file(b"x", source=b"out/canary")],
        [file(b"x", source=b"leak")],
        [file(b"x", source=b"../head")],
        [link(b"x", b"a\0b")],
        [file(b"x"), file(b"x")],
        [file(b"x"), file(b"y", b"long" * 100)[:-300]],
    ],
)
async def test_a_bad_upload_changes_nothing_inside_or_outside(mirrors, tmp_path, records):
    (outside := tmp_path / "outside").mkdir()
    (outside / "canary").write_text("canary")
    links = link(b"leak", bytes(outside / "canary")), link(b"out", bytes(outside))
    tree = await send(mirrors, Record(RecordKind.FOLDER, b"d").encode(), *links)
    before = contents(tree)
    with pytest.raises(InvalidInputError):
        await send(mirrors, *records, base=V1, version=V2)
    assert contents(tree) == before
    await send(mirrors, file(b"d/x"), Record(RecordKind.REMOVED, b"out").encode(), base=V1, version=V2)
    assert os.listdir(outside) == ["canary"]


async def test_a_tree_that_was_left_half_changed_is_never_served(mirrors, monkeypatch):
    await send(mirrors, file(b"a"))

    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(staging.Staging, "move_in", fail)
    with pytest.raises(UnavailableError, match="No space"):
        await send(mirrors, file(b"b"), base=V1, version=V2)
    assert not await mirrors.find(1, A, V1)


@pytest.mark.parametrize("content", [b"x", b"", b"\0"])
async def test_a_mirror_from_another_boot_or_node_is_kept_unless_it_is_damaged(mirrors, monkeypatch, content):
    Path(await send(mirrors, file(b"a")), "a").write_bytes(content)
    monkeypatch.setattr(folder, "boot_id", lambda: "another")
    await mirrors.expire()
    assert bool(await mirrors.find(1, A, V1)) == (content == b"x")


async def test_a_mirror_of_the_first_format_is_never_served_and_expires_at_once(mirrors):
    head = Path(await send(mirrors, file(b"a"))).with_name("head")
    fields = json.loads(head.read_text())
    del fields["format"]
    head.write_text(json.dumps(fields))
    assert await mirrors.find(1, A, V1) is None
    await mirrors.expire()
    assert not head.parent.exists()


async def test_a_file_can_be_taken_from_another_mirror_of_the_same_user_only(mirrors):
    await send(mirrors, file(b"a", b"shared"))
    copy = file(b"b", b"", source=b"/" + hashlib.sha256(b"shared").hexdigest()[:32].encode())
    with pytest.raises(GoneError):
        await send(mirrors, copy, user=2, mirror=B, twin_id=A)
    assert Path(await send(mirrors, copy, mirror=B, twin_id=A), "b").read_bytes() == b"shared"


@pytest.mark.parametrize(
    ("patch", "error"), [(b"rubbish", InvalidInputError), (zstandard.compress(bytes(2**24)), OverQuotaError)]
)
async def test_a_patch_that_is_malformed_or_too_large_changes_nothing(mirrors, patch, error):
    tree = await send(mirrors, file(b"a", b"the original"))
    with pytest.raises(error):
        await send(mirrors, Record(RecordKind.PATCH, b"a", len(patch)).encode() + patch, base=V1, version=V2)
    assert Path(tree, "a").read_bytes() == b"the original"


async def test_parts_are_one_users_stay_within_the_quota_and_go_with_a_purge(mirrors):
    for number in range(5):
        mirrors.parts(1).add(bytes([number]) * 3 * 2**20)
    names = mirrors.parts(1).names()
    assert len(names) == 2 and len([part async for part in mirrors.parts(1).joined(names)]) == 2
    with pytest.raises(GoneError):
        await anext(mirrors.parts(2).joined(names))
    await mirrors.purge(1, "p")
    assert mirrors.parts(1).names() == []


async def test_a_blank_shows_its_size_and_takes_none_of_the_quota(mirrors):
    tree = await send(mirrors, Record(RecordKind.BLANK, b"big.log", 2**33).encode())
    assert os.path.getsize(f"{tree}/big.log") == 2**33
    assert (await mirrors.find(1, A, V1)).placeholders().blanks == ["big.log"]
    with pytest.raises(OverQuotaError):
        await send(mirrors, file(b"copy", source=b"big.log"), base=V1, version=V2)
    await send(mirrors, file(b"big.log"), base=V1, version=V2)
    assert (await mirrors.find(1, A, V2)).placeholders().blanks == []


async def test_a_compression_bomb_is_refused_in_little_memory(mirrors, tmp_path):
    packer = zstandard.ZstdCompressor().compressobj()
    pieces = [Record(RecordKind.FILE, b"bomb", 2**28).encode(), *[bytes(2**20)] * 256, END]
    bomb = b"".join(map(packer.compress, pieces)) + packer.flush()
    tracemalloc.start()
    try:
        with pytest.raises(OverQuotaError):
            await send(mirrors, end=bomb)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()
    assert not list(tmp_path.glob(f"m/1/{A}"))


async def test_copies_count_against_the_quota_and_removals_free_it(mirrors):
    await send(mirrors, file(b"a", bytes(2**22)))
    with pytest.raises(OverQuotaError):
        await send(mirrors, file(b"b", b"", source=b"a"), base=V1, version=V2)
    await send(mirrors, Record(RecordKind.REMOVED, b"a").encode(), file(b"b", b"", source=b"a"), base=V1, version=V2)


async def test_the_quota_is_each_users_own_and_an_idle_mirror_gives_way(mirrors):
    big = file(b"a", bytes(2**22))
    tree = await send(mirrors, big)
    await send(mirrors, big, user=2)
    with pytest.raises(OverQuotaError):
        await send(mirrors, big, mirror=B)
    os.utime(os.path.dirname(tree), (0, 0))
    with pytest.raises(OverQuotaError):
        await send(mirrors, big, mirror=B, is_prewarm=True)
    await send(mirrors, big, mirror=B)
    assert not await mirrors.find(1, A, V1)


async def test_a_large_guess_does_not_queue_behind_another_users_upload(tmp_path):
    unpacking = FairShare(2, per_user=1)
    mirrors = Mirrors(str(tmp_path), quota_mib=8, idle_seconds=86400, unpacking=unpacking)
    large = file(b"a", os.urandom(2**17))
    async with unpacking.take(2):
        with pytest.raises(BusyError):
            await send(mirrors, large, is_prewarm=True)
    assert await send(mirrors, large, is_prewarm=True)


async def test_idle_mirrors_expire_and_a_purge_takes_only_its_project(mirrors):
    os.utime(os.path.dirname(await send(mirrors, file(b"a"), user=3)), (0, 0))
    for user, mirror, project in ((1, A, "p"), (1, B, "q"), (2, A, "p")):
        await send(mirrors, file(b"a"), user=user, mirror=mirror, project=project)
    await mirrors.expire()
    assert await mirrors.purge(1, "p") == 1
    left = [bool(await mirrors.find(*key, V1)) for key in ((3, A), (1, A), (1, B), (2, A))]
    assert left == [False, False, True, True]


paths = st.lists(st.sampled_from([b"a", b"b", b".", b"..", b"/", b"\0", b"\xff"]), max_size=5).map(b"".join)
records = st.builds(Record, st.integers(0, 7), paths, st.integers(0, 3), st.sampled_from([0, 2**64 - 1]), paths)
streams = st.lists(records.map(lambda record: record.encode() + b"x" * record.size) | st.binary(), max_size=4)


@given(streams, st.booleans(), st.integers(0, 200), st.binary(max_size=2))
def test_the_reader_gives_safe_records_or_a_clear_error_whatever_it_is_fed(pieces, is_whole, place, noise):
    packed = zstandard.compress(b"".join(pieces) + END * is_whole)
    reader = Reader(io.BytesIO(packed[:place] + noise + packed[place + len(noise) :]))
    try:
        for record in reader.records():
            for path in filter(None, (record.path, record.source)):
                assert os.path.normpath(b"/top/" + path) == b"/top/" + path
            assert sum(map(len, reader.content(record.size))) == record.size
    except InvalidInputError as error:
        assert str(error)
