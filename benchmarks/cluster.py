"""A call on the test cluster against the same call under Compose, and what each call asks of a cluster's shared parts.

Both have TLS in front and mirror the workspace. The Service is pinned to one server, so that one user's calls are all
served there and another's are all forwarded. Timed calls are paced, and take turns. Work is counted for the forwarded
user over a fixed time, less what an idle cluster does in the same time.
"""

import argparse
import asyncio
import contextlib
import json
import re
import statistics
import tempfile
import time
import uuid
from collections import Counter
from dataclasses import replace
from pathlib import Path

import docker as docker_sdk

from benchmarks.everyday.scripts import one_line
from benchmarks.rig import print_table, seconds_of, settle
from tests.support.chart import NAME, Installation
from tests.support.cluster import NODES, any_cluster
from tests.support.payloads import envelope
from tests.support.projects import commit_all, write
from tests.support.stack import Stack

FRONT, BEHIND = NODES
BUSY_SECONDS = 24
TAIL_SECONDS = 6  # for the last pod to be replaced and forgotten
CALLS = 16
EVENTS = 400
WAITING_PODS = 40
PROGRAMS = {  # by the name of their process
    "postgres": "Postgres",
    "kube-apiserver": "API server",
    "etcd": "etcd",
    "kube-controller": "Controllers and scheduler",
    "kube-scheduler": "Controllers and scheduler",
    "traefik": "Ingress",
    "ctxbox": "Of the nodes': both servers",
    "kubelet": "Of the nodes': kubelet",
}
_TICK_MS = 10


def prepare(team):
    """Has Postgres count its statements, and sends all traffic to the front server."""
    team.sql("ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements")
    team.kubectl("rollout", "restart", f"statefulset/{NAME}-postgres")
    team.kubectl("rollout", "status", f"statefulset/{NAME}-postgres")
    team.sql("CREATE EXTENSION pg_stat_statements")
    team.kubectl("label", "pod", team.servers()[FRONT]["metadata"]["name"], "front=yes")
    team.kubectl("patch", f"service/{NAME}", "--patch", json.dumps({"spec": {"selector": {"front": "yes"}}}))
    team.wait_until_served()


def with_project(laptop):
    commit_all(write(laptop.project, {f"src/{number}.py": "" for number in range(10)}))
    return laptop


def node_stats(cluster):
    with contextlib.closing(docker_sdk.from_env().api) as api:
        return [api.stats(cluster.container(node), stream=False, one_shot=True) for node in NODES]


def counters(team):
    cluster = team.cluster
    found = Counter({"Postgres statements": int(team.sql("SELECT sum(calls) FROM pg_stat_statements"))})
    metrics = cluster.kubectl("get", "--raw=/metrics").stdout
    for verb, count in re.findall(r'^apiserver_request_total\{.*verb="(\w+)".*\} (\S+)', metrics, re.MULTILINE):
        found[f"API requests: {verb}"] += float(count)
    for machine in ("cp", *NODES):
        for line in cluster.shell(machine, "cat /proc/[0-9]*/stat", check=False).stdout.splitlines():
            name, fields = re.match(r"\d+ \((.*)\) (.*)", line).groups()
            if name in PROGRAMS:
                found[f"CPU ms: {PROGRAMS[name]}"] += _TICK_MS * sum(map(int, fields.split()[11:15]))
    for stats in node_stats(cluster):
        found["CPU ms: Nodes"] += stats["cpu_stats"]["cpu_usage"]["total_usage"] / 1e6
    found["CPU ms: Nodes"] -= found["CPU ms: Postgres"]
    return found


async def work_of(team, action, count):
    """What the counters gain while the action is done so many times, evenly spaced."""
    before = counters(team)
    started = time.monotonic()
    for number in range(count):
        await asyncio.sleep(started + number * BUSY_SECONDS / count - time.monotonic())
        await action()
    remaining = started + BUSY_SECONDS + TAIL_SECONDS - time.monotonic()
    assert remaining > 0, "the machine is too busy to keep the pace"
    await asyncio.sleep(remaining)
    gained = counters(team)
    gained.subtract(before)
    return gained


async def work_rows(team, user, laptop, client):
    folder = str(laptop.project)

    async def event():
        edit = {"file_path": f"{folder}/{uuid.uuid4().hex}.py"}
        sent = json.loads(envelope("PostToolUse.Edit", session_id="measured", cwd=folder, tool_input=edit))
        reply = user.request("POST", "/v1/hooks", folder, content=json.dumps(sent | {"root": folder}))
        assert reply.json()["skipped"] == []

    await event()
    calls = await work_of(team, one_line(client), CALLS)
    idle = await work_of(team, None, 0)
    events = await work_of(team, event, EVENTS)
    for name in sorted(name for name, gained in calls.items() if gained):
        each = ((calls[name] - idle[name]) / CALLS, (events[name] - idle[name]) / EVENTS)
        yield [name, *(f"{figure:.1f}" for figure in (*each, idle[name] / (BUSY_SECONDS + TAIL_SECONDS)))]


async def idle_state(team):
    """The number of waiting pods, the nodes' CPU in ms a second, and their processes' memory in MB."""
    await asyncio.sleep(TAIL_SECONDS)
    cpu = (await work_of(team, None, 0))["CPU ms: Nodes"] / (BUSY_SECONDS + TAIL_SECONDS)
    kinds = [stats["memory_stats"]["stats"] for stats in node_stats(team.cluster)]
    memory = sum(kind.get("total_rss") or kind["anon"] for kind in kinds) / 1e6  # cgroup v1's name, and v2's
    return len(team.pods("sandbox")), cpu, memory


async def measure_waiting(team):
    """A call in each of many folders leaves a spare for each."""
    laptop = team.laptop(team.user(home=BEHIND))
    before = await idle_state(team)
    for number in range(WAITING_PODS):
        folder = write(laptop.home / str(number), {"a.txt": ""})
        laptop.run("ctxbox", "exec", "python", input="print(1)", cwd=folder)
    pods, cpu, memory = (now - then for now, then in zip(await idle_state(team), before, strict=True))
    print(f"Each of {pods} waiting pods takes {cpu / pods:.1f} ms of CPU a second, and {memory / pods:.0f} MB.")


async def paced(client):
    await settle()
    return await seconds_of(one_line(client)) * 1000


async def cold(user):
    """A new user's first call, with no workspace and nothing to announce it."""
    async with user.http() as client:
        await client.list_tools()
        return await paced(client)


def time_rows(label, times, target):
    """`times` are by way, Compose's first."""
    medians = {way: statistics.median(samples) for way, samples in times.items()}
    baseline = medians.pop("Compose")
    for way, median in medians.items():
        yield [f"{label}, {way}", f"{median:.1f}", f"{baseline:.1f}", f"{median / baseline:.2f}x", target]


async def measure(team, stack, rounds):
    forwarded = team.user(home=BEHIND)
    laptops = {
        "Compose": stack.laptop(stack.user()),
        "at the user's home": team.laptop(team.user(home=FRONT)),
        "forwarded": team.laptop(forwarded),
    }
    async with contextlib.AsyncExitStack() as opened:
        clients = {way: await opened.enter_async_context(with_project(each).bridge()) for way, each in laptops.items()}
        warm = {way: [] for way in clients}
        for _ in range(rounds + 2):
            for way, client in clients.items():
                warm[way].append(await paced(client))
        work = [row async for row in work_rows(team, forwarded, laptops["forwarded"], clients["forwarded"])]

    first = {"Compose": [], "forwarded": []}
    for _ in range(max(rounds // 3, 1)):
        first["Compose"].append(await cold(replace(stack.user(), url=stack.tls_url)))
        first["forwarded"].append(await cold(team.user(home=BEHIND)))

    rows = [*time_rows("Warm", {way: samples[2:] for way, samples in warm.items()}, "2x")]
    rows += time_rows("Cold", first, "")
    print_table(["Python (median ms)", "Cluster", "Compose", "Ratio", "Target"], rows)
    print_table(["Work", "For each call", "For each hook event", "Idle, each second"], work)


@contextlib.contextmanager
def both_deployments():
    with (
        tempfile.TemporaryDirectory() as folder,
        any_cluster() as cluster,
        Installation(cluster, folder) as team,
        Stack(Path(folder, "stack")) as stack,
    ):
        team.install()
        prepare(team)
        yield team, stack


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    with both_deployments() as (team, stack):
        asyncio.run(measure(team, stack, arguments.rounds))
        asyncio.run(measure_waiting(team))
