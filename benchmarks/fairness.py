"""What a bystander notices while another user takes all that they can, and how large the server grows.

The bystander sends a hook event, makes a warm call and has a compaction, in turn and with pauses. Every few seconds
they also print 200 KB and read it back by its handle, and index a small file. Times are medians against the same
bystander's on the idle server. The hog runs in a process of its own, on the same cores. Memory is the peak of the
server and its worker processes together.
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import statistics
import sys
import time
from collections import Counter, defaultdict

import psutil

from benchmarks.rig import print_table, running_server
from tests.support.hogs import HANDLE, first_upload, log_printer, send_hook, stalled_upload, sync_new_mirror, web_client
from tests.support.projects import commit_all, write
from tests.support.server import text_of

NINE_MB = 9_000_000
PATIENT = 600_000
HOOK_PATIENCE_SECONDS = 5
PAUSE_SECONDS = 0.5
ROUNDS_PER_BULK = 8


async def calls_on_a_handle(users, project):
    async with users[0].http(project) as client:
        printed = await client.call_tool("ctx_execute", {"language": "shell", "code": log_printer(NINE_MB)})
        call = {"path": HANDLE.search(text_of(printed))[0], "language": "shell", "code": "echo 1", "timeout": 45_000}
        await asyncio.gather(*(client.call_tool("ctx_execute_file", call) for _ in range(120)))


async def stalled_uploads(users, project):
    async with contextlib.AsyncExitStack() as stack:
        uploads = [await stack.enter_async_context(stalled_upload(users[0], 16 * 2**20)) for _ in range(40)]
        done, _ = await asyncio.wait([upload.reply for upload in uploads], return_when=asyncio.FIRST_COMPLETED)
        assert done.pop().result()[0] == 408


async def large_index(users, project):
    for _ in range(2):
        reply = await users[0].call("ctx_index", project, path="large.log")
        assert not reply.is_error, text_of(reply)


async def first_syncs(users, project):
    upload = first_upload(10_000)
    async with contextlib.AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(web_client(user)) for user in users]
        await asyncio.gather(*(sync_new_mirror(web, upload) for web in clients))


async def large_batch(users, project):
    commands = [{"label": str(number), "command": log_printer(NINE_MB)} for number in range(20)]
    reply = await users[0].call("ctx_batch_execute", project, commands=commands, timeout=PATIENT)
    assert len(set(HANDLE.findall(text_of(reply)))) == 20, text_of(reply)


async def hook_senders(users, project):
    until = time.monotonic() + 20

    async def send(session):
        async with web_client(users[0]) as web:
            while time.monotonic() < until:
                await send_hook(web, "PostToolUse", session)

    await asyncio.gather(*(send(f"session-{number}") for number in range(24)))


HOGS = {
    "handle": ("120 calls on a 9 MB handle", calls_on_a_handle),
    "stall": ("40 uploads of 16 MiB that stall", stalled_uploads),
    "syncs": ("Eight first syncs of 10,000 files", first_syncs),
    "hooks": ("24 senders of hooks", hook_senders),
    "index": ("Indexing 31 MB, twice", large_index),
    "batch": ("A batch of 20 commands that print 9 MB each", large_batch),
}


def run_hog(name, users, project, begun):
    begun.set()
    asyncio.run(HOGS[name][1](users, project))


class Bystander:
    def __init__(self, client, web):
        self.client = client
        self.web = web

    async def work(self, goes_on):
        """Milliseconds for each kind of work, and how much was lost."""
        self.times = defaultdict(list)
        self.lost = Counter()
        rounds = 0
        while goes_on():
            rounds += 1
            await self.timed("hook", send_hook(self.web, "UserPromptSubmit", "s", prompt=f"Take step {rounds}"))
            reply = await self.timed("call", self.call("ctx_execute", language="python", code="print(6 * 7)"))
            self.lost["calls"] += reply != "42\n"
            snapshot = await self.timed("snapshot", send_hook(self.web, "SessionStart.compact", "s"))
            is_late = self.times["snapshot"][-1] > HOOK_PATIENCE_SECONDS * 1000
            self.lost["snapshots"] += is_late or f"Take step {rounds}" not in snapshot
            if rounds % ROUNDS_PER_BULK == 2:
                await self.bulk_work()
            await asyncio.sleep(PAUSE_SECONDS)
        return {kind: statistics.median(times) for kind, times in self.times.items()}, self.lost

    async def bulk_work(self):
        reply = await self.timed("long output", self.call("ctx_execute", language="shell", code=log_printer(200_000)))
        handle = HANDLE.search(reply)
        self.lost["handles"] += not handle or "INFO" not in await self.call("ctx_read", handle=handle[0], end_line=1)
        reply = await self.timed("index", self.call("ctx_index", path="small.txt"))
        self.lost["calls"] += not reply.startswith("Indexed")

    async def call(self, tool, **arguments):
        return text_of(await self.client.call_tool(tool, arguments))

    async def timed(self, kind, work):
        started = time.perf_counter()
        result = await work
        self.times[kind].append((time.perf_counter() - started) * 1000)
        return result


async def watch_memory(server, peaks):
    process = psutil.Process(server.process.pid)
    while True:
        with contextlib.suppress(psutil.NoSuchProcess):
            peaks.append(sum(each.memory_info().rss for each in (process, *process.children())))
        await asyncio.sleep(0.1)


def for_seconds(seconds):
    until = time.monotonic() + seconds
    return lambda: time.monotonic() < until


async def measure(server, names):
    project = commit_all(write(server.root / "bystander", {"small.txt": "abc"}))
    lines = (f"{n:08d} INFO worker-{n % 16} served /api/orders/{n * 7919 % 99991}\n" for n in range(640_000))
    hogs_project = write(server.root / "hog", {"large.log": "".join(lines)})
    user = server.user()
    async with user.http(project) as client, web_client(user) as web:
        bystander = Bystander(client, web)
        await bystander.work(for_seconds(6))
        idle, _ = await bystander.work(for_seconds(20))
        print("Idle:", ", ".join(f"{kind} {ms:.1f} ms" for kind, ms in idle.items()), end="\n\n")
        rows = []
        for name in names:
            users = [server.user() for _ in range(8)]
            processes = multiprocessing.get_context("spawn")
            begun = processes.Event()
            hog = processes.Process(target=run_hog, args=(name, users, hogs_project, begun))
            peaks = []
            watching = asyncio.create_task(watch_memory(server, peaks))
            hog.start()
            assert await asyncio.to_thread(begun.wait, 60), f"{name}: the hog did not start"
            busy, lost = await bystander.work(hog.is_alive)
            watching.cancel()
            assert hog.exitcode == 0, f"{name}: the hog's own work failed"
            ratios = [f"{busy[kind] / idle[kind]:.1f}x" if kind in busy else "" for kind in idle]
            losses = ", ".join(f"{count} {kind}" for kind, count in (+lost).items()) or "none"
            rows.append([HOGS[name][0], *ratios, losses, f"{max(peaks) / 1e6:.0f} MB"])
            print(*rows[-1], file=sys.stderr)
            server.sql("DELETE FROM documents")  # or the next hog would run beside this one's indexing
    print_table(["Beside", *map(str.capitalize, idle), "Lost", "Server"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=HOGS, default=list(HOGS))
    arguments = parser.parse_args()
    with running_server(requests_per_second=10_000) as server:
        asyncio.run(measure(server, arguments.only))


if __name__ == "__main__":
    main()
