"""How a failure reads over HTTP: always JSON with one `error` sentence."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ctxbox.base import text
from ctxbox.base.errors import BusyError, DeniedError, InvalidInputError, NotFoundError, UnavailableError

_STATUS: dict[type[Exception], int] = {
    InvalidInputError: 400,
    DeniedError: 403,
    NotFoundError: 404,
    BusyError: 429,
    UnavailableError: 503,
}
_MAX_MESSAGE_BYTES = 2000


def error_reply(status: int, message: str) -> Response:
    return JSONResponse({"error": text.shorten(text.clean(message), _MAX_MESSAGE_BYTES)}, status)


async def reply_to_error(request: Request, error: Exception) -> Response:
    reply = error_reply(*describe_error(error))
    if isinstance(error, HTTPException):
        reply.headers.update(error.headers or {})
    return reply


def describe_error(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    for kind, status in _STATUS.items():
        if isinstance(error, kind):
            return status, str(error)
    return 500, f"{HTTPStatus(500).phrase}; the server's log has the cause"
