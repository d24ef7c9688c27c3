"""Puts the routes together behind the gate."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp

from ctxbox.base.errors import CtxboxError
from ctxbox.server.bodies import bounding_bodies
from ctxbox.server.cluster.forwarding import Forwarding
from ctxbox.server.gate import Gate
from ctxbox.server.mcp_endpoint import McpEndpoint
from ctxbox.server.replies import reply_to_error
from ctxbox.server.routes import admin, dashboard, digests, exec, folds, hooks, mirrors, sessions, stats, status, tokens
from ctxbox.server.services import Services
from ctxbox.server.shutdown import answering_at_shutdown

ROUTES = [
    *status.ROUTES,
    *exec.ROUTES,
    *digests.ROUTES,
    *folds.ROUTES,
    *hooks.ROUTES,
    *mirrors.ROUTES,
    *sessions.ROUTES,
    *stats.ROUTES,
    *admin.ROUTES,
    *tokens.ROUTES,
    *dashboard.ROUTES,
]


def build_app(services: Services, mcp: McpEndpoint, forwarding: Forwarding | None = None) -> ASGIApp:
    # MCP by POST alone: the server sends nothing unasked, and a GET's idle stream would hold up every shutdown.
    app = Starlette(
        routes=[*(Route(path, mcp, methods=["POST"]) for path in ("/mcp", "/mcp/")), *ROUTES],
        exception_handlers=dict.fromkeys((CtxboxError, HTTPException, Exception), reply_to_error),
    )
    app.state.services = services
    bounded = bounding_bodies(app, services.admission.request_bytes, services.settings.body_stall_seconds)
    gate = Gate(bounded, services.tokens, services.database, services.settings, forwarding)
    return services.telemetry.watching(answering_at_shutdown(gate))
