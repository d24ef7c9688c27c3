"""A call to one of the tools, from its raw arguments to its reply."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from ctxbox.app.call import Call
from ctxbox.app.caller import Caller
from ctxbox.app.runs.workspaces import UnmetClaimError, Workspaces
from ctxbox.app.sessions.lookup import Attribution, SessionLookup
from ctxbox.app.tools.reply import Reply
from ctxbox.app.tools.statistics import Statistics
from ctxbox.app.validation import ignored_arguments, validating
from ctxbox.base import text
from ctxbox.base.errors import CtxboxError, InvalidInputError

A = TypeVar("A", bound=BaseModel)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UseCase(Generic[A]):
    name: str
    arguments: type[A]
    call: Callable[[Call, A], Awaitable[Reply]]


class ToolCalls:
    def __init__(
        self,
        use_cases: Sequence[UseCase[Any]],
        lookup: SessionLookup,
        workspaces: Workspaces,
        statistics: Statistics,
    ) -> None:
        self._use_cases = {use_case.name: use_case for use_case in use_cases}
        self._lookup = lookup
        self._workspaces = workspaces
        self._statistics = statistics

    async def call(self, caller: Caller, name: str, given: Mapping[str, Any] | None) -> Reply:
        """The reply as the model gets it. Only `UnmetClaimError` is raised, which the bridge answers unseen."""
        attribution = self._lookup.of_tool_call(caller, name, given)
        try:
            reply = await self._run(caller, attribution, name, given or {})
        except UnmetClaimError:
            raise
        except CtxboxError as error:
            reply = Reply(str(error), is_error=True)
        except Exception:
            _log.exception("%s failed", name)
            reply = Reply("ctxbox failed, through no fault of this call; the server's log has the cause.", True)
        reply = replace(reply, text=text.head_and_tail(text.clean(reply.text), reply.limit_bytes))
        source = name if name in self._use_cases else "unknown tools"
        self._statistics.count_call(attribution, source, given or {}, reply)
        return reply

    async def _run(self, caller: Caller, attribution: Attribution, name: str, given: Mapping[str, Any]) -> Reply:
        use_case = self._use_cases.get(name)
        if use_case is None:
            raise InvalidInputError(f"unknown tool {name[:80]!r}; the tools are {', '.join(self._use_cases)}")
        with validating():
            arguments = use_case.arguments.model_validate(given)
        call = await self._workspaces.settle(caller, attribution)
        reply = await use_case.call(call, arguments)
        ignored = ignored_arguments(given, arguments)
        return replace(reply, text=f"{reply.text.rstrip()}\n{ignored}") if ignored else reply
