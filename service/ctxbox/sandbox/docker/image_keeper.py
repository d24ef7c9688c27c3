"""Sees that the images which a server needs are there."""

import asyncio
import logging

import anyio.to_thread

from ctxbox.base.errors import UnavailableError
from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.builder import Builder
from ctxbox.sandbox.docker.engine import Engine, UnreachableError
from ctxbox.sandbox.recipes import needed_recipes

_log = logging.getLogger(__name__)

_AFTER_FAILED_BUILD_SECONDS = 300


class ImageKeeper:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._settings = settings

    async def build_missing(self) -> None:
        builder = Builder(self._engine, self._settings, _log.info)
        # A build takes minutes, and a shutdown does not wait for it.
        await anyio.to_thread.run_sync(builder.build, needed_recipes(self._settings), abandon_on_cancel=True)

    async def restore(self) -> None:
        """Build what has been removed since, as by `docker system prune`."""
        try:
            await self.build_missing()
        except UnreachableError:
            raise
        except UnavailableError as error:
            _log.warning("%s", error)
            await asyncio.sleep(_AFTER_FAILED_BUILD_SECONDS)
