"""What routing remembers of one agent in a session: the main one, or a subagent."""

from dataclasses import dataclass, replace

from ctxbox.agents.dialect import SERVER_NAME
from ctxbox.compressor.prose.shortening import signals_confusion
from ctxbox.sessions import observations as seen


@dataclass(frozen=True)
class Memory:
    redirected: tuple[str, ...] = ()  # files that it was sent away from, and may now read
    reads: tuple[str, ...] = ()  # files read since it last did something else
    reminded: bool = False
    full_prose: bool = False  # the user is confused, or the project wants no prose compressed


def affects_memory(observation: seen.Observation) -> bool:
    match observation:
        case seen.Prompted() | seen.Compacting() | seen.SessionStarted(seen.Start.COMPACTED):
            return True
        case seen.ToolFinished(seen.ChangeFiles()):
            return True
        case seen.ToolFinished(seen.CallMcp(server)):
            return server == SERVER_NAME
        case _:
            return False


def after(memory: Memory, observation: seen.Observation, *, prose: bool) -> Memory:
    """Seeing an observation twice does no harm, so a batch that is sent again needs no care."""
    match observation:
        case seen.Prompted(text):
            return replace(memory, reads=(), full_prose=not prose or signals_confusion(text))
        case seen.Compacting() | seen.SessionStarted(seen.Start.COMPACTED):  # the reminder went with the old context
            return replace(memory, reads=(), reminded=False)
        case _:
            return replace(memory, reads=()) if affects_memory(observation) else memory
