"""Gets ready for the call that a conversation's start, or a prompt, is likely to lead to.

All of it is a guess: it happens after the reply, is forgotten in a restart, and tells nobody when it fails.
"""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from cachetools import FIFOCache

from ctxbox.agents.received import ReceivedEvent
from ctxbox.app.caller import Caller
from ctxbox.base.background import Background, reply_sent
from ctxbox.base.errors import CtxboxError
from ctxbox.sandbox.languages import LANGUAGES
from ctxbox.sandbox.runner import Job, Runner
from ctxbox.scheduling.requester import acting_for
from ctxbox.sessions import observations as seen
from ctxbox.store.executions import ExecutionLog
from ctxbox.workspace.host_paths import is_within
from ctxbox.workspace.mirror.placeholders import NO_PLACEHOLDERS
from ctxbox.workspace.ref import HostFolder, Mirror, WorkspaceRef

MAX_LANGUAGES = 6
_USUAL_LANGUAGES = ("python", "shell")
_HISTORY = timedelta(days=30)
_HISTORY_RUNS = 500
_SHORT_HISTORY_RUNS = 20
_HABIT_RUNS = 2  # in a longer history, a language that was used once is no habit

_REMEMBERED = 16  # of one user's workspaces, and of their conversations
_USERS_AT_ONCE = 2  # whose workspaces are being checked, which takes a thread for each
_CLEAR_SECONDS = 3  # `/clear` ends one conversation just before it starts the next

_log = logging.getLogger(__name__)

_Name = str | None  # a workspace's


@dataclass(frozen=True)
class _Conversation:
    project: str
    folder: str  # where it began; its agent may have changed folder since, but its MCP client has not
    prompted_at: datetime


def _latest() -> FIFOCache[Any, Any]:
    return FIFOCache(_REMEMBERED)


@dataclass
class _User:
    """What is remembered of one user: the workspaces as last given, the conversations, and the projects warmed."""

    workspaces: FIFOCache[_Name, WorkspaceRef | None] = field(default_factory=_latest)
    conversations: FIFOCache[tuple[str, str], _Conversation] = field(default_factory=_latest)
    projects: FIFOCache[_Name, str] = field(default_factory=_latest)
    due: dict[_Name, WorkspaceRef | None] = field(default_factory=dict)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Warming:
    def __init__(self, runner: Runner, executions: ExecutionLog, background: Background, *, idle_seconds: int) -> None:
        self._runner = runner
        self._executions = executions
        self._background = background
        self._idle = timedelta(seconds=idle_seconds)
        self._users: defaultdict[int, _User] = defaultdict(_User)
        self._turns = asyncio.Semaphore(_USERS_AT_ONCE)

    def note_job(self, job: Job) -> None:
        """Learn how this user's client presents its workspace, which no hook can tell."""
        if job.language in LANGUAGES:
            self._note_workspace(job.user_id, job.workspace)

    def expect(self, caller: Caller, workspace: WorkspaceRef | None) -> None:
        """A bridge has heard of a prompt, and has had its claim settled."""
        self._note_workspace(caller.identity.user_id, workspace)
        self._warm_soon(caller.identity.user_id, caller.project or "", workspace)

    def follow(self, caller: Caller, events: Sequence[ReceivedEvent]) -> None:
        """Only a conversation's last word in the batch counts, and not if that has waited long in a spool."""
        user_id = caller.identity.user_id
        latest = {(each.agent, each.parsed.session): each for each in events if _opens(each) or _ends(each)}
        for key, event in latest.items():
            conversations = self._users[user_id].conversations
            known = conversations.pop(key, None)
            if _ends(event):
                self._background.spawn(self._drop(user_id, (known or event).project))
            elif self._is_recent(event.at):
                has_stayed = known and is_within(known.folder, event.checkout.root)
                folder = known.folder if known and has_stayed else event.checkout.folder
                conversations[key] = _Conversation(event.project, folder, event.at)
                workspace = self._likely_workspace(caller, event.checkout.root, folder)
                self._warm_soon(user_id, event.project, workspace)

    def _note_workspace(self, user_id: int, workspace: WorkspaceRef | None) -> None:
        if isinstance(workspace, Mirror):
            workspace = replace(workspace, placeholders=NO_PLACEHOLDERS)  # they are many, and warming needs none
        known = self._users[user_id].workspaces
        known.pop(_name_of(workspace), None)  # so that it is listed last
        known[_name_of(workspace)] = workspace

    def _likely_workspace(self, caller: Caller, root: str, folder: str) -> WorkspaceRef | None:
        """The folder as it was last used; or the last used in its checkout; or as a direct client would name it."""
        known = self._users[caller.identity.user_id].workspaces
        roots = tuple(caller.identity.roots)
        names = [folder, *(name for name in reversed(list(known)) if name and is_within(name, root))]
        workspace = next((known[name] for name in names if name in known), None)
        if workspace:
            return replace(workspace, roots=roots) if isinstance(workspace, HostFolder) else workspace
        works_without_one = list(known) == [None]
        return None if works_without_one else HostFolder(folder, roots)

    def _warm_soon(self, user_id: int, project: str, workspace: WorkspaceRef | None) -> None:
        user = self._users[user_id]
        name = _name_of(workspace)
        if name not in user.due:
            if len(user.due) >= _REMEMBERED:
                return
            self._background.spawn(self._warm(user_id, name))
        user.due[name] = workspace
        user.projects[name] = project

    async def _warm(self, user_id: int, name: _Name) -> None:
        await reply_sent()
        user = self._users[user_id]
        async with user.turn, self._turns:
            workspace = user.due.pop(name)
            try:
                with acting_for(("prewarms", user_id)):  # neither as urgent as a hook, nor out of the user's own share
                    uses = await self._executions.uses_of_languages(user_id, period=_HISTORY, runs=_HISTORY_RUNS)
                    await self._runner.warm(user_id, workspace, likely_languages(uses))
            except CtxboxError as error:  # a real call will be told
                _log.debug("a workspace was not warmed: %s", type(error).__name__)

    async def _drop(self, user_id: int, project: str) -> None:
        await asyncio.sleep(_CLEAR_SECONDS)
        user = self._users[user_id]
        async with user.turn:
            if any(
                each.project == project and self._is_recent(each.prompted_at) for each in user.conversations.values()
            ):
                return
            for name in [name for name, its_project in user.projects.items() if its_project == project]:
                del user.projects[name]
                self._runner.drop_prewarms(user_id, name)

    def _is_recent(self, moment: datetime) -> bool:
        """Whether a spare that was started then would still be waiting."""
        return datetime.now(UTC) - moment < self._idle


def likely_languages(uses: Counter[str]) -> list[str]:
    """The most used first. A short history is filled up with the languages that most agents choose."""
    is_short = uses.total() < _SHORT_HISTORY_RUNS
    least = 1 if is_short else _HABIT_RUNS
    used = [language for language, count in uses.most_common() if count >= least and language in LANGUAGES]
    usual = [language for language in _USUAL_LANGUAGES if is_short and language not in used]
    return [*used, *usual][:MAX_LANGUAGES]


def _opens(event: ReceivedEvent) -> bool:
    is_placed = bool(event.checkout.root)
    return is_placed and any(
        isinstance(each, seen.SessionStarted | seen.Prompted) for each in event.parsed.observations
    )


def _ends(event: ReceivedEvent) -> bool:
    return seen.SessionEnded() in event.parsed.observations


def _name_of(workspace: WorkspaceRef | None) -> _Name:
    return workspace.name if workspace else None
