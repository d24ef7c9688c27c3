"""What the gateway did: the line at exit, and the sizes that the dashboard draws."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ctxbox.base.errors import CtxboxError
from ctxbox.base.text import counted
from ctxbox.client.gateway.rewriting import Rewrite
from ctxbox.client.gateway.threads import Thread
from ctxbox.folding.archive import MAX_CONTEXT_SIZES

Size = dict[str, Any]

_REPORT_SECONDS = 3


class Tally:
    def __init__(self) -> None:
        self.folds = 0
        self._requests = 0
        self._turns = 0
        self._kept_out_tokens = 0
        self._input_tokens = 0
        self._cached_tokens = 0
        self._sizes: defaultdict[Thread, list[Size]] = defaultdict(list)
        self._lock = threading.Lock()

    def add(self, rewrite: Rewrite | None, input_tokens: int = 0, cached_tokens: int = 0) -> None:
        self._requests += 1
        self._input_tokens += input_tokens
        self._cached_tokens += cached_tokens
        if rewrite is None or not rewrite.is_turn:
            return
        sent_bytes = len(rewrite.body) if rewrite.body else rewrite.original_bytes
        sent_tokens = input_tokens or round(sent_bytes / rewrite.bytes_per_token)
        # The provider never sees what was kept out, so it is counted at the rate of what was sent.
        kept_out_tokens = max(round(sent_tokens * (rewrite.original_bytes / sent_bytes - 1)), 0)
        self._turns += 1
        self._kept_out_tokens = max(self._kept_out_tokens, kept_out_tokens)
        self.folds += bool(rewrite.new_fold)
        if not rewrite.thread.subagent:
            size = {"time": time.time(), "sent_tokens": sent_tokens, "kept_out_tokens": kept_out_tokens}
            with self._lock:
                self._sizes[rewrite.thread].append(size | {"is_fold": bool(rewrite.new_fold)})

    def report(self, send: Callable[[Thread, list[Size], float], None]) -> None:
        """What the server does not take waits for the next report."""
        with self._lock:
            waiting = self._sizes
            self._sizes = defaultdict(list)
        with contextlib.suppress(CtxboxError):
            for thread in list(waiting):
                send(thread, waiting[thread][-MAX_CONTEXT_SIZES:], _REPORT_SECONDS)
                del waiting[thread]
        with self._lock:
            for thread, sizes in waiting.items():
                self._sizes[thread][:0] = sizes[-MAX_CONTEXT_SIZES:]

    def line(self, trouble: str) -> str:
        if not self._requests:
            return "no model request came through the gateway, so nothing was folded"
        parts = [f"{counted(self.folds, 'fold')} in {counted(self._requests, 'request')}"]
        if self._kept_out_tokens:
            parts.append(f"up to about {self._kept_out_tokens:,} tokens kept out of the context")
        if self._input_tokens:
            share = self._cached_tokens / self._input_tokens
            parts.append(
                f"the provider read {self._cached_tokens:,} of {self._input_tokens:,} input tokens "
                f"from its cache ({share:.0%})"
            )
        if not self._turns:
            parts.append("no conversation had ctxbox's tools: run `ctxbox init`")
        if trouble:
            parts.append(f"folding was held back: {trouble}")
        return "; ".join(parts)
