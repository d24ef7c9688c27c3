"""The docs' shell examples, run as written but for the names that stand for the reader's own."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.client.commands.test_estimate import transcript
from tests.support.docs import examples
from tests.support.projects import commit_all, write
from tests.support.stack import DOMAIN

# The stack was itself made by the first, and this run by the second; test_install.py installs from a git URL.
RUN_ELSEWHERE = re.compile(r"^(\w+=\S+ )?(scripts/up|scripts/test|pipx install)\b.*", re.MULTILINE)
OTHER_PAGES = ("kubernetes.md", "quickstart.md")  # the first needs a cluster, and the second has a test of its own
FOR_COMPOSE = [(page, text) for page, text in examples("sh") if page not in OTHER_PAGES]
BLOCKS = [(page, script) for page, text in FOR_COMPOSE if (script := RUN_ELSEWHERE.sub("", text).strip())]


@pytest.fixture(scope="module")
def admin(stack):
    """With the session and the teammate that the docs name."""
    with stack.restoring_env():
        admin = stack.user("--admin")
        admin.ctxbox("token", "create", "bob")
        stack.laptop(admin).hook("UserPromptSubmit", session="0a1b2c3d", prompt="Build it")
        yield admin
    subprocess.run(["docker", "rmi", "--no-prune", f"{stack.name}-python"], capture_output=True)


@pytest.mark.parametrize(("page", "script"), BLOCKS, ids=[page for page, _ in BLOCKS])
def test_it_runs(stack, admin, project, tmp_path, page, script):
    home = write(tmp_path, {".claude/projects/shop/session.jsonl": transcript(3)})
    commit_all(write(project, {"CLAUDE.md": "Be brief.\n"}))
    for build_tool in ("make", "npm"):
        (write(stack.bin, {build_tool: "#!/bin/sh\nseq 9000\n"}) / build_tool).chmod(0o755)
    for name, value in {
        "https://ctxbox.example.com": stack.tls_url,
        "ctxbox.example.com": DOMAIN,
        "ctxbox-ca.crt": shlex.quote(str(stack.ca_file)),
        "~/your-project": "your-project",
        "your-project": shlex.quote(str(project)),
        "docker compose": " ".join(stack.compose_command),
        "team-python:1": f"{stack.name}-python",
    }.items():
        script = script.replace(name, value)
    env = admin.env | {"PATH": f"{stack.bin}:{stack.env['PATH']}", "PYTHONPATH": "", "CTXBOX_HOME": str(project.parent)}
    env |= {"HOME": str(home), "CODEX_HOME": "", "XDG_CONFIG_HOME": ""}  # an example may wire every project of its user
    env["DOCKER_CONFIG"] = os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker"))
    if "ctxbox login" in script:
        del env["CTXBOX_URL"]
    stack.run("bash", "-euo", "pipefail", "-c", script, env=env)
    stack.wait()
