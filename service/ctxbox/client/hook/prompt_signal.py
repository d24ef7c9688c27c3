"""How the hook tells the bridges of a checkout that a conversation there has started, or has had a prompt.

Only a bridge can sync its mirror and knows its claim, and an agent tells it of neither event.
"""

import os
import time

from ctxbox.client.hook.markers import checkout_markers

SIGNALLED_EVENTS = ("SessionStart", "UserPromptSubmit")

_MARKER = "prompted"


class PromptSignal:
    def __init__(self, root: str) -> None:
        self._markers = checkout_markers(os.path.realpath(root))

    def send(self) -> None:
        self._markers.set_length(_MARKER, time.time_ns() // 1_000_000)

    def last_sent(self) -> float:
        """In seconds since the epoch; 0 if it never was."""
        return self._markers.length(_MARKER) / 1000
