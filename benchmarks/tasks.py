"""Everyday tasks over public checkouts: is an agent's first call complete, and what does it cost?

Each frozen call of tasks.toml goes through `ctxbox mcp` or `ctxbox run`, in one session for each project.
Every reply that is incomplete is printed, so that a reader can judge whether it warns. So is every closing note.

The plain commands run on this machine, and need git, jq and the GNU tools.
"""

import argparse
import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
import uuid
from dataclasses import dataclass
from pathlib import Path

from benchmarks.rig import print_table, running_server
from ctxbox.base.text import size
from tests.support.mirrors import mirrors_of
from tests.support.projects import git
from tests.support.server import text_of

PLAN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
PACKAGES = "werkzeug jinja2 click blinker itsdangerous 'pytest<9' asgiref python-dotenv flit_core coverage freezegun"


@dataclass(frozen=True)
class Attempt:
    ask: str
    is_complete: bool
    spent_bytes: int
    plain_bytes: int


def absolute(path):
    return Path(path).absolute()


def shell(command, folder, env):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(["bash", "-ec", command], cwd=folder, env=env, check=True, **options).stdout


def hook(event, folder, env, **fields):
    """Reports an event as Claude Code does, which tells the server how much output the agent can show."""
    fields |= {"hook_event_name": event, "session_id": folder.name, "cwd": str(folder)}
    shell(f"ctxbox-hook claude-code <<< {shlex.quote(json.dumps(fields))}", folder, env)


def cost(arguments, reply):
    return size(json.dumps(arguments, ensure_ascii=False) + reply)


def is_complete(task, reply, right):
    """Whether the reply holds all that the task needs of the plain command's output."""
    needed = re.findall(task["needs"], right) if "needs" in task else [right]
    assert any(map(str.strip, needed)), f"an empty reply would pass: {task['ask']}"
    return all(part.strip() in reply for part in needed)


async def first_call(task, client, folder, env):
    """Returns the arguments that the agent writes, and the reply."""
    if "run" in task:
        command = f"ctxbox run -- {task['run']}"
        return {"command": command}, shell(f"{command} || true", folder, env)
    arguments = task.get("call") or {"language": "shell", "code": task["shell"]}
    tool = task.get("tool", "ctx_execute")
    call_id = uuid.uuid4().hex
    hook("PreToolUse", folder, env, tool_name=f"mcp__ctxbox__{tool}", tool_input=arguments, tool_use_id=call_id)
    return arguments, text_of(await client.call_tool(tool, arguments, meta={"claudecode/toolUseId": call_id}))


async def attempt(task, client, folder, env):
    arguments, reply = await first_call(task, client, folder, env)
    plain = task.get("plain") or task["shell"]
    right = shell(plain, folder, env)
    complete = is_complete(task, reply, right)
    if not complete:
        print(f"INCOMPLETE: {task['ask']}\n{reply}\nThe plain command printed:\n{right[:2000]}\n", flush=True)
    elif "needs" not in task and (notes := reply.replace(right.strip(), "").strip()):
        print(f"NOTE: {task['ask']}\n{notes}\n", flush=True)
    return Attempt(task["ask"], complete, cost(arguments, reply), cost({"command": plain}, right))


async def attempt_project(server, name, arguments):
    project = PLAN["project"][name]
    folder = server.root / name
    user = server.user() if arguments.mounted else server.user(roots=[])
    programs = [arguments.venv / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    env = user.env | {"PATH": os.pathsep.join(map(str, programs)), "LC_ALL": "C.UTF-8"}
    env["PYTHONPATH"] = os.pathsep.join(["src", "dist", env["PYTHONPATH"]])

    git(server.root, "clone", "--quiet", "--no-local", arguments.checkouts / name, name)
    git(folder, "checkout", "--quiet", "-B", "work", project["commit"])
    shell(project["setup"], folder, env)

    hook("SessionStart", folder, env, source="startup")
    async with user.bridge(folder) as client:
        attempts = [await attempt(task, client, folder, env) for task in PLAN["task"] if task["project"] == name]
    assert mirrors_of(server, user).exists() != arguments.mounted
    return attempts


async def main(arguments):
    attempts = []
    with running_server() as server:
        for name in PLAN["project"]:
            attempts += await attempt_project(server, name, arguments)

    rows = [[each.ask, each.is_complete, each.spent_bytes, each.plain_bytes] for each in attempts]
    print_table(["Task", "Complete", "Bytes", "Plain command"], rows)
    complete, spent, plain = (sum(row[column] for row in rows) for column in (1, 2, 3))
    print(f"{complete} of {len(rows)} complete, in {spent:,} bytes against {plain:,}: {spent / plain:.2f}x")


if __name__ == "__main__":
    expected = "\n".join(f"  {each['repository']} at {each['commit']}" for each in PLAN["project"].values())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"The checkouts are full clones from GitHub, each in a folder of the repository's name:\n{expected}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--checkouts", type=absolute, required=True, help="the folder that holds the clones")
    parser.add_argument("--venv", type=absolute, required=True, help=f"a virtual environment with {PACKAGES}")
    parser.add_argument("--mounted", action="store_true", help="mount the projects instead of mirroring them")
    asyncio.run(main(parser.parse_args()))
