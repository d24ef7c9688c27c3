"""Building a call from a request."""

import asyncio
from dataclasses import asdict, replace
from types import SimpleNamespace

import pytest

from ctxbox.app.runs.workspaces import UnmetClaimError
from ctxbox.app.sessions.lookup import Attribution
from ctxbox.base.errors import InvalidInputError
from ctxbox.protocol.workspace import CLAIM_KEY, MAX_NAMED_PATHS, Claim, Demand
from tests.support.scripted_runner import caller

pytestmark = pytest.mark.anyio


async def settle(services, asking, session=None):
    """The call, and a list that grows with each query for its session."""
    queries = []

    async def find_session():
        queries.append(await asyncio.sleep(0))
        return session

    return await services.workspaces.settle(asking, Attribution(None, asking, find_session)), queries


async def test_a_direct_clients_session_is_looked_up_only_when_needed_and_then_once(services):
    call, queries = await settle(services, caller(workspace="/shop"))
    assert await call.would_see(100) == 100 and (await call.owner()).project == "shop"
    assert not queries
    assert await asyncio.gather(call.session_id(), call.session_id()) == [None, None]
    assert len(queries) == 1


@pytest.mark.parametrize(("project", "folder"), [("shop", "/worktree"), ("another", "/shop/src")])
async def test_a_bridges_call_follows_its_session_only_within_the_project(services, project, folder):
    bridge = replace(caller(workspace="/shop/src"), checkout="/shop")
    call, _ = await settle(services, bridge, SimpleNamespace(project=project, checkout="/worktree"))
    assert call.workspace.name == folder


async def test_a_claim_is_met_with_a_demand_unless_it_is_malformed_or_over_a_limit(services):
    async def claim(**fields):
        given = asdict(Claim(folder="/shop", fingerprint="another machine's")) | fields
        await settle(services, replace(caller(workspace="/shop"), meta={CLAIM_KEY: given}))

    paths = {f"../{number}": "/home" for number in range(MAX_NAMED_PATHS)}
    with pytest.raises(UnmetClaimError) as unmet:
        await claim(elsewhere=paths)
    assert Demand.from_json(asdict(unmet.value.demand)).folder == "/shop"
    with pytest.raises(InvalidInputError, match=f"at most {MAX_NAMED_PATHS}"):
        await claim(elsewhere=paths | {"one more": "/home"})
    with pytest.raises(InvalidInputError, match="hide"):
        await claim(hide=7)
