"""What routing needs that only this machine knows. The hook guesses generously; the server parses, and decides."""

import os
import stat

from ctxbox.protocol.project_config import CONFIG_FILE, MAX_CONFIG_BYTES

_MAX_WORDS = 60
_MAX_FILES = 200
_MAX_COMMAND_CHARS = 10_000


def named_files(command: str, path: str, folder: str, root: str) -> dict[str, int]:
    """The size of each ordinary file in the checkout that a call seems to name, by its path from the root."""
    words = [path] if path else _words(command)
    if len(words) > 2 and words[0] == "cd":
        folder = os.path.join(folder, words[1])
    sizes, inside = {}, os.path.join(os.path.realpath(root), "")
    for word in words:
        for name in _matches(word, folder) if command else [word]:
            whole = os.path.normpath(os.path.join(folder, name))
            size = _size(whole)
            if size is not None and (real := os.path.realpath(whole)).startswith(inside):
                sizes[real.removeprefix(inside).replace(os.sep, "/")] = size
            if len(sizes) > _MAX_FILES:
                return {}
    return sizes


def project_config(root: str) -> str | None:
    """The text of the project's config; None if it is there but unusable."""
    path = os.path.join(root, CONFIG_FILE)
    if not os.path.lexists(path):
        return ""
    content = _read(path, MAX_CONFIG_BYTES)
    if content is None:
        return None
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


def with_saved_output(payload: dict[str, object], limit_bytes: int) -> dict[str, object] | None:
    """The payload with all of a shell's output, which Claude Code moves to a file when long. None if out of reach."""
    result = payload.get("tool_response")
    is_shell = payload.get("tool_name") in ("Bash", "PowerShell")
    if not (is_shell and isinstance(result, dict) and "persistedOutputPath" in result):
        return payload
    content = _read(str(result["persistedOutputPath"]), limit_bytes)
    return payload | {"tool_response": result | {"stdout": content.decode(errors="replace")}} if content else None


def _words(command: str) -> list[str]:
    if len(command) > _MAX_COMMAND_CHARS or not command.isprintable():
        return []
    import shlex

    try:
        words = shlex.split(command)
    except ValueError:
        return []
    return words if len(words) <= _MAX_WORDS else []


def _matches(word: str, folder: str) -> list[str]:
    parent, name = os.path.split(word)
    if not any(mark in name for mark in "*?["):
        return [word]
    import glob

    return glob.glob(os.path.join(glob.escape(parent), name), root_dir=folder)


def _size(path: str) -> int | None:
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _read(path: str, limit_bytes: int) -> bytes | None:
    if (size := _size(path)) is None or size > limit_bytes:
        return None
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:
        return None
