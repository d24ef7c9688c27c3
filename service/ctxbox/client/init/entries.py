"""From a config file's text to its text with, or without, our entries. Raises ValueError if it is malformed."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import tomlkit

from ctxbox.agents.contract import ConfigFile, Item, Member
from ctxbox.base.json_text import JsonText, Path


def with_entries(config: ConfigFile, text: str) -> str:
    if config.path.endswith(".toml"):
        return _edit_toml(config, text, adding=True)
    document = _json(config, without_entries(replace(config, entries=()), text))
    for key, value in config.required.items():
        if isinstance(document.value, dict) and key not in document.value:
            document.add((), key, value)
    for entry in config.entries:
        present = _lookup(document.value, entry)
        if present is None:
            _create(document, entry.path, entry.value if isinstance(entry, Member) else [entry.value])
        elif isinstance(entry, Item):
            _update_item(document, entry, present)
        elif entry.is_ours(present):
            for key, value in outdated(entry, present).items():
                if key in present:
                    document.replace((*entry.path, key), value)
                else:
                    document.add(entry.path, key, value)
    return document.text


def without_entries(config: ConfigFile, text: str) -> str:
    """Objects and lists that held nothing else go too, and so does the whole text if nothing else is left."""
    if config.path.endswith(".toml"):
        return _edit_toml(config, text, adding=False)
    document = _json(config, text)
    untouched = document.text
    for entry in (*config.entries, *config.retired):
        present = _lookup(document.value, entry)
        if isinstance(entry, Member):
            places: list[Path] = [entry.path] if entry.is_ours(present) else []
        else:
            places = _our_items(entry, present or [])
        for place in reversed(places):
            document.remove(place)
        parent = entry.path[:-1] if isinstance(entry, Member) else entry.path
        while places and parent and not _at(document.value, parent) and not document.has_comment(parent):
            document.remove(parent)
            parent = parent[:-1]
    if document.text == untouched:
        return text
    is_bare = "".join(document.text.split()) in ("{}", json.dumps(config.required, separators=(",", ":")))
    return "" if is_bare else document.text


def present_entries(config: ConfigFile, text: str) -> list[tuple[Member | Item, Any]]:
    """Our entries that the text has in some form, whoever wrote them, each with what stands at its path."""
    value = tomllib.loads(text) if config.path.endswith(".toml") else _json(config, text).value
    found = []
    for entry in config.entries:
        present = _lookup(value, entry)
        if present is not None and (isinstance(entry, Member) or _our_items(entry, present)):
            found.append((entry, present))
    return found


def outdated(entry: Member, present: Mapping[str, object]) -> dict[str, object]:
    """What the user has tuned stays; only a missing key or the way to start the program is ours to set."""
    return {
        key: value
        for key, value in entry.value.items()
        if key not in present or (key == "command" and present[key] != value)
    }


def _json(config: ConfigFile, text: str) -> JsonText:
    return JsonText(text if text.strip() else "{}\n", trailing_commas=config.trailing_commas)


def _lookup(value: Any, entry: Member | Item) -> Any:
    for depth, key in enumerate(entry.path):
        if not isinstance(value, dict):
            raise ValueError(f"{'.'.join(entry.path[:depth]) or 'the top level'} should be an object")
        if key not in value:
            return None
        value = value[key]
    if not isinstance(value, list if isinstance(entry, Item) else dict):
        raise ValueError(f"{'.'.join(entry.path)} should be {'a list' if isinstance(entry, Item) else 'an object'}")
    return value


def _at(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key]
    return value


def _create(document: JsonText, path: tuple[str, ...], value: object) -> None:
    depth = next(depth for depth, key in enumerate(path) if key not in _at(document.value, path[:depth]))
    for key in reversed(path[depth + 1 :]):
        value = {key: value}
    document.add(path[:depth], path[depth], value)


def _our_items(entry: Item, items: list[Any]) -> list[Path]:
    places: list[Path] = []
    for index, item in enumerate(items):
        inner = item.get(entry.inner) if isinstance(item, dict) else None
        ours = [place for place, each in enumerate(inner) if entry.is_ours(each)] if isinstance(inner, list) else []
        if entry.is_ours(item) or (ours and len(ours) == len(inner or ())):
            places.append((*entry.path, index))
        else:
            places += [(*entry.path, index, entry.inner, place) for place in ours]
    return places


def _update_item(document: JsonText, entry: Item, items: list[Any]) -> None:
    places = _our_items(entry, items)
    # The first keeps its place, because Codex remembers trust by position.
    kept = next((place for place in places if len(place) == len(entry.path) + 1), None)
    if kept and _at(document.value, kept) != entry.value:
        document.replace(kept, entry.value)
    for place in reversed(places):
        if place != kept:
            document.remove(place)
    if kept is None:
        document.add(entry.path, None, entry.value)


def _edit_toml(config: ConfigFile, text: str, *, adding: bool) -> str:
    has_crlf = 0 < text.count("\r\n") == text.count("\n")
    text = text.replace("\r\n", "\n") if has_crlf else text
    for entry in config.entries:
        if not isinstance(entry, Member):
            raise TypeError("only members can be written to TOML")
        present = _lookup(tomllib.loads(text), entry)
        if present is None and adding:
            text = _add_table(text, entry)
        elif entry.is_ours(present):
            document = tomlkit.parse(text)
            if adding:
                _at(document, entry.path).update(_on_single_lines(outdated(entry, present)))
            text = tomlkit.dumps(document) if adding else _remove_table(document, entry)
    tomllib.loads(text)
    return text.replace("\n", "\r\n") if has_crlf else text


def _add_table(text: str, entry: Member) -> str:
    table = f"[{'.'.join(entry.path)}]\n{tomlkit.dumps(_on_single_lines(entry.value))}"
    appended = f"{text}\n{table}" if text else table
    try:
        tomllib.loads(appended)
    except tomllib.TOMLDecodeError:  # the parent is an inline table, which no later header may extend
        document = tomlkit.parse(text)
        _at(document, entry.path[:-1]).update(_on_single_lines({entry.path[-1]: entry.value}))
        return tomlkit.dumps(document)
    return appended


def _on_single_lines(members: Mapping[str, object]) -> dict[str, object]:
    """The members with each table among them made inline, so that none needs a header of its own."""
    result = dict(members)
    for key, value in members.items():
        if isinstance(value, Mapping):
            result[key] = table = tomlkit.inline_table()
            table.update(_on_single_lines(value))
    return result


def _remove_table(document: tomlkit.TOMLDocument, entry: Member) -> str:
    """Key by key and then the header, since tomlkit counts the comments above the next table as part of this one."""
    header = re.compile(rf"(?:\A|\n)\[{re.escape('.'.join(entry.path))}\]\n")
    if not header.search(tomlkit.dumps(document)):
        del _at(document, entry.path[:-1])[entry.path[-1]]
        return tomlkit.dumps(document)
    table = _at(document, entry.path)
    for key in list(table):
        del table[key]
    before, *after = header.split(tomlkit.dumps(document), maxsplit=1)
    rest = "".join(after)
    return before + ("\n" if rest and before and not before.endswith("\n") else "") + rest
