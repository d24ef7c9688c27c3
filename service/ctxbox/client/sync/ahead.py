"""Has a bridge get its workspace ready whenever the hook signals a prompt.

It leaves these to a call: a first upload where this user has not run `ctxbox init`, very large changes, and changes
that would evict another mirror. So opening an agent in a clone that came with ctxbox wired in uploads nothing.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from ctxbox.client.hook.prompt_signal import PromptSignal
from ctxbox.git.project import checkout_root

_POLL_SECONDS = 0.2
_LATE_START_SECONDS = 30  # an agent may run its first hooks before it starts the bridge


@contextlib.contextmanager
def warming_on_prompts(folder: Callable[[], str], warm: Callable[[], None]) -> Iterator[None]:
    """Listens in a thread, which the bridge does not wait for when it ends. `folder` gives the one in use."""
    stopped = threading.Event()

    def listen() -> None:
        listening_in = folder()
        prompt_signal = PromptSignal(checkout_root(listening_in))
        heard = prompt_signal.last_sent()
        if time.time() - heard < _LATE_START_SECONDS:
            heard = 0
        while not stopped.wait(_POLL_SECONDS):
            if listening_in != folder():  # a call has followed the session to another worktree
                listening_in = folder()
                prompt_signal = PromptSignal(checkout_root(listening_in))
                heard = prompt_signal.last_sent()
            sent = prompt_signal.last_sent()
            if sent and sent != heard:
                heard = sent
                with contextlib.suppress(Exception):  # if it matters, a call will fail in the same way, and say why
                    warm()

    threading.Thread(target=listen, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
