"""What `ctxbox wrap` calls."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ctxbox.app.sessions.folds import NamedSession
from ctxbox.folding.archive import MAX_CONTEXT_SIZES, MAX_FOLDED_PAGES, Page
from ctxbox.server.requests import caller_of, read_model, services_of
from ctxbox.store.folds import ContextSize

_Tokens = Annotated[int, Field(ge=0, lt=2**31)]


class _Session(BaseModel):
    agent: Literal["claude-code", "codex", "opencode"]
    session: str = Field(min_length=1, max_length=200)

    def named_by(self, request: Request) -> NamedSession:
        return NamedSession(caller_of(request), self.agent, self.session)


class _Pages(_Session):
    pages: list[Page] = Field(min_length=1, max_length=MAX_FOLDED_PAGES)


class _State(_Session):
    handle: str | None = Field(None, max_length=100)


class _Size(BaseModel):
    time: float = Field(ge=0, lt=2**33)
    sent_tokens: _Tokens
    kept_out_tokens: _Tokens
    is_fold: bool


class _Sizes(_Session):
    sizes: list[_Size] = Field(max_length=MAX_CONTEXT_SIZES)


async def _store(request: Request) -> Response:
    given = await read_model(request, _Pages)
    return JSONResponse({"handles": await services_of(request).folds.store(given.named_by(request), given.pages)})


async def _state(request: Request) -> Response:
    """Whether the session holds a handle; without one, its snapshot."""
    given = await read_model(request, _State)
    folds = services_of(request).folds
    if given.handle is None:
        return JSONResponse({"snapshot": await folds.snapshot(given.named_by(request))})
    return JSONResponse({"holds": await folds.holds(given.named_by(request), given.handle)})


async def _add_sizes(request: Request) -> Response:
    given = await read_model(request, _Sizes)
    sizes = [
        ContextSize(datetime.fromtimestamp(size.time, UTC), size.sent_tokens, size.kept_out_tokens, size.is_fold)
        for size in given.sizes
    ]
    await services_of(request).folds.add_sizes(given.named_by(request), sizes)
    return JSONResponse({})


ROUTES = [
    Route("/v1/folds/pages", _store, methods=["POST"]),
    Route("/v1/folds/state", _state, methods=["POST"]),
    Route("/v1/folds/sizes", _add_sizes, methods=["POST"]),
]
