"""Turns templates into responses that can run no script and load nothing but our style sheet."""

import functools
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ctxbox import __version__
from ctxbox.base.errors import CtxboxError, NotFoundError
from ctxbox.server.dashboard.formats import FILTERS
from ctxbox.server.replies import describe_error

Endpoint = Callable[[Request], Awaitable[Response]]

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with no-referrer a form sends `Origin: null`, which the gate refuses
    "Cache-Control": "no-store",
}

_FOLDER = Path(__file__).parent
_STYLE = (_FOLDER / "style.css").read_bytes()
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {function.__name__: function for function in FILTERS}


def render(request: Request, template: str, *, status: int = 200, **values: object) -> Response:
    def link(**changes: object) -> str:
        """This page's query, changed. None removes a parameter."""
        query = {**request.query_params, **changes}
        return "?" + urlencode({name: value for name, value in query.items() if value is not None})

    shared = {"identity": request.scope.get("identity"), "link": link, "version": __version__}
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(shared | values), status, HEADERS)


def page(endpoint: Endpoint) -> Endpoint:
    """Shows the endpoint's failures as a page, where the API would send JSON."""

    @functools.wraps(endpoint)
    async def guarded(request: Request) -> Response:
        try:
            return await endpoint(request)
        except (CtxboxError, HTTPException) as error:
            return error_page(request, error)

    return guarded


def error_page(request: Request, error: Exception) -> Response:
    status, message = describe_error(error)
    return render(request, "error", status=status, heading=HTTPStatus(status).phrase, message=message)


async def no_such_page(request: Request) -> Response:
    return error_page(request, NotFoundError("the dashboard has no such page"))


async def style(request: Request) -> Response:
    return Response(_STYLE, media_type="text/css", headers=HEADERS)
