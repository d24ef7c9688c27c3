"""Images with a project's `[packages]`: built in the background, shared between equal lists, and expired.

Each layer of packages has a file in the state folder, which holds who pays for it and whose time is its last use.
An image whose file is gone is removed.
"""

import asyncio
import hashlib
import json
import logging
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio.to_thread

from ctxbox.base import text
from ctxbox.base.background import Background
from ctxbox.base.errors import CtxboxError
from ctxbox.config.packages import Packages
from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.builder import Builder
from ctxbox.sandbox.docker.engine import Engine, RefusedError
from ctxbox.sandbox.docker.package_recipes import KEEPER_LABEL, LAYER_LABEL, Plan, plan_for
from ctxbox.sandbox.mounts.blueprint import without_packages
from ctxbox.workspace.host_paths import Folder

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 300
_MIB = 2**20
_COMPLAINT = re.compile(r"\b(?:E|ERROR): (.+)")  # of apt, pip and our own script
_LONG_LIST_OF_VERSIONS = re.compile(r" \(from versions: .*")


@dataclass(frozen=True)
class Choice:
    image: str | None = None  # None leaves the language's usual image
    warning: str = ""  # why, in that case


@dataclass(frozen=True)
class _Build:
    user_id: int
    asked_at: float


class ProjectImages:
    def __init__(self, engine: Engine, settings: Settings, folder: Folder, deployment: str) -> None:
        self._engine = engine
        self._settings = settings
        self._records = Path(folder.local)
        # Servers that share an engine but not a state folder must leave each other's images alone.
        self._keeper = hashlib.sha256(f"{deployment} {folder.on_host}".encode()).hexdigest()[:16]
        self._builds: dict[str, _Build] = {}  # by layer
        self._failures: dict[str, str] = {}  # by layer
        self._one_at_a_time = asyncio.Lock()
        self._background = Background()

    async def choose(self, user_id: int, language: str, packages: Packages, *, may_build: bool = True) -> Choice:
        """The image for a call. If it is not there yet, its build is begun."""
        if not packages:
            return Choice()
        if not self._settings.packages:
            return _without("this server's administrator has not allowed them (CTXBOX_PACKAGES)")
        plan = plan_for(self._settings, self._keeper, language, packages)
        if self._note_use(plan.key) and await self._size_of(plan.tag) is not None:
            return Choice(plan.tag)
        if not may_build:
            return Choice()
        if plan.key in self._failures:
            return _without(f"they could not be installed: {self._failures[plan.key]}")
        if plan.key not in self._builds:
            if any(build.user_id == user_id for build in self._builds.values()):
                return _without("another list of yours is being installed first; call again in a minute")
            self._builds[plan.key] = _Build(user_id, time.monotonic())
            self._background.spawn(self._build(user_id, plan))
        seconds = time.monotonic() - self._builds[plan.key].asked_at
        return _without(f"the server is building their image ({seconds:.0f} s so far); call again in a minute")

    async def expire(self) -> None:
        """Remove what has been idle too long, and what is beyond a user's quota, the least recently used first."""
        if not self._records.is_dir():
            return
        self._forget_unwanted()
        ours = {"label": f"{KEEPER_LABEL}={self._keeper}"}
        images = await self._engine.call(lambda api: api.images(filters=ours))
        for image in sorted(images, key=lambda image: -image["Size"]):  # a parent cannot go before its children
            if not (self._records / image["Labels"][LAYER_LABEL]).exists():
                await self._remove(image["Id"])

    async def close(self) -> None:
        await self._background.finish()

    async def _build(self, user_id: int, plan: Plan) -> None:
        try:
            async with self._one_at_a_time:
                await self._build_and_charge(user_id, plan)
        except (CtxboxError, OSError) as error:
            _log.warning("%s", error)
            self._failures[plan.key] = _complaint(str(error))
            asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._failures.pop, plan.key, None)
            (self._records / plan.key).unlink(missing_ok=True)
        finally:
            del self._builds[plan.key]
        await self.expire()

    async def _build_and_charge(self, user_id: int, plan: Plan) -> None:
        self._record(plan.key, user_id, 0)
        builder = Builder(self._engine, self._settings, _log.info)
        await anyio.to_thread.run_sync(builder.build_recipes, plan.recipes, abandon_on_cancel=True)
        whole = await self._size_of(plan.layer.tag) or 0
        shared = await self._size_of(plan.parent) or 0
        self._record(plan.key, user_id, whole - shared)

    def _record(self, key: str, user_id: int, size_bytes: int) -> None:
        self._records.mkdir(parents=True, exist_ok=True)
        (self._records / key).write_text(json.dumps({"user_id": user_id, "size_bytes": size_bytes}))

    def _note_use(self, key: str) -> bool:
        try:
            os.utime(self._records / key)
        except FileNotFoundError:
            return False
        return True

    def _forget_unwanted(self) -> None:
        uses = []
        for path in self._records.iterdir():
            with suppress(FileNotFoundError, ValueError):  # a replica may be removing or writing it
                uses.append((path.stat().st_mtime, path, json.loads(path.read_bytes())))
        oldest = time.time() - self._settings.packages_idle_days * 86400
        held: dict[int, int] = {}
        for used_at, path, record in sorted(uses, key=lambda use: -use[0]):
            is_latest = record["user_id"] not in held
            held[record["user_id"]] = held.get(record["user_id"], 0) + record["size_bytes"]
            is_over = held[record["user_id"]] > self._settings.packages_quota_mib * _MIB and not is_latest
            if (is_over or used_at < oldest) and path.name not in self._builds:
                path.unlink(missing_ok=True)

    async def _size_of(self, image: str) -> int | None:
        """None if there is no such image."""
        try:
            found = await self._engine.call(lambda api: api.inspect_image(image))
        except RefusedError:
            return None
        return int(found["Size"])

    async def _remove(self, image: str) -> None:
        with suppress(RefusedError):  # it has gone, or a sandbox still uses it and the next round will do
            await self._engine.call(lambda api: api.remove_image(image, force=True))


def _without(reason: str) -> Choice:
    return Choice(warning=without_packages(reason))


def _complaint(log: str) -> str:
    """The installer's own words, which name the package."""
    complaints = [_LONG_LIST_OF_VERSIONS.sub("", line) for line in _COMPLAINT.findall(log)]
    words = "; ".join(complaints[-3:]) or log.splitlines()[-1]
    if "No matching distribution" in words:
        words += " (only wheels are installed)"
    return text.shorten(text.clean(words), 400)
