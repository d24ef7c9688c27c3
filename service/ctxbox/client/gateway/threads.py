"""Which conversation a model request belongs to, by the headers that each agent sends."""

from collections.abc import Mapping
from dataclasses import dataclass

from ctxbox.agents.wrapping import ThreadHeaders


@dataclass(frozen=True)
class Thread:
    agent: str
    session: str  # the id that the agent's hooks report
    subagent: str = ""


def thread_of(headers: Mapping[str, str], names: ThreadHeaders) -> Thread | None:
    session = headers.get(names.session)
    if not session:
        return None
    subagent = headers.get(names.subagent, session)
    return Thread(names.agent, session, "" if subagent == session else subagent)
