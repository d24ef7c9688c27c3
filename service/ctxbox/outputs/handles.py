"""The names under which texts are stored, such as `out_0123456789abcdef`."""

import hashlib
import re
import secrets

from ctxbox.base.documents import Owner

_HANDLE = re.compile(r"out_[0-9a-f]{16}")


def is_handle(text: str) -> bool:
    return bool(_HANDLE.fullmatch(text))


def new_handle() -> str:
    return f"out_{secrets.token_hex(8)}"


def handle_for(owner: Owner, session_id: int | None, key: str | None) -> str:
    """The same handle each time for a text that has a key, and a new one for any other."""
    if key is None:
        return new_handle()
    name = ascii((owner.user_id, owner.project, session_id, key))
    return f"out_{hashlib.sha256(name.encode()).hexdigest()[:16]}"
