"""Which failures there is good reason to think are still there.

An error ends when its command or a wider test run is repeated, at a commit, at the second request after it, or after
enough successful commands. After an edit it is marked as possibly mended.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ctxbox.sessions import answers
from ctxbox.sessions.events import Category, Event, State

_MAX_ERRORS = 3
_MAX_LATER_REQUESTS = 1  # "fix it" follows a failure; by the request after that, the work has moved on
# A check is run again once its cause is mended. Any other command is worked around, so no success ever closes it.
_CHECK = re.compile(
    r"test|spec\b|build|lint|check|compile|\b(?:make|tsc|mypy|vet|clippy|jest|mocha|mvn|gradlew?|tox)\b"
)
_MAX_SUCCESSES_AFTER_CHECK = 20
_MAX_SUCCESSES_AFTER_OTHER = 2
_NARROWING_OPTIONS = ("-k", "-m", "-t", "-p", "-run", "--run", "--grep", "--filter", "--test", "--tests", "-Dtest")
_SKIPS_WORK = re.compile(r" --(?:ignore|deselect|exclude|skip|collect-only|co|list|no-run|help|version)\b")
_RUNNERS = (
    *("pytest", "unittest", "jest", "vitest", "mocha", "rspec", "phpunit", "ruff check", "mypy", "eslint", "tsc"),
    *("go build", "go vet"),
)
_TEST_COMMAND = re.compile(r"\S+ test(?= |$)")  # of any tool: npm, cargo, dotnet, ./gradlew, flutter


@dataclass
class _Since:
    """What has happened since some point in the session."""

    successes: list[str] = field(default_factory=list)  # their keys
    failures: list[str] = field(default_factory=list)
    requests: int = 0
    edits: bool = False
    progress: bool = False  # anything at all


def live_errors(events: Sequence[Event]) -> dict[str, str]:
    """Each one's summary by its key, newest first.

    A failure is over once the same work is run again, a commit follows, or the session moves on.
    """
    live: dict[str, str] = {}
    since = _Since()
    for event in reversed(events):
        if event.category == Category.ERROR:
            if _is_live(event, since):
                summary = event.text[:1000].partition("\n")[0]
                live[event.key] = _doubt(event, since) + summary
            since.failures = [event.key, *since.failures[:_MAX_SUCCESSES_AFTER_CHECK]]
        elif event.state == State.RAN or event.category == Category.MCP:
            since.successes.append(event.key)
            since.progress = True
        elif event.category == Category.PROMPT:
            since.requests += not answers.is_bare(event.text)
            since.progress = True
        elif event.category == Category.FILE:
            since.edits = since.edits or event.state != State.READ
            since.progress = True
        elif event.category == Category.GIT and event.text.startswith(("commit ", "git commit")):
            break
        has_moved_on = since.requests > _MAX_LATER_REQUESTS or len(since.successes) > _MAX_SUCCESSES_AFTER_CHECK
        if has_moved_on or len(live) == _MAX_ERRORS:
            break
    return live


def _is_live(error: Event, since: _Since) -> bool:
    if error.state == State.MINOR and since.progress:
        return False
    if not _CHECK.search(error.key) and len(since.successes) > _MAX_SUCCESSES_AFTER_OTHER:
        return False
    return not _was_run_again(error.key, since.successes + since.failures)


def _doubt(error: Event, since: _Since) -> str:
    """Why a failure may be over, though nothing proves it."""
    if not since.edits:
        return ""
    if any(_kind_of(key) == _kind_of(error.key) for key in since.successes):
        return "(may be fixed: after edits, a similar command passed) "
    return "(before the latest edits) "


def _kind_of(key: str) -> list[str]:
    """The last program and its subcommand: `dotnet build` for `dotnet build App.sln -c Release`."""
    words = [word for word in key.rpartition("\n")[2].split() if not word.startswith("-")]
    return words[:1] + [word for word in words[1:2] if word.isalpha()]


def _was_run_again(key: str, later_keys: list[str]) -> bool:
    """A command's key is its folder, then one line for each program. Any other call's key is one line."""
    if key in later_keys:
        return True
    folder, *programs = key.split("\n")
    later = []
    for later_key in later_keys:
        later_folder, *later_programs = later_key.split("\n")
        # A shell keeps its folder between calls, so a command without `cd` may have run in any.
        if not folder or later_folder in (folder, ""):
            later += later_programs
    # In `format && test` it is the last program that matters, and it is often run again alone.
    return bool(programs) and any(_covers(program, programs[-1]) for program in later)


def _covers(later: str, failed: str) -> bool:
    """Whether one run includes another: `pytest tests` includes `pytest tests/test_a.py::test_sum`."""
    if later == failed:
        return True
    runner = _runner_of(failed)
    if runner is None or _SKIPS_WORK.search(later) or not f"{later} ".startswith(f"{runner} "):
        return False
    wide_paths, wide_filters = _selection(later.removeprefix(runner))
    paths, filters = _selection(failed.removeprefix(runner))
    is_within = all(any(_contains(wide, path) for wide in wide_paths) for path in paths)
    return is_within and wide_filters in ([], filters)


def _runner_of(program: str) -> str | None:
    known = next((name for name in _RUNNERS if f"{program} ".startswith(f"{name} ")), None)
    other = _TEST_COMMAND.match(program)
    return known or (other[0] if other else None)


def _selection(arguments: str) -> tuple[list[str], list[str]]:
    """The paths that a run names, where "" is all, and the words that narrow it further."""
    paths: list[str] = []
    filters: list[str] = []
    option = ""
    for word in arguments.split():
        if word.startswith("-"):
            option, _, word = word.partition("=")
        if option in _NARROWING_OPTIONS and not word.startswith("./"):
            filters += [word] if word else []
        elif word and not word[0].isdigit() and (not option or "/" in word or "." in word):
            paths.append(word.removesuffix("...").removeprefix("./").strip("/."))
    return paths or [""], filters


def _contains(wide: str, path: str) -> bool:
    return wide in ("", path) or path.startswith((f"{wide}/", f"{wide}::"))
