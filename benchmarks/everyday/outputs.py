"""Storing much text: a script's long output, and a large checkout's files."""

import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import PurePosixPath

from benchmarks.everyday.desk import Row, script, tool
from benchmarks.rig import running_server
from tests.support.projects import git, write
from tests.support.server import REPOSITORY, User, run_ctxbox

RELEASE = "27e9e5d"
INDEXED_BYTES = 60_000_000  # just under what one call may index


async def long_output(desk):
    """The text is the large project's own history: its commit messages, and then its source as patches."""
    for kind, options in (("log", ["--stat"]), ("patch", ["--patch", "--max-count=2000"])):
        command = ["sh", "-c", 'git log "$@" 2>/dev/null | head -c 5000000', "-", *options]
        write(desk.server.root / "texts", {kind: subprocess.check_output(command, cwd=desk.large_origin)})
    folder = desk.server.root / "texts"
    with _released_user(desk) as old_user:
        async with desk.server.user().http(folder) as new, old_user.http(folder) as old:
            for name, size, per_day, rounds in (("200 KB", 200_000, 20, None), ("5 MB", 5_000_000, 1, 1)):
                for kind in ("log", "patch"):
                    calls = [script(client, f"head -c {size} {kind}", "out_") for client in (new, old)]
                    ours, theirs = await desk.medians(*calls, rounds=rounds, warm_ups=int(not rounds))
                    yield Row(f"A script that prints {name} of a {kind}", ours, "ctxbox 0.1.0", theirs, per_day, 0.5)


@contextmanager
def _released_user(desk):
    """A user of a server that runs the last release, from git's history."""
    subprocess.run(f"git -C '{REPOSITORY}' archive {RELEASE} | tar x", shell=True, check=True, cwd=desk.scratch)
    root = desk.server.root
    env = {"PYTHONPATH": str(desk.scratch / "service"), "CTXBOX_WORKSPACE_ROOTS": str(root)}
    with running_server(env=env) as server:
        created = run_ctxbox("token", "create", "old", "--root", root, env=server.env)
        assert created.returncode == 0, created.stderr
        yield User(server.url, "old", created.stdout.strip(), desk.scratch / "home")


async def index_again(desk):
    path = _largest_folder_that_fits(desk.large)
    async with desk.server.user().bridge(desk.large) as client:
        await script(client, "print(1)", "1", "python")()
        index = tool(client, "ctx_index", "Indexed", path=path)
        first = await desk.paced(index)
        again = await desk.paced(index)
    yield Row(f"Indexing `{path}` of the large project again, unchanged", again, "The first time", first, 2, 0.1)


def _largest_folder_that_fits(project):
    sizes = Counter()
    for entry in git(project, "ls-tree", "-r", "--long", "-z", "HEAD").split("\0")[:-1]:
        about, _, path = entry.partition("\t")
        size = about.split()[-1]
        for folder in PurePosixPath(path).parents if size.isdigit() else ():
            sizes[str(folder)] += int(size)
    return next(folder for folder, size in sizes.most_common() if size < INDEXED_BYTES)
