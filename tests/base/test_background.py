import asyncio

import pytest

from ctxbox.base.background import Background

pytestmark = pytest.mark.anyio


async def test_finishing_also_waits_for_work_that_begins_meanwhile():
    background, done = Background(), []

    async def second():
        await asyncio.sleep(0.05)
        done.append("second")

    async def first():
        await asyncio.sleep(0.01)
        background.spawn(second())

    background.spawn(first())
    await background.finish(seconds=60)
    assert done == ["second"]


@pytest.mark.parametrize("seconds", [0, 0.01])
async def test_work_that_outlasts_the_wait_is_cancelled(seconds):
    background = Background()
    endless = background.spawn(asyncio.Event().wait())
    await background.finish(seconds=seconds)
    assert endless.cancelled()
