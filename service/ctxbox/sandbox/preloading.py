"""Which slow libraries a waiting Python sandbox imports ahead, for a user whose scripts keep importing them."""

import re

LIBRARIES = ("duckdb", "numpy", "pandas")
POOL_WEIGHT = 6  # such a spare holds the memory of so many plain ones

_IMPORT = re.compile(rb"(?:^|;)[ \t]*(?:import|from)[ \t]+([\w \t,.]+)", re.MULTILINE)
_SEARCHED_BYTES = 8192


def libraries_of(language: str, script: bytes) -> tuple[str, ...]:
    """Finds the slow libraries that a script imports near its top. A mistake costs only time."""
    if language != "python":
        return ()
    imports = b" ".join(_IMPORT.findall(script, 0, _SEARCHED_BYTES)).decode()
    words = re.findall(r"\w+", imports)
    return tuple(library for library in LIBRARIES if library in words)
