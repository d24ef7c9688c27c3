"""Tells whether the machine has CPU to spare."""

import math
import time

import psutil

SAMPLE_SECONDS = 0.2
_BUSY_PERCENT = 60


class CpuGauge:
    def __init__(self) -> None:
        self._sampled_at = -math.inf
        self._percent = 0.0

    def is_busy(self) -> bool:
        """Judges by the time between its last two samples, which it takes when asked."""
        now = time.monotonic()
        if now - self._sampled_at >= SAMPLE_SECONDS:
            self._sampled_at = now
            self._percent = psutil.cpu_percent()
        return self._percent >= _BUSY_PERCENT
