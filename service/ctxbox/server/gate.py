"""Stands before every route: checks the Host and Origin, the token, the protocol, then the rate."""

import math
from contextlib import suppress
from ipaddress import IPv6Address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ctxbox.base.errors import UnavailableError
from ctxbox.config.server import Settings
from ctxbox.scheduling.requester import acting_for
from ctxbox.server.cluster.forwarding import Forwarding
from ctxbox.server.dashboard.access import admit, is_for_browsers
from ctxbox.server.rate_limit import RateLimit
from ctxbox.server.replies import error_reply
from ctxbox.server.versions import refuse_other_protocol
from ctxbox.store.database import Database
from ctxbox.store.tokens import Tokens

OPEN_PATHS = frozenset({"/healthz", "/readyz"})
_URGENT_PATHS = frozenset({"/v1/hooks"})
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class Gate:
    def __init__(
        self, app: ASGIApp, tokens: Tokens, database: Database, settings: Settings, forwarding: Forwarding | None
    ) -> None:
        self._app = app
        self._forwarding = forwarding
        self._tokens = tokens
        self._database = database
        self._hosts = {*_LOOPBACK_NAMES, *filter(None, map(_host_name, settings.allowed_hosts))}
        self._rate = RateLimit(per_second=settings.requests_per_second, burst=settings.request_burst)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in OPEN_PATHS:
            with acting_for("probes", is_urgent=True):
                await self._app(scope, receive, send)
            return
        # Nobody knows the user yet, but a flood from one token must not hold up the checking of others.
        with acting_for(_credentials(scope), is_urgent=True):
            refusal = await self._refusal(scope)
        identity = scope.get("identity")
        user = identity.user_id if identity else "strangers"
        with acting_for(user, is_urgent=scope["path"] in _URGENT_PATHS):
            # In a cluster one server has all of a user's requests, so its limits are the cluster's.
            if identity and self._forwarding and await self._forwarding.served_elsewhere(scope, receive, send):
                scope["instead_of_route"] = "forwarded"  # for the metrics and the log
                return
            await (refusal or refuse_other_protocol(scope) or self._over_rate(scope) or self._app)(scope, receive, send)

    async def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        for name, status in (("host", 421), ("origin", 403)):
            value = headers.get(name)
            if value is not None and _host_name(value) not in self._hosts:
                return error_reply(status, f"{name} {value[:100]!r} is not allowed; add it to CTXBOX_ALLOWED_HOSTS")
        if scope["path"].startswith("/.well-known/") or scope["path"] == "/register":
            # Clients probe these for OAuth, and a 401 would send them further down that road.
            return error_reply(404, "this server has no OAuth; send `Authorization: Bearer TOKEN`")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            if is_for_browsers(scope["path"]):
                return await admit(Request(scope), self._database)
            return _unauthorised("send `Authorization: Bearer TOKEN`")
        try:
            scope["identity"] = await self._tokens.identify(token.strip())
        except UnavailableError as error:
            return error_reply(503, str(error))
        if scope["identity"] is None:
            return _unauthorised("this token is unknown, expired or revoked")
        if scope["identity"].is_metrics_only and scope["path"] != "/metrics":
            del scope["identity"]
            return error_reply(403, "this token can only scrape /metrics")
        return None

    def _over_rate(self, scope: Scope) -> Response | None:
        if "identity" not in scope:  # the sign-in form
            return None
        # Hooks are counted apart, so that an agent's flood of calls does not cost it its snapshot.
        if not (wait := self._rate.take((scope["identity"].user_id, scope["path"] in _URGENT_PATHS))):
            return None
        seconds = math.ceil(wait)
        reply = error_reply(429, f"over your request rate (CTXBOX_REQUESTS_PER_SECOND); try again in {seconds} s")
        reply.headers["Retry-After"] = str(seconds)
        return reply


def _credentials(scope: Scope) -> int:
    headers = Headers(scope=scope)
    return hash(headers.get("authorization") or headers.get("cookie"))


def _unauthorised(problem: str) -> Response:
    reply = error_reply(401, f"{problem}; an administrator issues one with `ctxbox token create USER`")
    reply.headers["WWW-Authenticate"] = 'Bearer realm="ctxbox"'
    return reply


def _host_name(value: str) -> str | None:
    with suppress(ValueError):
        return str(IPv6Address(value))  # with no brackets, as Kubernetes gives a pod's
    try:
        return urlsplit(value if "//" in value else f"//{value}").hostname
    except ValueError:
        return None
