"""Edits JSON, with or without comments, as text: whatever an edit does not concern keeps its bytes."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

Path = tuple[str | int, ...]

_BLANK = re.compile(r"(?:[ \t\r\n]++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass
class _Node:
    start: int  # of the key, for a member of an object
    value_start: int
    end: int = 0
    value: Any = None
    comma: int | None = None  # the one that follows
    children: dict[str | int, "_Node"] = field(default_factory=dict)


class JsonText:
    """Raises ValueError, naming the line, if the text is malformed."""

    def __init__(self, text: str, *, trailing_commas: bool = False) -> None:
        self._trailing_commas = trailing_commas
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._step = indented[1] if indented else "  "
        self._load(text)

    @property
    def value(self) -> Any:
        return self._root.value

    def add(self, parent: Path, key: str | None, value: object) -> None:
        """Add a last member to an object or, without a key, a last element to a list."""
        container, text = self._find(parent), self.text
        last = next(reversed(container.children.values()), None)
        close = container.end - 1
        at = len(text[:close].rstrip(" \t\r\n"))
        label = "" if key is None else json.dumps(key) + ": "
        is_spread = "\n" in text[container.value_start : close]
        if not is_spread and (last or (parent and "\n" not in text.strip())):
            added = (" " if last else "") + label + json.dumps(value, ensure_ascii=False)
        else:
            outer = self._indent_at(container.start)
            on_own_line = last is not None and "\n" in text[container.value_start : last.start]
            line = self._newline + (self._indent_at(last.start) if last and on_own_line else outer + self._step)
            added = line + label + json.dumps(value, ensure_ascii=False, indent=self._step).replace("\n", line)
            added += "" if is_spread else self._newline + outer
        if last is None:
            self._load(text[:at] + added + text[at:])
        elif last.comma is None:
            self._load(text[: last.end] + "," + text[last.end : at] + added + text[at:])
        else:
            self._load(text[:at] + added + "," + text[at:])

    def replace(self, path: Path, value: object) -> None:
        node = self._find(path)
        line = self._newline + self._indent_at(node.start)
        written = json.dumps(value, ensure_ascii=False, indent=self._step).replace("\n", line)
        self._load(self.text[: node.value_start] + written + self.text[node.end :])

    def remove(self, path: Path) -> None:
        container, node, text = self._find(path[:-1]), self._find(path), self.text
        others = [other for other in container.children.values() if other is not node]
        start = len(text[: node.start].rstrip(" \t\r\n"))
        previous_end = max((other.end for other in others if other.end <= start), default=container.value_start)
        follows_line_comment = "//" in text[previous_end:start].rpartition("\n")[2]
        before, after = text[:start], text[node.end :]
        if node.comma is not None:
            after = text[node.end : node.comma] + text[node.comma + 1 :]
        elif others and (comma := others[-1].comma) is not None:
            before = text[:comma] + text[comma + 1 : start]
        if not others and before.endswith(("{", "[")) and after.lstrip().startswith(("}", "]")):
            after = after.lstrip() if start == container.value_start + 1 else after
        elif follows_line_comment and not after.startswith(("\r", "\n")):
            before += text[start : node.start]  # it ends a comment
        self._load(before + after)

    def has_comment(self, path: Path) -> bool:
        """Whether an empty object or list holds one."""
        node = self._find(path)
        return bool(self.text[node.value_start + 1 : node.end - 1].strip())

    def _find(self, path: Path) -> _Node:
        node = self._root
        for key in path:
            node = node.children[key]
        return node

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _load(self, text: str) -> None:
        self.text = text
        start = self._skip(0)
        self._root = self._parse(start, start)
        if (end := self._skip(self._root.end)) < len(text):
            self._fail("Extra data", end)

    def _parse(self, start: int, at: int) -> _Node:
        node = _Node(start, at)
        closer = {"{": "}", "[": "]"}.get(self.text[at : at + 1])
        if closer is None:
            node.value, node.end = _DECODER.raw_decode(self.text, at)
            return node
        at = self._skip(at + 1)
        while not self.text.startswith(closer, at):
            key, value_start = self._key(at) if closer == "}" else (len(node.children), at)
            if key in node.children:
                self._fail(f"Duplicate key {key!r}", at)
            child = node.children[key] = self._parse(at, value_start)
            at = self._skip(child.end)
            if self.text.startswith(",", at):
                child.comma, at = at, self._skip(at + 1)
                if self.text.startswith(closer, at) and not self._trailing_commas:
                    self._fail("Trailing comma", child.comma)
            elif not self.text.startswith(closer, at):
                self._fail(f"Expecting ',' or '{closer}'", at)
        values = {key: child.value for key, child in node.children.items()}
        node.value, node.end = values if closer == "}" else list(values.values()), at + 1
        return node

    def _key(self, at: int) -> tuple[str | int, int]:
        if not self.text.startswith('"', at):
            self._fail("Expecting a key in double quotes", at)
        key, end = _DECODER.raw_decode(self.text, at)
        if not self.text.startswith(":", colon := self._skip(end)):
            self._fail("Expecting ':'", colon)
        return key, self._skip(colon + 1)

    def _skip(self, at: int) -> int:
        blank = _BLANK.match(self.text, at)
        return blank.end() if blank else at

    def _fail(self, problem: str, at: int) -> NoReturn:
        raise json.JSONDecodeError(problem, self.text, at)
