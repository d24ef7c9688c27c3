"""Calls in a large mirror, beside the same in a mirror of one file."""

import uuid

from benchmarks.everyday.desk import NOTES, NOTES_TEXT, Row, program, script
from tests.support.projects import commit_all, git, write

HUGE_FILES = 100_000


async def large(desk):
    async with desk.server.user(roots=[]).bridge(desk.large) as client:
        first = await desk.paced(script(client, f"head -1 {NOTES}", "Order 0"))
    packing = await desk.paced(program("sh", "-c", "tar c . | gzip -1 | wc -c", cwd=desk.large))
    yield Row("A large mirror's first call, over loopback", first, "`tar \\| gzip -1`", packing, 0.2, 2)
    async for row in _later_calls(desk, desk.large):
        yield row


async def huge(desk):
    files = {f"{number // 400}/{number // 20}/{number}.txt": "text\n" for number in range(HUGE_FILES)}
    async for row in _later_calls(desk, commit_all(write(desk.server.root / "huge", files | {NOTES: NOTES_TEXT}))):
        yield row


async def _later_calls(desk, project):
    tiny = commit_all(write(desk.server.root / uuid.uuid4().hex, {NOTES: NOTES_TEXT}))
    count = git(project, "ls-files").count("\n")
    user = desk.mirroring_user
    async with user.bridge(project) as big, user.bridge(tiny) as small:
        await script(big, "git log -1", "commit")()  # so that no history is still travelling in the background
        unchanged = [script(client, f"head -1 {NOTES}", "Order 0") for client in (big, small)]
        ours, theirs = await desk.medians(*unchanged, warm_ups=2)
        yield Row(f"A call in an unchanged mirror of {count:,} files", ours, "A mirror of one file", theirs, 60, 1.5)
        ours, theirs = await desk.medians(_after_an_edit(big, project), _after_an_edit(small, tiny))
        yield Row(f"The same just after an edit, {count:,} files", ours, "A mirror of one file", theirs, 30)


def _after_an_edit(client, project):
    async def edit_and_call():
        line = uuid.uuid4().hex
        write(project, {NOTES: f"{NOTES_TEXT}{line}\n"})
        await script(client, f"tail -1 {NOTES}", line)()

    return edit_and_call
