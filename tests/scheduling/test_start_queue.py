import asyncio

import pytest

from ctxbox.scheduling.start_queue import Prewarm, StartQueue
from tests.support.server import until

pytestmark = pytest.mark.anyio

FLOODER, OTHER = 1, 2


class Starts:
    """Each holds its turn until it is cancelled."""

    def __init__(self, **settings):
        self.queue, self.tasks, self.running = StartQueue(**settings), [], []

    async def ask(self, user, count=1, prewarm=None):
        self.tasks += [asyncio.create_task(self._hold(user, prewarm)) for _ in range(count)]
        await self._settle()

    async def end(self, *places):
        for place in places:
            self.tasks[place].cancel()
        await self._settle()

    async def flood(self):
        """Leaves every slot taken, and more waiting."""
        await self.ask(FLOODER, 60)
        for place in range(30):
            await self.end(place)

    async def _hold(self, user, prewarm):
        async with self.queue.prewarm_turn(user, prewarm) if prewarm else self.queue.turn(user):
            self.running.append(user)
            try:
                await asyncio.Future()
            finally:
                self.running.remove(user)

    async def _settle(self):
        for _ in range(5):
            await asyncio.sleep(0)


async def test_a_backlog_goes_last_and_holds_one_slot_while_another_users_start_is_under_way():
    starts = Starts(slots=3, patience_seconds=3600)
    await starts.ask(FLOODER, 20)
    await starts.ask(OTHER)
    assert starts.queue.has_others_waiting(FLOODER)
    await starts.end(0)
    assert starts.running == [FLOODER, FLOODER, OTHER] and not starts.queue.has_others_waiting(FLOODER)
    await starts.end(1, 2)
    assert starts.running == [OTHER, FLOODER]
    await starts.end(*range(21))


@pytest.mark.parametrize("slots", [3, 12])
async def test_a_flood_has_every_slot_again_as_soon_as_a_teammates_start_has_ended(slots):
    starts = Starts(slots=slots, patience_seconds=3600)
    await starts.flood()
    await starts.ask(OTHER)
    await starts.end(*range(30, 30 + slots))
    await starts.end(60)
    assert starts.running == [FLOODER] * slots
    await starts.end(*range(61))


async def test_beside_a_teammate_a_flood_waits_only_while_the_cpu_is_busy():
    busy = [True]
    starts = Starts(slots=6, patience_seconds=3600, queued=lambda user: 90 * (user == FLOODER), is_busy=busy.__len__)
    await starts.ask(OTHER)
    await starts.ask(FLOODER, 20)
    await starts.end(0, 1, 2, 3)
    assert starts.running == []
    busy.clear()
    await until(lambda: starts.running == [FLOODER] * 2)
    await starts.end(*range(21))


async def test_a_flood_is_not_starved_though_others_always_wait():
    starts = Starts(slots=1, patience_seconds=0.01)
    await starts.flood()
    await starts.ask(OTHER)
    await asyncio.sleep(0.02)
    await starts.end(30)
    assert starts.running == [FLOODER]
    await starts.end(*range(61))


async def test_a_start_that_is_cancelled_in_the_queue_takes_no_slot():
    starts = Starts(slots=1)
    for user in (1, 2, 3):
        await starts.ask(user)
    await starts.end(1, 0)
    assert starts.running == [3]
    await starts.end(2)


async def test_prewarms_go_one_by_one_the_likeliest_first_and_hold_no_slot():
    starts = Starts(slots=1)
    await starts.ask(OTHER)
    for user, rank in ((3, 1), (4, 0)):
        await starts.ask(user, prewarm=Prewarm(rank))
    assert starts.running == [OTHER]
    await starts.end(0)
    assert starts.running == [4]
    await starts.ask(OTHER)
    await starts.end(2)
    assert starts.running == [OTHER]
    await starts.end(3)
    assert starts.running == [3]
    await starts.end(1)


async def test_a_flood_does_not_hold_up_another_users_prewarm():
    starts = Starts(slots=3, patience_seconds=3600)
    await starts.flood()
    await starts.ask(OTHER, prewarm=Prewarm())
    assert starts.running == [FLOODER] * 3 + [OTHER]
    await starts.end(*range(61))
