import pytest

from ctxbox.app.tools.batch import BatchRequest
from ctxbox.base.errors import BusyError
from tests.support.hogs import HANDLE
from tests.support.scripted_runner import call_by

pytestmark = pytest.mark.anyio


async def test_a_search_that_fails_does_not_lose_the_outputs(services, monkeypatch):
    async def search(*_, **__):
        raise BusyError("the query took too long")

    monkeypatch.setattr(services.output_store, "search", search)
    reply = await services.batches.execute(call_by(), BatchRequest(commands=["walrus"], queries=["tusks"]))
    assert HANDLE.search(reply.text) and "\nwalrus\n" in reply.text and not reply.is_error
    assert "not answered: the query took too long" in reply.text
