"""Everyday tasks over public checkouts: is an agent's first call right, and what does it cost?

Each frozen call of tasks.toml goes through `ctxbox mcp`, to a mounted folder and to a mirror. A reply is right, or
tells why not (it is an error, or has a warning), or is wrong with no warning. Where a warning asks for another call,
that is made too, and its bytes are charged. Each reply that is not right is printed, to be judged.

The plain commands run on this machine, and need git, rg, jq, sqlite3, cargo, xz and GNU grep.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from benchmarks.rig import print_table, running_server
from benchmarks.task_answers import right_answers
from benchmarks.task_projects import REPOSITORIES, projects
from ctxbox.agents.table import shown_of_command
from ctxbox.base.text import size
from tests.support.mirrors import mirrors_of
from tests.support.server import text_of

TASKS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["task"]
BASELINES = ("Reading", "As Codex shows it", "As Claude Code shows it", "Plain command")

_NOT_MIRRORED = re.compile(r"Not mirrored, because git ignores it: (.+?)\. To read it")
_WHOLE_PATH = re.compile(r"give the whole path: (\S+)\.")


class Verdict(StrEnum):
    RIGHT = "Right"
    RIGHT_NEXT = "Told why not, then right"
    TOLD = "Told why not"
    WRONG = "Wrong with no warning"


@dataclass(frozen=True)
class Attempt:
    verdict: Verdict
    spent_bytes: int


def shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "LC_ALL": "C.UTF-8"}
    done = subprocess.run(["bash", "-c", command], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode or not done.stdout:
        print(f"On this machine, `{command}` failed, and is charged its error: {done.stderr.decode()}", flush=True)
        return done.stderr
    return done.stdout


def baselines_of(task, folder):
    """The bytes of each of `BASELINES`."""
    sizes = [path.stat().st_size for pattern in task.get("reads", []) for path in folder.glob(pattern)]
    if "reads_output" in task:
        sizes.append(len(shell(task["reads_output"], folder)))
    shown = [sum(shown_of_command(agent, each) for each in sizes) for agent in ("codex", "claude-code")]
    plain = task["plain"].strip()
    return sum(sizes), *shown, size(plain) + len(shell(plain, folder))


def follow_up(call, reply):
    """The call that a warning in the reply asks for, if it has one."""
    if ignored := _NOT_MIRRORED.search(reply):
        return call | {"include": ignored[1].split(", ")}
    if whole := _WHOLE_PATH.search(reply):
        return call | {"code": re.sub(r"\.\./\S+", whole[1], call["code"])}
    return None


async def attempt(client, task, answer, mode):
    async def send(call):
        result = await client.call_tool(task["tool"], call)
        reply = text_of(result)
        is_right = not result.is_error and answer.is_in(reply)
        if not is_right:
            print(f"{task['id']}, {mode}: expected {answer.facts}, got\n{reply}\n", flush=True)
        return result, is_right, size(json.dumps(call, ensure_ascii=False) + reply)

    result, is_right, spent = await send(task["call"])
    if is_right:
        return Attempt(Verdict.RIGHT, spent)
    second_call = follow_up(task["call"], text_of(result))
    if second_call is None:
        return Attempt(Verdict.TOLD if result.is_error else Verdict.WRONG, spent)
    _, is_right, more = await send(second_call)
    return Attempt(Verdict.RIGHT_NEXT if is_right else Verdict.TOLD, spent + more)


async def attempt_all(server, answers, mode):
    """Each task has a new user, since a mirror keeps the ignored files that an earlier call asked for."""
    attempts = {}
    for task in TASKS:
        user = server.user(roots=[]) if mode == "mirrored" else server.user()
        async with user.bridge(server.root / task["folder"]) as client:
            attempts[task["id"]] = await attempt(client, task, answers[task["id"]], mode)
        assert mirrors_of(server, user).exists() == (mode == "mirrored")
    return attempts


def report(baselines, modes):
    rows = []
    for name, baseline in baselines.items():
        cells = [f"{attempts[name].verdict}, {attempts[name].spent_bytes:,}" for attempts in modes.values()]
        rows.append([name, *cells, *baseline])
    print_table(["Task (bytes)", *modes, *BASELINES], rows)

    counts = [Counter(each.verdict for each in attempts.values()) for attempts in modes.values()]
    rows = [[verdict, *(count[verdict] for count in counts)] for verdict in Verdict]
    print_table([f"Of {len(TASKS)} tasks", *modes], rows)

    rows = []
    for mode, attempts in modes.items():
        spent = [attempts[name].spent_bytes for name in baselines]
        for column, kind in enumerate(BASELINES):
            others = [baseline[column] for baseline in baselines.values()]
            ratios = [ours / other for ours, other in zip(spent, others, strict=True)]
            figures = (sum(spent) / sum(others), statistics.median(ratios), max(ratios))
            wins = sum(ratio < 1 for ratio in ratios)
            rows.append([mode, kind, sum(spent), sum(others), *(f"{figure:.3f}x" for figure in figures), wins])
    print_table(["Mode", "Against", "ctxbox", "Baseline", "In all", "Median", "Worst", "Tasks that cost less"], rows)


async def main(checkouts, outputs):
    with running_server() as server, projects(server.root, checkouts, outputs):
        answers = right_answers(server.root, outputs)
        baselines = {task["id"]: baselines_of(task, server.root / task["folder"]) for task in TASKS}
        modes = {mode: await attempt_all(server, answers, mode) for mode in ("mounted", "mirrored")}
    report(baselines, modes)


if __name__ == "__main__":
    expected = "\n".join(f"  {repository} at {commit}" for repository, commit in REPOSITORIES.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"The checkouts are full clones from GitHub, each in a folder of the repository's name:\n{expected}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--checkouts", type=Path, required=True, help="the folder that holds the clones; only read")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds outputs/")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.checkouts.resolve(), arguments.data / "outputs"))
