"""The server's log: a JSON object to a line, or plain words on a terminal. It holds no token, script or output."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from ctxbox.base import text
from ctxbox.base.errors import CtxboxError
from ctxbox.redaction import redact

_MAX_MESSAGE_BYTES = 2000


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(as_json=not sys.stderr.isatty()))
    # Below a warning, libraries log whole requests.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("ctxbox").setLevel(level.upper())


class Formatter(logging.Formatter):
    """Adds the fields given as `extra={"fields": {...}}`."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = record.getMessage().strip()
        if not record.name.startswith("ctxbox"):  # asyncio, for one, goes on to quote the failed task's error
            message = message.partition("\n")[0]
        message = text.shorten(redact(text.clean(message)), _MAX_MESSAGE_BYTES)
        fields: dict[str, Any] = getattr(record, "fields", {})
        failure = _describe(record.exc_info[1]) if record.exc_info and record.exc_info[1] else ""
        if self._as_json:
            head = {"time": moment, "level": record.levelname.lower(), "logger": record.name, "message": message}
            return json.dumps(head | fields | ({"exception": failure} if failure else {}), default=str)
        pairs = "".join(f" {name}={json.dumps(value, default=str)}" for name, value in fields.items())
        return f"{moment} {record.levelname} {message}{pairs}\n{failure}".rstrip()


def _describe(error: BaseException, depth: int = 5) -> str:
    """Where it and its causes were raised, without their text: parsers and Postgres quote what they refuse."""
    words = f"{type(error).__module__}.{type(error).__qualname__}"
    if isinstance(error, CtxboxError):
        words += f": {redact(str(error))}"
    elif isinstance(error, OSError) and error.strerror:
        words += f": {error.strerror}"
    causes = error.exceptions[:3] if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    earlier = "".join(f"{_describe(cause, depth - 1)}\n" for cause in causes if cause and depth)
    return f"{earlier}Traceback:\n{''.join(traceback.format_tb(error.__traceback__))}{words}"
