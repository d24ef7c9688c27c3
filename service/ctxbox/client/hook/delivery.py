"""Sends spooled events to the server, in order and exactly once.

Every sender starts from the oldest event, and removes one only after the server has confirmed it. So no event overtakes
another, however many hooks run at once, and the server drops repeats by their ids.
"""

import _thread
import json
import os
import sys
import time

from ctxbox.base.errors import BusyError, CtxboxError, DeniedError, UnavailableError, VersionError
from ctxbox.client.credentials import Login, load_login
from ctxbox.client.hook.spool import Spool, remove_expired, size_of
from ctxbox.client.secret_patterns import remember_secret_patterns
from ctxbox.protocol.version import refusal_of_server

ANSWER_WAIT_SECONDS = 1.5
LONG_WAIT_SECONDS = 5  # for a digest, and for a snapshot that comes late

_BACKGROUND_WAIT_SECONDS = 5
_KEPT_UNTIL_UPGRADE = "Events are kept on this machine until then"
_BATCH_EVENTS = 250
_BATCH_BYTES = 400 * 1024  # with the largest envelope, still under the 1 MiB that proxies commonly allow


def ask(login: Login, spool: Spool, name: str | None, envelope: bytes, wait_seconds: float) -> str | None:
    """Deliver the earlier events, then this one, and return the server's reply to it; None if none came in time."""
    if len(_batches(spool.pending())) > 1 or spool.strays():  # it carries on if our time runs out
        deliver_in_background(login, spool)
    replies: list[str] = []
    finished = _thread.allocate_lock()

    def send() -> None:
        try:
            _adopt_strays(login, spool, wait_seconds)
            earlier = [other for other in spool.pending() if name is None or other < name]
            *first_batches, last_batch = _batches(earlier) or [[]]
            for batch in first_batches:
                _send(login, spool, batch, wait_seconds)
            replies.append(_send(login, spool, last_batch, wait_seconds, asking=envelope))
            if name:
                spool.remove(name)
        except CtxboxError:
            pass  # noted in the spool
        finally:
            finished.release()

    # A thread, because no socket timeout covers a name lookup or a reply that trickles in.
    finished.acquire()
    _thread.start_new_thread(send, ())
    if not finished.acquire(timeout=wait_seconds):
        spool.note_trouble(_away(login, "no answer in time"), silent=True)
    return replies[0] if replies else None


def deliver(login: Login, spool: Spool) -> None:
    """Deliver all that is waiting now."""
    _adopt_strays(login, spool, _BACKGROUND_WAIT_SECONDS)
    for batch in _batches(spool.pending()):
        _send(login, spool, batch, _BACKGROUND_WAIT_SECONDS)


def deliver_in_background(login: Login, spool: Spool) -> None:
    """The sender keeps none of our streams, since the agent waits for them to close."""
    if sys.platform != "linux":  # elsewhere fork is missing, or unsafe with the system's libraries
        _spawn_sender()
    elif os.fork() == 0:
        try:
            os.setsid()
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nowhere, stream)
            os.closerange(3, 256)
            _drain(login, spool)
        finally:
            os._exit(0)


def _spawn_sender() -> None:
    import subprocess

    subprocess.Popen(
        [sys.executable, "-P", "-m", "ctxbox.client.hook.delivery"],  # -P: never import from the project's folder
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _drain(login: Login, spool: Spool) -> None:
    remove_expired()
    # Looking again after each unlock catches an event whose own sender found the lock taken.
    while spool.pending() and spool.lock():
        try:
            _adopt_strays(login, spool, _BACKGROUND_WAIT_SECONDS)
            batch = next(iter(_batches(spool.pending())), [])
            _send(login, spool, batch, _BACKGROUND_WAIT_SECONDS)
        except CtxboxError:
            return
        finally:
            spool.unlock()
        if batch and batch[0] in spool.pending():  # it cannot be removed, and would be sent for ever
            return


def _batches(names: list[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for name in names:
        if not batches or room < size_of(name) or len(batches[-1]) == _BATCH_EVENTS:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(name)
        room -= size_of(name)
    return batches


def _adopt_strays(login: Login, spool: Spool, wait_seconds: float) -> None:
    """Only the server knows whether a token that was replaced belonged to the same user."""
    if spool.strays():
        token_ids = _exchange(login, spool, "/v1/hooks?tokens=1", b"", wait_seconds).get("tokens")
        if isinstance(token_ids, list):
            spool.adopt(token_ids)


def _send(login: Login, spool: Spool, names: list[str], wait_seconds: float, *, asking: bytes = b"") -> str:
    lines = [line for line in (*map(spool.read, names), asking) if line]
    path = "/v1/hooks?answer=1" if asking else "/v1/hooks"
    answer = _exchange(login, spool, path, b"\n".join(lines), wait_seconds) if lines else {}
    match answer:
        case {"skipped": [str(cause), *_]}:
            spool.note_rejection(f"{login.url} rejected an event, which is not recorded ({cause[:200]})")
    for name in names:
        spool.remove(name)
    return str(answer.get("reply", ""))


def _exchange(login: Login, spool: Spool, path: str, body: bytes, wait_seconds: float) -> dict[str, object]:
    """The server's answer. A failure is noted in the spool, and raised."""
    from ctxbox.client.hook.transport import post  # most hooks never open a socket themselves

    try:
        answer = _confirmed(login, *post(login, path, body, time.monotonic() + wait_seconds))
    except (OSError, ValueError) as error:
        message = _away(login, getattr(error, "strerror", None) or type(error).__name__)
        spool.note_trouble(message, silent=isinstance(error, TimeoutError))
        raise UnavailableError(message) from error
    except CtxboxError as error:
        spool.note_trouble(str(error))
        raise
    spool.clear_trouble()
    remember_secret_patterns(login.url, answer.get("secret_patterns"))
    return answer


def _confirmed(login: Login, status: int, body: bytes) -> dict[str, object]:
    if status in (401, 403):
        raise DeniedError(f"{login.url} refused your token, so this session is not recorded; run `ctxbox login`")
    if status == 429:
        raise BusyError(f"you are over the request rate of {login.url}; events are kept on this machine and sent later")
    if status not in (200, 426):
        raise UnavailableError(_away(login, f"HTTP {status}"))
    answer: dict[str, object] = json.loads(body) if body.startswith(b"{") else {}
    if status == 426 and "error" in answer:
        raise VersionError(f"{answer['error']}. {_KEPT_UNTIL_UPGRADE}")
    if not isinstance(answer.get("reply"), str):  # a sign-in page or a proxy, perhaps
        raise UnavailableError(_away(login, "the answer was not from ctxbox"))
    if refusal := refusal_of_server(answer):
        raise VersionError(f"{refusal}. {_KEPT_UNTIL_UPGRADE}")
    return answer


def _away(login: Login, cause: str) -> str:
    return f"{login.url} is unavailable ({cause}); events are kept on this machine and sent when it is back"


if __name__ == "__main__" and (_login := load_login()):
    _drain(_login, Spool(_login))
