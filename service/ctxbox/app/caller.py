"""A request as it came."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ctxbox.store.tokens import Identity


@dataclass(frozen=True)
class Caller:
    """Who is asking, and what their headers say. What the server works out from this is in `Call`."""

    identity: Identity
    workspace: str | None
    meta: Mapping[str, Any] = field(default_factory=dict)  # an MCP call's `_meta`
    project: str | None = None
    checkout: str | None = None
    superproject: str | None = None  # if the checkout is a submodule
