"""The state of the work at a fold: files, commits, the latest outcome of each check, and what still runs."""

from collections.abc import Sequence

from ctxbox.base.text import size
from ctxbox.folding.archive import Entry
from ctxbox.folding.lines import short_paths

_EDITS_SHOWN = 3


def state_lines(entries: Sequence[Entry], limit_bytes: int) -> list[str]:
    """A line for each kind of state that there is. Each starts with the newest, and says how much it left out."""
    rows = {  # each with its share of the room
        "changed": (_changed(entries), 0.28),
        "read": (_only_read(entries), 0.25),
        "commits": (_commits(entries), 0.15),
        "checks": (_checks(entries), 0.18),
        "running": (_running(entries), 0.08),
        "skills": (_skills(entries), 0.06),
    }
    return [f" {name:<9} {_fitting(parts, limit_bytes * share)}" for name, (parts, share) in rows.items() if parts]


def _changed(entries: Sequence[Entry]) -> list[str]:
    edits: dict[str, list[int]] = {}
    for entry in reversed(entries):
        for path in entry.changed:
            edits.setdefault(path, []).append(entry.number)
    return [f"{short_paths(path)} ({_numbers(numbers[:_EDITS_SHOWN])})" for path, numbers in edits.items()]


def _only_read(entries: Sequence[Entry]) -> list[str]:
    changed = {path for entry in entries for path in entry.changed}
    paths = dict.fromkeys(entry.read for entry in reversed(entries) if entry.read and entry.read not in changed)
    return [short_paths(path) for path in paths]


def _commits(entries: Sequence[Entry]) -> list[str]:
    """A push may have been of another branch, so it is named by its number and not promised."""
    commits = []
    push = ""
    for entry in reversed(entries):
        if entry.pushed:
            push = f", then a push at #{entry.number}"
        if entry.commit:
            commits.append(f"{entry.commit} (#{entry.number}{push})")
    return commits


def _checks(entries: Sequence[Entry]) -> list[str]:
    """A check that ran in the background has the outcome of the call that saw it end."""
    latest: dict[str, Entry] = {}
    waiting: dict[str, str] = {}  # by task, the check
    last_change = 0
    for entry in entries:
        check = entry.check or waiting.pop(entry.ended, "")
        if check:
            latest.pop(check, None)
            latest[check] = entry
        if check and entry.started:
            waiting[entry.started] = check
        if entry.changed:
            last_change = entry.number
    checks = []
    for check, entry in reversed(latest.items()):
        verdict = entry.outcome.partition(': "')[0] or "ended"
        remark = ", before later edits" if entry.number < last_change else ""
        checks.append(f"{check}: {verdict} (#{entry.number}{remark})")
    return checks


def _running(entries: Sequence[Entry]) -> list[str]:
    tasks: dict[str, Entry] = {}
    for entry in entries:
        tasks.pop(entry.ended, None)
        if entry.started:
            tasks[entry.started] = entry
    return [f"{entry.title}, task {task} (#{entry.number}, not seen to end)" for task, entry in reversed(tasks.items())]


def _skills(entries: Sequence[Entry]) -> list[str]:
    skills = {entry.skill: entry.number for entry in entries if entry.skill}
    return [f"{short_paths(path)} (#{number}, read it again to use it)" for path, number in reversed(skills.items())]


def _numbers(numbers: Sequence[int]) -> str:
    return ", ".join(f"#{number}" for number in sorted(numbers))


def _fitting(parts: Sequence[str], limit_bytes: float) -> str:
    room = limit_bytes
    for count, part in enumerate(parts):
        room -= size(part) + 2
        if room < 0:
            return "; ".join([*parts[:count], f"{len(parts) - count} more in the list"])
    return "; ".join(parts)
