import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.scheduling.fair_share import FairShare, Lanes
from ctxbox.scheduling.requester import acting_for
from tests.support.holders import Holders

pytestmark = pytest.mark.anyio


@pytest.fixture
async def holders():
    async with Holders() as holders:
        yield holders


@pytest.mark.parametrize("slots", [1, 3])
async def test_the_next_free_slot_goes_to_the_user_who_is_not_flooding(holders, slots):
    share = FairShare(slots, per_user=slots)
    flood = [await holders.ask(share.take("flooder")) for _ in range(20)]
    other = await holders.ask(share.take("other"))
    assert not other.holds
    await flood[0].end()
    assert other.holds and sum(each.holds for each in flood) == slots - 1


async def test_one_user_cannot_take_everything(holders):
    share = FairShare(3, per_user=2)
    mine = [await holders.ask(share.take(1)) for _ in range(3)]
    assert [each.holds for each in mine] == [True, True, False]
    assert (await holders.ask(share.take(2))).holds


async def test_an_oversized_request_runs_alone_for_its_user_and_leaves_the_rest_to_others(holders):
    share = FairShare(10, per_user=4)
    huge = await holders.ask(share.take(1, 1000))
    small = await holders.ask(share.take(1, 1))
    assert huge.holds and not small.holds and (await holders.ask(share.take(2, 4))).holds
    await huge.end()
    assert small.holds


async def test_small_requests_do_not_starve_a_large_one(holders):
    share = FairShare(4, per_user=4)
    first = await holders.ask(share.take("small", 1))
    large = await holders.ask(share.take("large", 4))
    second = await holders.ask(share.take("small", 1))
    assert not large.holds and not second.holds
    await first.end()
    assert large.holds and not second.holds


@pytest.mark.parametrize("granted_first", [False, True])
async def test_a_cancelled_wait_holds_nothing(holders, granted_first):
    share = FairShare(1, per_user=1)
    async with share.take(1):
        waiter = await holders.ask(share.take(2))
        waiter.task.cancel()
        if not granted_first:
            await waiter.end()
    await waiter.end()
    assert (share.held, share.queued) == (0, 0)


async def test_urgent_work_passes_a_full_queue_even_its_own_users(holders):
    lanes = Lanes(FairShare(1, per_user=1), FairShare(1, per_user=1))
    with acting_for(1):
        bulk = [await holders.ask(lanes.take()) for _ in range(2)]
    with acting_for(1, is_urgent=True):
        hook = await holders.ask(lanes.take())
    assert hook.holds and not bulk[1].holds


asking = st.tuples(st.sampled_from("abc"), st.integers(1, 9))


@given(st.lists(asking | st.integers(0, 20), max_size=40))
def test_no_order_of_events_exceeds_a_limit_or_strands_a_request(steps):
    async def play():
        share = FairShare(10, per_user=6)
        async with Holders() as holders:
            asked = []
            for step in steps:
                if isinstance(step, tuple):
                    asked.append((step[0], min(step[1], 6), await holders.ask(share.take(*step))))
                elif asked:
                    await asked.pop(step % len(asked))[2].end()
                held = {name: sum(size for user, size, it in asked if it.holds and user == name) for name in "abc"}
                assert max(held.values()) <= 6 and sum(held.values()) == share.held <= 10
                assert share.held or not asked
        assert (share.held, share.queued) == (0, 0)

    asyncio.run(play())
