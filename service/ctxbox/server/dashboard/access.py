"""Signing a browser in and out. Its cookie is not the token, and the gate honours it for these pages alone."""

import re
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ctxbox.base.errors import DeniedError, UnavailableError
from ctxbox.server.bodies import read_body
from ctxbox.server.dashboard.rendering import HEADERS, error_page, page, render
from ctxbox.server.requests import services_of
from ctxbox.store import sign_ins
from ctxbox.store.database import Database

HOME = "/dashboard"
SIGN_IN, STYLE = f"{HOME}/sign-in", f"{HOME}/style.css"
COOKIE = "ctxbox_dashboard"

_MAX_FORM_BYTES = 4096
_OWN_PAGE = re.compile(rf"{HOME}(/(?!sign-)[\w/-]+)?(\?[\w%=&+.-]*)?", re.ASCII)


def is_for_browsers(path: str) -> bool:
    return path in ("/", HOME) or path.startswith(f"{HOME}/")


async def admit(request: Request, database: Database) -> Response | None:
    """What to send in place of the page, unless the browser is signed in or on its way to be."""
    path = request.scope["path"]
    if path == "/":
        return RedirectResponse(HOME, 303)
    if path in (SIGN_IN, STYLE):
        return None
    secret = request.cookies.get(COOKIE)
    try:
        request.scope["identity"] = await sign_ins.identify(database, secret) if secret else None
    except UnavailableError as error:
        return error_page(request, error)
    if request.scope["identity"]:
        return None
    problem = "Your sign-in has ended, or its token has expired or been revoked." if secret else ""
    query = request.scope["query_string"].decode("latin-1")
    return _form(request, f"{path}?{query}" if query else path, problem)


@page
async def sign_in(request: Request) -> Response:
    if request.method != "POST":
        return _form(request, HOME, status=200)
    _require_own_form(request)
    services = services_of(request)
    form = dict(parse_qsl((await read_body(request, _MAX_FORM_BYTES)).decode(errors="replace")))
    identity = await services.tokens.identify(form.get("token", "").strip())
    if identity is None:
        return _form(request, form.get("next", ""), "This token is unknown, expired or revoked.")
    if identity.is_metrics_only:
        return _form(request, form.get("next", ""), "This token can only scrape /metrics.")
    reply = RedirectResponse(_own_page(form.get("next", "")), 303, HEADERS)
    _set_cookie(request, reply, await sign_ins.begin(services.database, identity))
    return reply


@page
async def sign_out(request: Request) -> Response:
    _require_own_form(request)
    await sign_ins.end(services_of(request).database, request.cookies.get(COOKIE, ""))
    reply = RedirectResponse(SIGN_IN, 303, HEADERS)
    _set_cookie(request, reply, "")
    return reply


def _form(request: Request, wanted: str, problem: str = "", *, status: int = 401) -> Response:
    # A link from another site arrives without the cookie, even in a browser that has one.
    from_elsewhere = request.headers.get("sec-fetch-site", "cross-site") == "cross-site"
    values = {"next": _own_page(wanted), "problem": problem, "from_elsewhere": from_elsewhere}
    reply = render(request, "sign_in", status=status, identity=None, **values)
    if status == 401:
        reply.headers["WWW-Authenticate"] = 'Bearer realm="ctxbox"'
    return reply


def _own_page(wanted: str) -> str:
    return wanted if _OWN_PAGE.fullmatch(wanted) else HOME


def _require_own_form(request: Request) -> None:
    """The gate's check of Origin lets through any port of an allowed host."""
    if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise DeniedError("this form was sent from another site; use the dashboard's own")


def _set_cookie(request: Request, reply: Response, secret: str) -> None:
    # These headers need no trusted proxy behind them: a false claim of TLS only makes the sender's cookie stricter.
    schemes = (request.scope["scheme"], request.headers.get("x-forwarded-proto", ""), request.headers.get("origin", ""))
    reply.set_cookie(
        COOKIE,
        secret,
        max_age=int(sign_ins.LIFETIME.total_seconds()) if secret else 0,
        path=HOME,
        secure=any(scheme.startswith("https") for scheme in schemes),
        httponly=True,
        samesite="strict",
    )
