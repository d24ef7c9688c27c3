"""Reading a request: who sent it, what it asks, and whether its sender is still there."""

import asyncio
from collections.abc import Coroutine, Mapping
from typing import Any, TypeVar
from urllib.parse import unquote_to_bytes

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ctxbox.app.caller import Caller
from ctxbox.app.validation import validating
from ctxbox.base.errors import InvalidInputError
from ctxbox.protocol.headers import CHECKOUT_HEADER, PROJECT_HEADER, SUPERPROJECT_HEADER, WORKSPACE_HEADER
from ctxbox.server.bodies import read_body
from ctxbox.server.services import Services

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


def caller_of(request: Request, meta: Mapping[str, Any] | None = None) -> Caller:
    project = _header_text(request, PROJECT_HEADER)
    if project and (len(project) > 200 or not project.isprintable()):
        raise InvalidInputError(f"{PROJECT_HEADER} must be at most 200 printable characters")
    workspace = _header_text(request, WORKSPACE_HEADER)
    checkout = _header_text(request, CHECKOUT_HEADER)
    superproject = _header_text(request, SUPERPROJECT_HEADER)
    return Caller(request.scope["identity"], workspace, meta or {}, project, checkout, superproject)


def _header_text(request: Request, name: str) -> str | None:
    try:
        text = unquote_to_bytes(request.headers.get(name, "").encode("latin-1")).decode()
    except UnicodeError:
        raise InvalidInputError(f"{name} must be UTF-8, as it is or percent-encoded") from None
    if "\0" in text:
        raise InvalidInputError(f"{name} has a NUL character, which no path or name can have")
    return text or None


async def read_model(request: Request, model: type[M]) -> M:
    body = await read_body(request)
    with validating():
        return model.model_validate_json(body)


def read_query(request: Request, model: type[M]) -> M:
    with validating():
        return model.model_validate(dict(request.query_params))


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Cancels the work if the client goes away. The body must have been read."""
    task = asyncio.create_task(work)
    leaving = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((task, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise HTTPException(400, "the client went away")
        return task.result()
    finally:
        task.cancel()
        leaving.cancel()
