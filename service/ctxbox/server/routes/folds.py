"""Storing folds, and the sizes of a folded session's requests."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ctxbox.app.sessions.folds import NamedSession
from ctxbox.base.text import size
from ctxbox.folding.archive import MAX_BATCH_ENTRIES, MAX_CONTEXT_SIZES, Batch
from ctxbox.folding.gain.conversations import Baseline, ContextSize
from ctxbox.server.requests import caller_of, read_model, services_of

_Tokens = Annotated[int, Field(ge=0, lt=2**31)]


class _Session(BaseModel):
    agent: Literal["claude-code", "codex", "opencode"]
    session: str = Field(min_length=1, max_length=200)

    def named_by(self, request: Request) -> NamedSession:
        return NamedSession(caller_of(request), self.agent, self.session)


class _Fold(_Session):
    batch: Batch
    subagent: str = Field("", max_length=200)
    baseline: Baseline | None = None
    is_archive: bool = False  # the index is added to the agent's own summary, and takes the place of nothing

    @field_validator("baseline")
    @classmethod
    def _is_possible(cls, baseline: Baseline | None) -> Baseline | None:
        if baseline is None:
            return None
        counts = (baseline.fixed_tokens + 1, baseline.limit_tokens, baseline.calls_per_request, baseline.requests)
        if not all(1 <= count < 2**30 for count in counts):
            raise ValueError("a count is out of range")
        return baseline

    @field_validator("batch")
    @classmethod
    def _within_limits(cls, batch: Batch) -> Batch:
        if len(batch.entries) > MAX_BATCH_ENTRIES:
            raise ValueError(f"a fold has at most {MAX_BATCH_ENTRIES:,} entries")
        if not 4000 <= batch.index_bytes <= 2**18 or not 1 <= batch.bytes_per_token <= 10:
            raise ValueError("an index has 4,000 to 262,144 bytes, and a token 1 to 10")
        if not (0 <= batch.tokens_before < 2**30 and 0 <= batch.tokens_staying < 2**30):
            raise ValueError("a count of tokens is out of range")
        return batch


class _State(_Session):
    handle: str = Field(max_length=100)


class _Size(BaseModel):
    time: float = Field(ge=0, lt=2**33)
    sent_tokens: _Tokens
    kept_out_tokens: _Tokens
    is_fold: bool


class _Sizes(_Session):
    sizes: list[_Size] = Field(max_length=MAX_CONTEXT_SIZES)


async def _store(request: Request) -> Response:
    given = await read_model(request, _Fold)
    services = services_of(request)
    receipt = await services.folds.store(given.named_by(request), given.batch, given.subagent, given.baseline)
    if given.is_archive:
        attribution = services.lookup.of_request(caller_of(request))
        services.statistics.count_overhead(attribution, "restored indexes", size(receipt.index))
    return JSONResponse(asdict(receipt))


async def _state(request: Request) -> Response:
    """Whether the server has a fold, which it then keeps for this session too."""
    given = await read_model(request, _State)
    return JSONResponse({"holds": await services_of(request).folds.hold(given.named_by(request), given.handle)})


async def _add_sizes(request: Request) -> Response:
    given = await read_model(request, _Sizes)
    sizes = [
        ContextSize(datetime.fromtimestamp(size.time, UTC), size.sent_tokens, size.kept_out_tokens, size.is_fold)
        for size in given.sizes
    ]
    await services_of(request).folds.add_sizes(given.named_by(request), sizes)
    return JSONResponse({})


ROUTES = [
    Route("/v1/folds", _store, methods=["POST"]),
    Route("/v1/folds/state", _state, methods=["POST"]),
    Route("/v1/folds/sizes", _add_sizes, methods=["POST"]),
]
