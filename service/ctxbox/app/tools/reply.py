"""What a tool answers."""

from dataclasses import dataclass

from ctxbox.base.text import RESULT_LIMIT_BYTES


@dataclass(frozen=True)
class Reply:
    text: str
    is_error: bool = False
    baseline_bytes: int = 0  # what the model would have been shown without us; see `Call.would_see`
    baseline_file: str = ""  # if that is a file's text, its path: a session would have read it only once
    limit_bytes: int = RESULT_LIMIT_BYTES  # longer text is cut
