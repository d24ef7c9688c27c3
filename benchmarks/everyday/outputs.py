"""Storing much text: a script's long output, and a large checkout's files."""

import subprocess
from collections import Counter
from pathlib import PurePosixPath

from benchmarks.everyday.desk import Row, program, script, tool
from tests.support.projects import git, write

INDEXED_BYTES = 60_000_000  # just under what one call may index


async def long_output(desk):
    """The text is the large project's own files, as one patch. The baseline only prints it."""
    empty_tree = git(desk.large_origin, "hash-object", "-t", "tree", "/dev/null").strip()
    command = f"git diff {empty_tree} HEAD | head -c 5000000"
    patch = subprocess.check_output(command, shell=True, cwd=desk.large_origin)
    folder = write(desk.server.root / "texts", {"patch": patch})
    async with desk.server.user().http(folder) as client:
        for name, size, per_day in (("200 KB", 200_000, 20), ("5 MB", 5_000_000, 1)):
            code = f"head -c {size} patch"
            on_host = program("sh", "-c", code, cwd=folder, errors="replace")
            ours, theirs = await desk.medians(script(client, code, "out_"), on_host, rounds=3)
            yield Row(f"A script that prints {name}", ours, "The same on the host", theirs, per_day)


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
