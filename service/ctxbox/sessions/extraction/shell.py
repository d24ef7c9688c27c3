"""Events in a finished shell command."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from ctxbox.base.text import shorten
from ctxbox.sessions.events import Category, Event, State
from ctxbox.sessions.extraction import failures
from ctxbox.sessions.extraction.commands import Command, parse
from ctxbox.sessions.observations import Change
from ctxbox.shell import Program

REPEAT_COUNT = 3

_GIT = re.compile(
    r"git (?:commit|checkout|switch|merge|rebase|push|pull|reset|restore|revert|cherry-pick|clone|init|tag \S"
    r"|stash(?! list| show)|worktree (?:add|remove)|branch -[dDmM]|submodule add)(?!-)|gh pr (?:create|merge|close)"
)
COMMITTED = re.compile(r"^\[[^\]\n]{1,200} (?P<hash>[0-9a-f]{7,40})\] (?P<subject>.*)", re.MULTILINE)
_SWITCHED = re.compile(r"^(?:Switched to (?:a new )?branch|Already on) '([^'\n]{1,200})'", re.MULTILINE)
_ENVIRONMENT = re.compile(
    r"(?:pip3?|uv(?: pip)?|poetry|npm|pnpm|yarn|bun|cargo|go|gem|bundle|brew|apt(?:-get)?|conda|composer) "
    r"(?:install|add|i|ci|get|sync|uninstall|remove)\b|(?:uv )?venv |(?:source|\.) \S{1,200}activate|conda activate"
    r"|(?:nvm|pyenv|asdf|rustup) (?:use|local|global|install|default)|export \w|docker[ -]compose (?:up|down)"
)
_PLAIN_PATH = re.compile(r"(?![/~-]|\.git/)[^$*?`{}\n]{1,300}")


def from_command(line: str, output: str, failed: bool | None, recent: Sequence[Event]) -> list[Event]:
    command = parse(line)
    if not command.programs and not failed:
        return []
    if failed and command.only_looks and failures.says_nothing(output):
        return []  # grep, diff and test answer "no" with exit code 1
    failed = failures.has_failed(command, output, failed)
    key = command.key
    name = shorten(" ".join(line.split()) if len(line) <= 80 else "; ".join(key.split("\n")[1:]), 100)
    if failed:
        return failure(name, key, f"{line}\n{output}", failures.headline(output), recent, minor=command.only_looks)
    events = [Event(Category.ENVIRONMENT, line, key, State.RAN), *resolution(name, key, recent)]
    if not command.only_looks and _runs_since_last_change(key, recent) + 1 >= REPEAT_COUNT:
        events.append(Event(Category.REPEAT, f"{name} was run again and again with no file changed", key))
    committed, switched = COMMITTED.search(output), _SWITCHED.search(output)
    for program in command.programs:
        events += _effects(program, command, committed[0] if committed else "", switched[1] if switched else "")
    return events


def changed_paths(command: Command) -> list[str]:
    """The files that a command writes, moves or removes, as far as its words tell."""
    paths = [path for program in command.programs for path, _ in _changes(program)]
    return [posixpath.join(command.folder, path) for path in paths if _PLAIN_PATH.fullmatch(path)]


def failure(name: str, key: str, detail: str, headline: str, recent: Sequence[Event], *, minor: bool) -> list[Event]:
    """The first line of an error's text is its summary."""
    events = [Event(Category.ERROR, f"{name} failed: {headline}\n{detail}", key, State.MINOR if minor else "")]
    if (count := len(_open_failures(key, recent)) + 1) >= REPEAT_COUNT:
        events.append(Event(Category.REPEAT, f"{name} failed {count} times in a row", key, events[0].state))
    return events


def resolution(name: str, key: str, recent: Sequence[Event]) -> list[Event]:
    positions = _open_failures(key, recent)
    if not positions:
        return []
    changed = dict.fromkeys(event.text for event in recent[positions[-1] :] if _is_change(event))
    how = f" after changes to {', '.join(changed)}" if changed else ""
    return [Event(Category.RESOLUTION, f"{name} succeeded{how}", key)]


def _open_failures(key: str, recent: Sequence[Event]) -> list[int]:
    """Positions of this key's errors since it last succeeded, newest first."""
    positions = []
    for position, event in reversed(list(enumerate(recent))):
        if event.key == key and event.category == Category.ERROR:
            positions.append(position)
        elif event.key == key and event.category != Category.REPEAT:
            break
    return positions


def _runs_since_last_change(key: str, recent: Sequence[Event]) -> int:
    runs = 0
    for event in reversed(recent):
        if _is_change(event) or event.category == Category.PROMPT:
            break
        runs += event.key == key and event.state == State.RAN
    return runs


def _is_change(event: Event) -> bool:
    return event.category == Category.FILE and event.state != State.READ


def _effects(program: Program, command: Command, commit: str, switched_to: str) -> Iterator[Event]:
    """`commit` and `switched_to` are what the output says, if anything."""
    words, line = program.words, " ".join(program.words)
    if _GIT.match(line):
        yield Event(Category.GIT, f"commit {commit}" if commit and words[1] == "commit" else line)
        if words[1] in ("checkout", "switch") and (branch := switched_to or _new_branch(words)):
            yield Event(Category.GIT, branch, state=State.BRANCH)
    elif _ENVIRONMENT.match(line):
        yield Event(Category.ENVIRONMENT, line, line.partition("=")[0] if words[0] == "export" else line)
    if not command.folder:  # after `cd`, a relative path no longer names a file of the checkout
        for path, change in _changes(program):
            if _PLAIN_PATH.fullmatch(path):
                yield Event(Category.FILE, path.removeprefix("./"), path.removeprefix("./"), change)


def _new_branch(words: tuple[str, ...]) -> str:
    return words[3] if len(words) > 3 and words[2] in ("-b", "-B", "-c", "-C") else ""


def _changes(program: Program) -> list[tuple[str, Change]]:
    name, *arguments = program.words[1:] if program.words[:2] in (("git", "rm"), ("git", "mv")) else program.words
    paths = [argument for argument in arguments if not argument.startswith("-")]
    if name == "rm" and "--cached" not in arguments:
        return [(path, Change.DELETED) for path in paths]
    if name == "mv" and len(paths) == 2:
        return [(paths[0], Change.DELETED), (paths[1], Change.CREATED)]
    if name == "sed" and any(argument.startswith("-i") for argument in arguments):
        return [(path, Change.EDITED) for path in paths[1:][-1:]]
    return [(path, Change.EDITED) for path in program.writes if name in ("cat", "echo", "printf")]
