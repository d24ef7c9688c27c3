"""Turns away a ctxbox client that speaks another protocol. Any other program is served whatever it sends."""

from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Scope

from ctxbox.protocol.headers import CHECKOUT_HEADER
from ctxbox.protocol.version import FIRST_PROTOCOL, PROTOCOL_HEADER, refusal_of_client
from ctxbox.server.replies import error_reply


def refuse_other_protocol(scope: Scope) -> Response | None:
    if scope["path"] == "/v1/whoami":  # where any client learns the server's version
        return None
    headers = Headers(scope=scope)
    given = headers.get(PROTOCOL_HEADER)
    if given is None:
        if not _is_from_first_release(scope["path"], headers):
            return None
        protocol = FIRST_PROTOCOL
    elif given.isdecimal() and len(given) < 10:
        protocol = int(given)
    else:
        return error_reply(HTTPStatus.BAD_REQUEST, f"{PROTOCOL_HEADER} must be a whole number")
    refusal = refusal_of_client(protocol)
    return error_reply(HTTPStatus.UPGRADE_REQUIRED, refusal) if refusal else None


def _is_from_first_release(path: str, headers: Headers) -> bool:
    """Recognises 0.1.0, which names no protocol. Its hook has its own media type, and its bridge no user agent."""
    if path == "/v1/hooks":
        return headers.get("content-type") == "application/x-ndjson"
    return CHECKOUT_HEADER in headers and "user-agent" not in headers
