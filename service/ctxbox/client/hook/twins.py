"""Where both the user and the project are wired, an agent runs two hooks for each event. Only the first acts.

Neither can simply leave events to the other, since the agent may not trust the other or may not have loaded it.
So each leaves a claim that is named after the event, and that says which of the two it is.
"""

import os
import time
from contextlib import suppress

from ctxbox.base.hashing import sha256_hex
from ctxbox.base.home import home, write_private
from ctxbox.base.small_files import read_bytes

_CLAIM_KEPT_SECONDS = 120  # longer than any hook may run


def is_first(program: str, event: bytes, *, is_global: bool) -> bool:
    """False if the other wiring's copy of this program has taken the event. Of an event that repeats, each counts."""
    claim = os.path.join(_folder(), f"{program}.{sha256_hex(event)[:24]}")
    draft = f"{claim}.{os.urandom(4).hex()}"
    wiring = b"user" if is_global else b"project"
    try:
        for folder in (home(), _folder()):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        write_private(draft, wiring)
        os.link(draft, claim)  # in one step, so that no reader finds it empty
    except FileExistsError:
        if read_bytes(claim) not in (wiring, b""):
            _remove(claim)
            return False
    except OSError:
        pass  # an event is better recorded twice than not at all
    finally:
        _remove(draft)
    return True


def remove_old_claims() -> None:
    """A claim stays behind wherever only one of the two is wired."""
    oldest = time.time() - _CLAIM_KEPT_SECONDS
    with suppress(OSError), os.scandir(_folder()) as claims:
        for claim in claims:
            if claim.stat().st_mtime < oldest:
                _remove(claim.path)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


def _folder() -> str:
    return os.path.join(home(), "claims")
