"""A client's end of a mirror, and a look at the server's."""

import os
import stat
import subprocess
from dataclasses import replace
from pathlib import Path

from ctxbox.client.credentials import Login
from ctxbox.client.http.connection import Server
from ctxbox.client.sync.mirror import Mirror, SyncRequest
from ctxbox.client.sync.surroundings import surroundings_of
from ctxbox.workspace.mirror.placeholders import load_placeholders


def contents(folder, leave_out=()):
    """Everything that a mirror must reproduce."""
    found = {}
    for top, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in leave_out]
        for path in (Path(top, name) for name in folders + files if name not in leave_out):
            mode = path.lstat().st_mode
            if stat.S_ISREG(mode):
                value = (path.read_bytes(), bool(mode & stat.S_IXUSR))
            else:
                value = os.readlink(path) if stat.S_ISLNK(mode) else "folder" if stat.S_ISDIR(mode) else "withheld"
            found[str(path.relative_to(folder))] = value
    return found


def real_contents(tree, leave_out=()):
    """Of a mirror's tree, all but its placeholders and the folders that hold nothing else."""
    placeholders = load_placeholders(str(tree.parent / "placeholders"))
    traps = {f"{folder}/{name}" for folder, names in placeholders.traps.items() for name in names}
    found = {
        name: value for name, value in contents(tree, leave_out).items() if name not in {*placeholders.blanks, *traps}
    }
    unused = {folder for folder in placeholders.traps if not any(name.startswith(f"{folder}/") for name in found)}
    return {name: value for name, value in found.items() if name not in unused}


def objects_in(tree):
    """The content of every git object that a mirror holds, reachable or not."""
    command = ["git", "-c", "safe.directory=*", "--no-replace-objects", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=tree, check=True, capture_output=True).stdout


def mirrors_of(server, user):
    ((user_id,),) = server.sql("SELECT id FROM users WHERE name = %s", [user.name])
    return server.folder / "server" / "mirrors" / str(user_id)


class Laptop(Server):
    """Syncs in this process, and counts what it uploads."""

    def __init__(self, server, user, folder, **options):
        super().__init__(Login(user.url, user.token))
        self.mirrors, self.sent = mirrors_of(server, user), []
        self._folder = str(folder)
        self._mirror = Mirror(self, str(folder), **options)

    def sync(self, denied=(), **request):
        """Returns the mirror's tree."""
        self.sent.clear()
        around = surroundings_of(self._folder)
        around = replace(around, rules=[*around.rules, (self._folder, tuple(denied))])
        self.synced = self._mirror.sync(SyncRequest(**{"around": around, "quota_bytes": 2**30} | request))
        return self.mirrors / self.synced.mirror_id / "tree"

    def request(self, method, path, body, *arguments, **options):
        if body is not None:
            body = body if isinstance(body, bytes) else b"".join(body)
            self.sent.append(len(body))
        return super().request(method, path, body, *arguments, **options)
