"""What every part of the benchmark works with: the server, the projects, and one way to time two things in turn."""

import os
import statistics
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.rig import seconds_of, settle
from tests.support.developer import Developer
from tests.support.projects import commit_all, git, write
from tests.support.server import Server, text_of

# By its real path: a version manager's shim or a virtual environment would flatter us.
PYTHON = "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else os.path.realpath(sys.executable)
NOTES = "notes.txt"  # both projects have this file
NOTES_TEXT = "".join(f"Order {number} was shipped from depot {number % 7}.\n" for number in range(500))
WAYS = ("bridge, mounted", "bridge, mirrored", "HTTP")


@dataclass(frozen=True)
class Row:
    case: str
    seconds: float
    baseline: str
    baseline_seconds: float
    per_day: float
    target: float | None = None  # without one, the gap is counted from the baseline

    @property
    def daily_gap(self):
        allowed = self.baseline_seconds * (self.target or 1)
        return max(self.seconds - allowed, 0) * self.per_day

    def cells(self):
        ratio = self.seconds / self.baseline_seconds
        target = f"{self.target}x" if self.target else ""
        if self.target and ratio > self.target:
            target += ": missed"
        ours, theirs = (f"{seconds * 1000:,.1f}" for seconds in (self.seconds, self.baseline_seconds))
        return [self.case, ours, self.baseline, theirs, f"{ratio:.2f}x", target]


@dataclass
class Desk:
    server: Server
    large_origin: Path
    scratch: Path
    rounds: int
    patience: float

    @cached_property
    def small(self):
        modules = {f"src/module{number}.py": f"NUMBER = {number}\n" * 100 for number in range(50)}
        return commit_all(write(self.server.root / "small", modules | {NOTES: NOTES_TEXT}))

    @cached_property
    def large(self):
        folder = self.server.root / "large"
        git(self.server.root, "clone", "--quiet", self.large_origin, folder)
        write(folder, {NOTES: NOTES_TEXT})
        time.sleep(1.1)  # or git would distrust its index, and read every file
        git(folder, "add", "--force", NOTES)
        git(folder, "status")
        return folder

    @cached_property
    def mounting_user(self):
        return self.server.user()

    @cached_property
    def mirroring_user(self):
        """Has no roots. The parts share this user, so that the large project is uploaded once."""
        return self.server.user(roots=[])

    def connect(self, way, project):
        if way == "HTTP":
            return self.mounting_user.http(project)
        user = self.mirroring_user if way.endswith("mirrored") else self.mounting_user
        return user.bridge(project)

    def developer(self, user=None):
        """A laptop of its own, with an empty project."""
        user = user or self.server.user()
        return Developer(self.server.root / uuid.uuid4().hex, user.url, user.token)

    async def paced(self, action):
        await settle(self.patience)
        return await seconds_of(action)

    async def medians(self, *actions, warm_ups=1, rounds=None):
        """Times the actions in turn, so that a drift in the machine's speed touches them all."""
        for action in actions * warm_ups:
            await action()
        times = [[await self.paced(action) for action in actions] for _ in range(rounds or self.rounds)]
        return [statistics.median(samples) for samples in zip(*times, strict=True)]


def tool(client, name, expected, **arguments):
    """An action that calls a tool, and checks that the reply holds what is expected."""

    async def call():
        result = await client.call_tool(name, arguments)
        assert not result.is_error and expected in text_of(result), text_of(result)
        return text_of(result)

    return call


def script(client, code, expected, language="shell"):
    return tool(client, "ctx_execute", expected, language=language, code=code, timeout=300_000)


def program(*words, **options):
    """An action that runs a program on this machine."""

    async def run():
        return subprocess.run(words, capture_output=True, check=True, text=True, **options).stdout

    return run


BARE_PYTHON = program(PYTHON, "-c", "print(1)")
