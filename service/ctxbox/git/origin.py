"""What a checkout's `.git` says about it, read without running git.

An archive can bring a `.git` with anything in it. So an origin counts only if the file system's own clock shows
that git reached it from this machine.
"""

import os
import sys

from ctxbox.git.config import setting
from ctxbox.git.folders import first_line, git_folder, read_git_file, shared_folder_if_own

_MAX_LINE_BYTES = 4096
_CLOCK_SLACK_SECONDS = 2  # a log's time is in whole seconds, and is taken just before the write
_TICK_SECONDS = 0.1  # a file system's clock is coarser than git's
_CLONED = "clone: from "


class Origin:
    """The repository behind a checkout. A folder without git is one with no mark and no origin."""

    def __init__(self, root: str) -> None:
        root = os.path.realpath(root)
        self._git = _shared_git_folder(root)
        is_beside_files = os.path.basename(self._git) == ".git"
        self.path = os.path.dirname(self._git) if is_beside_files else self._git or root
        self.mark = _mark(self._git) if self._git else ""
        url = setting(self._git, "remote.origin.url") if self._git else ""
        self.origin = address_of(url, self.path)

    def cloned_at(self) -> float | None:
        """When git on this machine cloned it from its origin, if that can be shown."""
        for log in ("refs/remotes/origin/HEAD", "HEAD"):  # a clone of one branch may lack the first
            message, written_at = self._last_entry(log)
            url = message.removeprefix(_CLONED)
            if message.startswith(_CLONED) and address_of(url, self.path) == self.origin:
                return written_at
        return None

    def has_reached_origin(self) -> bool:
        """Whether git on this machine can be shown to have cloned it, or fetched or pushed its branch."""
        if not self.origin:
            return False
        message, _ = self._last_entry(f"refs/remotes/origin/{branch_of(self._git)}")
        return message.startswith(("fetch", "pull", "update by push")) or self.cloned_at() is not None

    def _last_entry(self, log: str) -> tuple[str, float]:
        """A reflog's last message and its time. The message is empty unless it was written here when it says.

        Unpacking or copying a file cannot choose its change time.
        """
        path = os.path.join(self._git, "logs", log)
        try:
            status = os.lstat(path)
            entry = read_git_file(path, max(status.st_size - _MAX_LINE_BYTES, 0)).splitlines()[-1]
            author, _, message = entry.partition("\t")
            delay = status.st_ctime - int(author.split()[-2])
        except (OSError, ValueError, IndexError, OverflowError):
            return "", 0
        # On Windows, `st_ctime` is the time of creation.
        is_as_written = status.st_mtime_ns == status.st_ctime_ns or sys.platform == "win32"
        is_its_own = os.path.realpath(path).startswith(os.path.join(self._git, ""))  # a link could lead to another's
        is_genuine = is_as_written and is_its_own and -_TICK_SECONDS < delay < _CLOCK_SLACK_SECONDS
        return message if is_genuine else "", status.st_ctime


def address_of(url: str, folder: str) -> str:
    """One spelling for a remote, whatever its protocol and login. A relative path starts in `folder`."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        host, colon, path = url.partition(":")
        is_ssh = colon and len(host) > 1 and "/" not in host  # one letter is a drive
        scheme, rest = ("ssh", f"{host}/{path.lstrip('/')}") if is_ssh else ("file", url)
    if scheme == "file":
        return rest and os.path.realpath(os.path.join(folder, rest)).removesuffix(os.sep + ".git")
    authority, _, path = rest.partition("?")[0].partition("/")
    return f"{authority.rpartition('@')[2].lower()}/{path.rstrip('/').removesuffix('.git')}"


def branch_of(git: str) -> str:
    head = first_line(os.path.join(git, "HEAD"))
    name = head.removeprefix("ref: refs/heads/")
    return "" if name in (head, ".invalid") else name  # the reftable format keeps the real one elsewhere


def _shared_git_folder(root: str) -> str:
    """The git folder that all of the checkout's worktrees use; nothing, if that is someone else's."""
    git = os.path.realpath(git_folder(root))
    if git.startswith(os.path.join(root, "")) and not first_line(os.path.join(git, "commondir")):
        return git
    return shared_folder_if_own(root, git)


def _mark(git: str) -> str:
    """The nanosecond at which git made the repository: a move keeps it, and an outsider cannot guess it."""
    for name in ("description", "objects/info"):
        try:
            made_ns = os.lstat(os.path.join(git, name)).st_mtime_ns
        except OSError:
            continue
        return str(made_ns) if made_ns % 10**9 else ""  # whole seconds could be guessed, or be shared
    return ""
