"""`ctx_execute` in each language, with an empty pool and under load, each beside its baseline from the same run.

Calls are paced: the pool has refilled, and the machine has gone idle, before each timed call. Baselines get the same.
"""

import argparse
import asyncio
import contextlib
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import docker as docker_sdk
import psutil

from benchmarks.rig import print_table, running_server, settle
from ctxbox.sandbox.recipes import recipe
from tests.support.projects import commit_all, write
from tests.support.server import docker, text_of

SCRIPTS = {  # each prints 1: its file's name, the script, and how that file is run
    "python": ("s.py", "print(1)", "python3 s.py"),
    "shell": ("s.sh", "echo 1", "bash s.sh"),
    "javascript": ("s.js", "console.log(1)", "bun s.js"),
    "typescript": ("s.ts", "const n: number = 1; console.log(n)", "bun s.ts"),
    "ruby": ("s.rb", "puts 1", "ruby s.rb"),
    "php": ("s.php", "<?php echo 1;", "php s.php"),
    "perl": ("s.pl", "print 1", "perl s.pl"),
    "r": ("s.R", "cat(1)", "Rscript s.R"),
    "elixir": ("s.exs", "IO.puts(1)", "elixir s.exs"),
    # The baseline's file changes each time, or Go would run a cached binary and compile nothing.
    "go": (
        "s.go",
        'package main\nimport "fmt"\nfunc main() { fmt.Println(1) }\n',
        'cp s.go /tmp; echo "var _ = 1$RANDOM$RANDOM" >> /tmp/s.go; GOCACHE=/opt/go/cache go run /tmp/s.go',
    ),
    "rust": ("s.rs", 'fn main() { println!("1") }', "rustc -o /tmp/s s.rs && /tmp/s"),
}
PARALLEL = 6


def command(*words):
    async def run():
        return subprocess.run(words, capture_output=True, check=True, text=True).stdout

    return run


def call(client, language):
    async def run():
        return text_of(await client.call_tool("ctx_execute", {"language": language, "code": SCRIPTS[language][1]}))

    return run


def docker_run(project, language):
    image, words = recipe(language).tag, SCRIPTS[language][2].split()
    return command("docker", "run", "--rm", "--network=none", f"-v={project}:/w:ro", "-w=/w", image, *words)


async def compare(label, ours, baseline_name, baseline, target, rounds):
    """Alternates the two, so that a drift in the machine's speed touches both."""
    times = ([], [])
    for _ in range(rounds + 1):
        for action, samples in zip((ours, baseline), times, strict=True):
            await settle()
            started = time.perf_counter()
            printed = await action()
            samples.append((time.perf_counter() - started) * 1000)
            assert printed.strip() == "1", printed
    mine, theirs = (statistics.median(samples[1:]) for samples in times)
    row = [label, f"{mine:.1f}", baseline_name, f"{theirs:.1f}", f"{mine / theirs:.2f}x", f"at most {target}x"]
    print(*row, file=sys.stderr)
    return row


async def language_row(client, project, language, rounds):
    if language not in ("go", "rust"):
        baseline = docker_run(project, language)
        return await compare(language, call(client, language), "`docker run --rm`", baseline, 0.1, rounds)
    container = docker("run", "-d", "--network=none", f"-v={project}:/w:ro", recipe(language).tag, "sleep", "1h")
    try:
        baseline = command("docker", "exec", "-w=/w", container, "bash", "-c", SCRIPTS[language][2])
        return await compare(language, call(client, language), "a running container", baseline, 1.3, rounds)
    finally:
        docker("rm", "--force", container)


def engine_rate(project, count):
    def cycle(_):
        container = api.create_container(
            recipe("python").tag,
            ["python3", "/w/s.py"],
            network_disabled=True,
            host_config=api.create_host_config(binds=[f"{project}:/w:ro"]),
        )
        api.start(container)
        assert api.wait(container)["StatusCode"] == 0
        api.remove_container(container)

    with contextlib.closing(docker_sdk.from_env().api) as api, ThreadPoolExecutor(PARALLEL) as threads:
        started = time.perf_counter()
        list(threads.map(cycle, range(count)))
        return count / (time.perf_counter() - started)


async def sustained_row(client, project, count):
    async def worker():
        for _ in range(count // PARALLEL):
            assert await call(client, "python")() == "1\n"

    await settle()
    started = time.perf_counter()
    await asyncio.gather(*(worker() for _ in range(PARALLEL)))
    ours = count / (time.perf_counter() - started)
    await settle()
    theirs = engine_rate(project, count)
    baseline = "create, run, remove, with no network set-up"
    return ["Calls per second", f"{ours:.1f}", baseline, f"{theirs:.1f}", f"{ours / theirs:.2f}x", "at least 0.8x"]


async def flood_growth(server, client):
    """The server's peak memory above its level before, while a script tries to print 1 GB."""
    process = psutil.Process(server.process.pid)
    before = peak = process.memory_info().rss
    code = "yes 'a line of output that never ends' | head -c 1G"
    flood = asyncio.create_task(client.call_tool("ctx_execute", {"language": "shell", "code": code}))
    while not flood.done():
        peak = max(peak, process.memory_info().rss)
        await asyncio.sleep(0.002)
    assert "output cap" in text_of(flood.result())
    return (peak - before) / 1e6


def small_project(server):
    return commit_all(write(server.root / "small", {name: code for name, code, _ in SCRIPTS.values()}))


async def main(parts, rounds):
    rows, growth = [], None
    with running_server() as server:
        user, project = server.user(), small_project(server)
        async with user.http(project) as client:
            rows += [await language_row(client, project, name, rounds) for name in [*SCRIPTS][1:] if name in parts]
            if "sustained" in parts:
                rows.append(await sustained_row(client, project, 30 * PARALLEL))
            if "flood" in parts:
                growth = await flood_growth(server, client)
    if "cold" in parts:
        with running_server(pool_size=0) as server:
            async with server.user().http(project := small_project(server)) as client:
                ours, baseline = call(client, "python"), docker_run(project, "python")
                rows.append(await compare("Python, empty pool", ours, "`docker run --rm`", baseline, 0.7, rounds))
    print_table(["Measure (median ms)", "ctxbox", "Baseline", "Its figure", "Ratio", "Target"], rows)
    if growth is not None:
        print(f"A script that prints 1 GB grows the server by {growth:.0f} MB at its peak (target: under 100 MB).")


if __name__ == "__main__":
    every_part = [*[*SCRIPTS][1:], "cold", "sustained", "flood"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=every_part, help=f"any of: {', '.join(every_part)}")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    asyncio.run(main(arguments.parts, arguments.rounds))
