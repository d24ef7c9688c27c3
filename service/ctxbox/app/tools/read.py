"""`ctx_read`."""

from collections.abc import Awaitable, Callable
from functools import partial

from pydantic import BaseModel, Field

from ctxbox.app.call import Call
from ctxbox.app.sessions.folds import Folds
from ctxbox.app.tools.reply import Reply
from ctxbox.base.text import RESULT_LIMIT_BYTES
from ctxbox.outputs.output_store import OutputStore

_MIN_READ_BYTES = 1024
_MAX_READ_BYTES = 32_768


class ReadRequest(BaseModel):
    handle: str
    start_line: int = 1
    end_line: int | None = None
    column: int = 1
    pattern: str | None = Field(None, description="Regex")
    max_bytes: int = Field(RESULT_LIMIT_BYTES, description=f"Up to {_MAX_READ_BYTES}")


class Reading:
    def __init__(self, output_store: OutputStore, folds: Folds) -> None:
        self._output_store = output_store
        self._folds = folds

    async def read(self, call: Call, wanted: ReadRequest) -> Reply:
        limit_bytes = min(max(wanted.max_bytes, _MIN_READ_BYTES), _MAX_READ_BYTES)
        owner = await call.owner()
        session_id = await call.session_id()
        read: Callable[..., Awaitable[str]]
        if "#" in wanted.handle or wanted.handle.isdigit():
            read = partial(self._output_store.read_text, await self._folds.read(owner, session_id, wanted.handle))
        else:
            read = partial(self._output_store.read, owner, wanted.handle, session_id=session_id)
        lines = await read(
            first_line=wanted.start_line,
            last_line=wanted.end_line,
            column=wanted.column,
            pattern=wanted.pattern or None,
            limit_bytes=limit_bytes,
        )
        return Reply(lines, limit_bytes=limit_bytes)
