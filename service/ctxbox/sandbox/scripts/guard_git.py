"""Runs inside a sandbox, for images/supervisor/git: makes a git folder in which hidden blobs read as notices.

    guard_git GIT_FOLDER TOP PREFIX SCOPE OUT

TOP is the repository's working tree, and PREFIX the way down to it from the top of the workspace's checkout. SCOPE is
`all`, `head` for a command that reads only HEAD and the index, or `clone` for the template of a clone. OUT is made
last, and is an empty file if git can use GIT_FOLDER itself.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import signal
import sys
import unicodedata
from collections.abc import Collection

from ctxbox.base.small_files import read_bytes
from ctxbox.git.notices import replace_with_notices
from ctxbox.git.program import Git, GitError
from ctxbox.git.survey import (
    Survey,
    Surveyor,
    blobs_to_withhold,
    ids_in_file,
    is_content_of,
    staged_edits,
    tips_of,
)

_GIT = "/usr/bin/git"
_JOB = "/tmp/.ctxbox"
_RULES = f"{_JOB}/git-rules"  # lists of gitignore patterns; a mirror has none, since its blobs never left the laptop
_SURVEYS = f"{_JOB}/git-surveys"  # from earlier calls, and from this one
_NEW_SURVEYS = f"{_SURVEYS}.new"  # at each SIGCHLD, the supervisor hands this to the server and removes it
_MAX_FILE_BYTES = 2**26
_COPIED = ("HEAD", "packed-refs", "refs", "reftable")


class _Rules:
    """The server's lists of hidden paths, matched by git itself."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.text = read_bytes(_RULES, _MAX_FILE_BYTES)
        self._git = Git(_GIT, f"{_JOB}/git-matcher")
        os.makedirs(self._git.folder, exist_ok=True)
        self._git.output("init", "--quiet", "--template=")

    def hidden_among(self, paths: Collection[str]) -> set[str]:
        if not paths:
            return set()
        spellings = {path: "./" + unicodedata.normalize("NFC", self._prefix + path).lower() for path in paths}
        given = "\0".join(spellings.values())
        patterns = f"{self._git.folder}/patterns"
        command = ("--work-tree=refs/tags", "-c", f"core.excludesFile={patterns}", "check-ignore", "--no-index")
        matched: set[str] = set()
        for lines in json.loads(self.text):
            with open(patterns, "w", errors="surrogateescape") as file:
                file.write(unicodedata.normalize("NFC", "\n".join(lines)).lower())
            matched.update(self._git.answer(*command, "-z", "--stdin", given=given, good_codes=(0, 1)).split("\0"))
        return {path for path, spelling in spellings.items() if spelling in matched}


def _hidden_blobs(git: Git, common: str, top: str, prefix: str, scope: str, object_format: str) -> set[str]:
    if not os.path.exists(_RULES):
        return set(git.output("replace", "--list").split())
    rules = _Rules(prefix)
    survey = _survey(git, common, prefix, scope == "head", rules, object_format)

    def is_readable(path: str, blob: str) -> bool:
        return is_content_of(os.path.join(top, path), blob)

    return blobs_to_withhold(git, survey, staged_edits(git, object_format), rules.hidden_among, is_readable, top)


def _all_tips(git: Git) -> list[str]:
    """A host folder also has its reflogs, and the heads of its other worktrees."""
    tips = [*tips_of(git), "ORIG_HEAD", "AUTO_MERGE", *ids_in_file(f"{git.folder}/FETCH_HEAD")]
    return tips + git.output("rev-list", "--ignore-missing", "--no-walk", "--all", "--reflog").split()


def _survey(git: Git, common: str, prefix: str, is_of_head: bool, rules: _Rules, object_format: str) -> Survey:
    """Goes on from what earlier calls found under the same rules."""
    name = f"{'head' if is_of_head else 'all'} {prefix}"
    surveys = {}
    with contextlib.suppress(ValueError):  # there are none, or they were too large to keep whole
        surveys = json.loads(read_bytes(_SURVEYS, _MAX_FILE_BYTES))
    key = hashlib.sha256(rules.text + read_bytes(f"{common}/shallow", _MAX_FILE_BYTES)).hexdigest()
    earlier_key, *earlier = surveys.get(name, [""])
    start = Survey(*earlier) if earlier_key == key else Survey()

    def report(survey: Survey) -> None:
        """The server keeps it at once, so a call that times out has not surveyed in vain."""
        if survey != start and not os.access(common, os.W_OK):
            with open(_SURVEYS, "w") as file:
                json.dump(surveys | {name: [key, *survey]}, file)
            os.replace(shutil.copy(_SURVEYS, f"{_SURVEYS}.draft"), _NEW_SURVEYS)
            os.kill(1, signal.SIGCHLD)

    surveyor = Surveyor(git, rules.hidden_among, start, object_format)
    survey = surveyor.survey_of_head() if is_of_head else surveyor.survey(_all_tips(git), report)
    report(survey)
    return survey


def _shadow(real: str, folder: str) -> None:
    """Makes `folder` a git folder like `real`, to which refs and objects can be added."""
    os.makedirs(f"{folder}/objects/info")
    with open(f"{folder}/objects/info/alternates", "w", errors="surrogateescape") as file:
        file.write(f"{real}/objects\n")
    for name in set(os.listdir(real)) - {"objects", "commondir"}:
        if name not in _COPIED:
            os.symlink(f"{real}/{name}", f"{folder}/{name}")
        elif os.path.isdir(f"{real}/{name}"):
            shutil.copytree(f"{real}/{name}", f"{folder}/{name}", symlinks=True, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(f"{real}/{name}", f"{folder}/{name}")


def _make_guarded(git: Git, common: str, blobs: set[str], folder: str) -> None:
    _shadow(git.folder, folder)
    shared = folder
    if common != git.folder:
        shared = f"{folder}/common"
        _shadow(common, shared)
        with open(f"{folder}/commondir", "w") as file:
            file.write("common\n")
    replace_with_notices(Git(_GIT, folder), blobs, shared)
    for inner, _, _ in os.walk(folder):
        os.chmod(inner, 0o555)  # a commit or a tag must fail here, as it does in the real one


def _make_template(blobs: set[str], folder: str, object_format: str) -> None:
    """A clone writes `packed-refs` anew, so the refs that it starts with must be loose."""
    os.makedirs(folder)
    template = Git(_GIT, folder)
    template.output("init", "--quiet", "--bare", f"--object-format={object_format}")
    notices = replace_with_notices(template, blobs, folder)
    os.makedirs(f"{folder}/refs/replace")
    for blob, notice in zip(sorted(blobs), notices, strict=True):
        with open(f"{folder}/refs/replace/{blob}", "w") as file:
            file.write(f"{notice}\n")
    for name in ("HEAD", "config", "packed-refs"):
        os.unlink(f"{folder}/{name}")


def main(git_folder: str, top: str, prefix: str, scope: str, out: str) -> None:
    git = Git(_GIT, git_folder)
    facts = git.output("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-object-format")
    common, object_format = facts.splitlines()
    blobs = _hidden_blobs(git, common, top, prefix, scope, object_format)
    draft = f"{out}.{os.getpid()}"
    if blobs and scope == "clone":
        _make_template(blobs, draft, object_format)
    elif blobs and not os.access(common, os.W_OK):
        _make_guarded(git, common, blobs, draft)
    else:
        replace_with_notices(git, blobs, common)  # in a copy that the script has made
        open(draft, "w").close()
    os.rename(draft, out)


if __name__ == "__main__":
    with open(f"{_JOB}/git-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            if not os.path.exists(sys.argv[-1]):
                main(*sys.argv[1:])
        except (GitError, OSError) as error:
            sys.exit(f"ctxbox cannot tell which of git's objects are hidden, so git shows no file's content: {error}")
