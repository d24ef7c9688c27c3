"""Runs git's plumbing commands. Sandboxes have this module too, so it needs only the standard library."""

import os
import subprocess
from collections.abc import Iterable, Mapping

# No transport is allowed, so nothing can be fetched, and objects are read as they are stored.
_OFFLINE = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_FLUSH": "0",  # or git writes each line on its own
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
}


class GitError(Exception):
    """Git is missing, or one of its commands failed."""


class Git:
    """Git on one git folder, whose config must be one that ctxbox wrote: a repository's own can name programs."""

    def __init__(self, program: str, git_folder: str, objects: str | None = None) -> None:
        self._program = program
        self.folder = git_folder
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self._environment = inherited | _OFFLINE | {"GIT_DIR": git_folder}
        if objects:
            self._environment["GIT_OBJECT_DIRECTORY"] = objects

    def output(self, *arguments: str, lines: Iterable[str] = ()) -> str:
        """What the command prints when it is given these lines. Bytes that are not UTF-8 survive both ways."""
        return self.answer(*arguments, given="".join(f"{line}\n" for line in lines))

    def answer(self, *arguments: str, given: str, good_codes: tuple[int, ...] = (0,)) -> str:
        """As `output`, for input that is not a list of lines."""
        options = ("--no-pager", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
        return run([self._program, *options, *arguments], self.folder, self._environment, given, good_codes)

    def describe(self, names: Iterable[str], fields: str) -> list[list[str]]:
        """Those fields, in `cat-file`'s notation, of each named object that the repository has."""
        lines = self.output("cat-file", "--buffer", f"--batch-check={fields}", lines=names).splitlines()
        return [line.split() for line in lines if not line.endswith((" missing", " ambiguous"))]


def run(
    command: list[str],
    folder: str,
    environment: Mapping[str, str],
    given: str = "",
    good_codes: tuple[int, ...] = (0,),
    seconds: float | None = None,
) -> str:
    """The command's output. Any way in which it can fail raises `GitError`."""
    content = given.encode(errors="surrogateescape")
    try:
        ended = subprocess.run(
            command, cwd=folder, env=environment, input=content, capture_output=True, timeout=seconds, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(str(error)) from error
    if ended.returncode not in good_codes:
        raise GitError(ended.stderr.decode(errors="replace").strip()[-300:])
    return ended.stdout.decode(errors="surrogateescape")
