"""How values read on a page. Each is a template filter of the same name."""

import re
from datetime import UTC, datetime

from markupsafe import Markup, escape

from ctxbox.base.savings import rough
from ctxbox.base.text import counted
from ctxbox.git.identity import project_name

_MINUS, _GAP = "\N{MINUS SIGN}", "\N{NO-BREAK SPACE}"


def number(value: int) -> str:
    return f"{value:,}".replace("-", _MINUS)


def tokens(count: int) -> str:
    """An estimate, to three figures."""
    return rough(count).replace("-", _MINUS)


def size(byte_count: int) -> str:
    """To three figures, in units of 1,000."""
    amount, units = float(f"{abs(byte_count):.3g}"), ["B", "kB", "MB", "GB", "TB"]
    while amount >= 1000 and len(units) > 1:
        amount, units = amount / 1000, units[1:]
    return f"{_MINUS * (byte_count < 0)}{amount:g}{_GAP}{units[0]}"


def duration(milliseconds: float) -> str:
    return f"{milliseconds:.0f}{_GAP}ms" if milliseconds < 999.5 else f"{milliseconds / 1000:,.1f}{_GAP}s"


def moment(time: datetime, pattern: str = "%b %d, %H:%M") -> str:
    return (time.astimezone(UTC) if time.tzinfo else time).strftime(pattern)


def folder_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] or path


def verbatim(text: str) -> Markup:
    """A browser would turn a bare carriage return into a line feed."""
    return escape(text).replace("\r", Markup("&#13;"))


FILTERS = (number, tokens, size, counted, duration, moment, project_name, folder_name, verbatim)
