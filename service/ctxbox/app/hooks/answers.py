"""Gives routing what it needs to decide (its memory, the workspace), and carries its decisions out."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from ctxbox.agents.contract import Answer, CallOrigin
from ctxbox.agents.fields import mapping
from ctxbox.agents.received import ReceivedEvent
from ctxbox.agents.table import load_agent
from ctxbox.app.offload import Offload
from ctxbox.app.tools.statistics import arguments_text
from ctxbox.base.documents import Document, Owner
from ctxbox.base.errors import CtxboxError
from ctxbox.base.text import size
from ctxbox.compressor.prose.shortening import signals_confusion
from ctxbox.config.server import Settings
from ctxbox.routing import memory, redirects, results
from ctxbox.routing.instructions import AFTER_FIRST_LINE, EXPLAIN_FULLY
from ctxbox.sessions import observations as seen
from ctxbox.store.database import Database
from ctxbox.store.routing import change_memory, load_memory
from ctxbox.store.savings import SavingsEntry, SavingsStore
from ctxbox.store.sessions import CurrentSession, sessions_of_call
from ctxbox.workspace.hidden import HiddenRules

_ANSWER_SECONDS = 4  # the hook gives up soon after, and an answer that it never got saves nothing

_log = logging.getLogger(__name__)


class Router:
    def __init__(self, database: Database, offload: Offload, savings: SavingsStore, settings: Settings) -> None:
        self._database = database
        self._offload = offload
        self._savings = savings
        self._settings = settings

    async def remember(self, user_id: int, events: Sequence[ReceivedEvent]) -> None:
        """Follows every event, the late ones too. Of a backlog, only the last of each kind still matters."""
        latest = {
            (each.agent, each.parsed.session, each.parsed.subagent, type(observation)): (each, observation)
            for each in events
            for observation in filter(memory.affects_memory, each.parsed.observations)
        }
        for event, observation in latest.values():
            origin = CallOrigin(session=event.parsed.session)
            step = partial(_after, observation, event.config.prose)
            for session in await sessions_of_call(self._database, user_id, event.agent, origin):
                await change_memory(self._database, session.id, event.parsed.subagent, step)

    async def route(self, user_id: int, session: CurrentSession, event: ReceivedEvent) -> Answer:
        """When anything stands in the way, a full quota for one, the call and its result stay as they are."""
        try:
            answer = await asyncio.wait_for(self._decide(user_id, session, event), _ANSWER_SECONDS)
        except (CtxboxError, TimeoutError):
            return Answer()
        except Exception as error:  # a failed batch is sent again, so a bug of ours would hold up later events
            _log.error("routing failed: %s", type(error).__name__)
            return Answer()
        # A redirect earns nothing by itself: the credit comes with the script that the agent then runs.
        source = "tool list and instructions" if answer.context == AFTER_FIRST_LINE else "redirects and reminders"
        self.count(user_id, session, source, answer.denial + _refused_call(event, answer) + answer.context)
        return answer

    def count(self, user_id: int, session: CurrentSession, source: str, words: str, replaced_bytes: int = 0) -> None:
        """Every word that a hook puts into the context goes through here, with the size of what it replaces."""
        if words:
            self._savings.add(SavingsEntry(user_id, session.project, source, replaced_bytes, size(words)))

    async def _decide(self, user_id: int, session: CurrentSession, event: ReceivedEvent) -> Answer:
        match next(iter(event.parsed.observations), None):
            case seen.SessionStarted(seen.Start.NEW | seen.Start.COMPACTED) | seen.SubagentStarted():
                return Answer(context=AFTER_FIRST_LINE if load_agent(event.agent).cuts_instructions else "")
            case seen.Prompted(text) if event.config.routing and signals_confusion(text):
                return Answer(context=EXPLAIN_FULLY)
            case seen.ToolRequested(action) if event.config.redirect and not event.parsed.restricted:
                return await self._before_call(session, event, action)
            case seen.ToolFinished() as call if event.whole and not event.parsed.restricted:
                return Answer(output=await self._replacement(user_id, session, event, call))
            case _:
                return Answer()

    async def _before_call(self, session: CurrentSession, event: ReceivedEvent, action: seen.Action) -> Answer:
        files = redirects.files_read_whole(action, event.files, event.checkout.relative)
        if not files or event.project != session.project or not self._sandbox_can_read(files):
            return Answer()
        change = partial(change_memory, self._database, session.id, event.parsed.subagent)
        abilities = load_agent(event.agent).abilities
        if abilities.denies and redirects.would_flood(action, files, event.config):
            return Answer(denial=await change(partial(redirects.redirect, files=files)))
        return Answer(context=await change(partial(redirects.count_reads, files=files)) if abilities.advises else "")

    def _sandbox_can_read(self, files: redirects.Sizes) -> bool:
        """The hook has seen that they are ordinary files of the checkout. A bridge mirrors them if they fit."""
        room = self._settings.mirror_quota_mib * 2**20 // 2
        rules = HiddenRules(self._settings.secret_patterns)
        return sum(files.values()) <= room and not any(map(rules.hides, files))

    async def _replacement(
        self, user_id: int, session: CurrentSession, event: ReceivedEvent, call: seen.ToolFinished
    ) -> str:
        abilities = load_agent(event.agent).abilities
        shown_bytes = abilities.replaceable_bytes(event.fields, call)
        if shown_bytes is None:
            return ""
        is_report = isinstance(call.action, seen.RunSubagent)
        full_prose = is_report and (await load_memory(self._database, session.id)).full_prose
        shorten = partial(results.shorter_result, call, shown_bytes, event.config)
        shorter = await asyncio.to_thread(shorten, verbatim=event.verbatim, full_prose=full_prose)
        if shorter is None:
            return ""
        output = shorter.text
        if not shorter.lossless:
            owner = Owner(user_id, session.project, stored_by=session.id)
            stored = await self._offload.store(owner, Document(results.source(call.action), call.output))
            output = shorter.with_handle(stored.handle)
        self.count(user_id, session, "replaced results", abilities.as_shown(event.fields, output), shown_bytes)
        return output


def _refused_call(event: ReceivedEvent, answer: Answer) -> str:
    """The model wrote its arguments in vain."""
    return arguments_text(mapping(event.fields, "tool_input")) if answer.denial else ""


def _after(observation: seen.Observation, prose: bool, known: memory.Memory) -> tuple[memory.Memory, None]:
    return memory.after(known, observation, prose=prose), None
