"""Plans the edits to config files, and applies them."""

import codecs
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ctxbox.agents.contract import OwnFile, RulesFile, WiredFile
from ctxbox.base.errors import InvalidInputError
from ctxbox.base.home import home, write_private
from ctxbox.client.init.entries import with_entries, without_entries
from ctxbox.client.init.rules import with_rules, without_rules

_BOM = codecs.BOM_UTF8


@dataclass(frozen=True)
class Edit:
    """None stands for no file."""

    root: Path
    name: str
    before: bytes | None
    after: bytes | None
    undo: bytes | None = None  # what to remember for `--remove`, if taking our entries out would not restore the file
    kept: tuple[str, ...] = ()  # the user's own entries under our names, to be remembered
    foreign: tuple[str, ...] = ()  # those of them that differ from what we would write


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Around the reading and parsing of a file."""
    try:
        yield
    except (OSError, ValueError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else getattr(error, "strerror", None) or error
        raise InvalidInputError(f"cannot edit {path}: {cause}. No file was changed; fix it and run again") from error


def read_config(path: Path) -> str:
    """Its text without a byte-order mark; empty if there is no such file."""
    return _text(path.read_bytes() if path.exists() else None)


def plan(root: Path, config: WiredFile, *, remove: bool) -> Edit:
    """Touches nothing, so that every file can be checked before any is written."""
    path = root / config.path
    with naming_faults(path):
        before = path.read_bytes() if path.exists() else None
        text = _text(before)
        bom = _BOM if before and before.startswith(_BOM) else b""
        bare = _without(config, text)
        if remove and bare == text:
            return Edit(root, config.path, before, before)
        if remove:
            return Edit(root, config.path, before, _restored(path, bare, bom + bare.encode() if bare else None))
        wired = _with(config, text)
        undone = _without(config, wired)
        is_lossy = before is not None and bare == text and (undone != text or not text)
        undo = _digest(undone) + (before or b"") if is_lossy else None
        return Edit(root, config.path, before, bom + wired.encode(), undo)


def apply(edit: Edit, *, is_private: bool = False) -> None:
    """With `is_private`, a new file is readable by its owner alone."""
    path = edit.root / edit.name
    try:
        _remember_kept(path, edit.kept)
        if edit.after == edit.before:
            return
        if edit.undo is not None:
            _remember(_undo_file(path), edit.undo)
        elif edit.before is None or (_undo_file(path).exists() and _is_undone(path, edit.after)):
            _undo_file(path).unlink(missing_ok=True)
        if edit.after is not None:
            _write(path.resolve(), edit.after, 0o600 if is_private else 0o666)
            return
        path.unlink()
    except OSError as error:
        raise InvalidInputError(f"cannot write {error.filename or path}: {error.strerror}") from error
    with suppress(OSError, ValueError):  # it holds other files, or is not below the root
        for folder in path.relative_to(edit.root).parents[:-1]:
            (edit.root / folder).rmdir()


def remembered_as_kept(path: Path) -> list[str]:
    """The entries that an earlier `ctxbox init` on this machine found to be the user's."""
    with suppress(OSError, ValueError):
        return list(json.loads(_kept_file(path).read_bytes()))
    return []


def _remember_kept(path: Path, names: tuple[str, ...]) -> None:
    if names:
        _remember(_kept_file(path), json.dumps(names).encode())
    elif remembered_as_kept(path):
        _kept_file(path).unlink()


def _remember(record: Path, content: bytes) -> None:
    Path(home()).mkdir(mode=0o700, parents=True, exist_ok=True)
    record.parent.mkdir(mode=0o700, exist_ok=True)
    write_private(str(record), content)


def _text(content: bytes | None) -> str:
    if content and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError("it is UTF-16; save it as UTF-8")
    return (content or b"").decode("utf-8-sig")


def _with(config: WiredFile, text: str) -> str:
    if isinstance(config, OwnFile):
        if _without(config, text):
            raise ValueError("it is not the file that `ctxbox init` writes; rename it")
        return config.text.replace("\n", "\r\n") if "\r\n" in text else config.text
    return with_rules(config, text) if isinstance(config, RulesFile) else with_entries(config, text)


def _without(config: WiredFile, text: str) -> str:
    if isinstance(config, OwnFile):
        return "" if config.mark in text else text
    return without_rules(config, text) if isinstance(config, RulesFile) else without_entries(config, text)


def _write(path: Path, content: bytes, new_mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.touch(new_mode)
        if path.exists():
            shutil.copymode(path, draft)
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _restored(path: Path, bare: str, otherwise: bytes | None) -> bytes | None:
    """The remembered original, if nothing but our entries has changed since."""
    with suppress(OSError):
        if (undo := _undo_file(path).read_bytes()).startswith(digest := _digest(bare)):
            return undo.removeprefix(digest)
    return otherwise


def _is_undone(path: Path, content: bytes | None) -> bool:
    return _undo_file(path).read_bytes()[len(_digest("")) :] == content


def _undo_file(path: Path) -> Path:
    return Path(home(), "init", _digest(ascii(str(path.resolve()))).decode())


def _kept_file(path: Path) -> Path:
    return _undo_file(path).with_suffix(".kept")


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).hexdigest().encode()
