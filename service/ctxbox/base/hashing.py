"""SHA-256 of short texts, for ids and file names."""

import sys

_BUILT_IN = "_sha2" if sys.version_info >= (3, 12) else "_sha256"


def sha256_hex(content: bytes) -> str:
    """Uses the interpreter's own implementation, since loading OpenSSL for `hashlib` takes a tenth of a hook's time."""
    try:
        module = __import__(_BUILT_IN)
    except ImportError:  # some builds leave it out
        module = __import__("hashlib")
    return str(module.sha256(content).hexdigest())
