"""A developer's machine: a home folder, a project, and the two programs on a PATH, all with awkward names."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

from mcp import Client, StdioServerParameters

_REPOSITORY = Path(__file__).resolve().parents[2]
# A shebang cannot hold a space, so there sh starts the interpreter, from a line that Python reads as a string.
SHEBANG = f'#!/bin/sh\n"exec" "{sys.executable}" "$0" "$@"\n' if " " in sys.executable else f"#!{sys.executable}\n"


class Developer:
    def __init__(self, folder, url=None, token="test-token"):
        self.home, self.bin, self.project = folder / "my home", folder / "my tools", folder / "我的 shop"
        for each in (self.home, self.bin, self.project):
            each.mkdir(parents=True)
        self.install(_REPOSITORY)
        self.client_home = self.home / "ctxbox"
        self.env = {"HOME": str(self.home), "CTXBOX_HOME": str(self.client_home), "PATH": f"{self.bin}:/usr/bin:/bin"}
        if url:
            self.env |= {"CTXBOX_URL": url, "CTXBOX_TOKEN": token}
        self.run("git", "init", "-q", "-b", "trunk")

    def install(self, checkout):
        """Puts that checkout's two programs on the PATH, in place of any others."""
        entry_points = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["scripts"]
        source = str(checkout / "service")
        for name, entry_point in entry_points.items():
            module = entry_point.removesuffix(":main")
            script = f"import sys\nsys.path.insert(0, {source!r})\nfrom {module} import main\nmain()\n"
            (self.bin / name).write_text(SHEBANG + script)
            (self.bin / name).chmod(0o755)

    def run(self, *command, input="", check=True, cwd=None, **env):
        options = {"capture_output": True, "encoding": "utf-8", "errors": "surrogateescape", "timeout": 120}
        done = subprocess.run(command, input=input, cwd=cwd or self.project, env=self.env | env, **options)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def bridge(self):
        """An MCP client of this machine's `ctxbox mcp`."""
        command = str(self.bin / "ctxbox")
        return Client(StdioServerParameters(command=command, args=["mcp"], env=self.env, cwd=self.project))

    def hook(self, event, *, agent="claude-code", session="s1", env=None, **fields):
        payload = {"session_id": session, "cwd": str(self.project), "hook_event_name": event} | fields
        return self.run("ctxbox-hook", agent, input=json.dumps(payload), **(env or {}))

    def restore(self, source="compact", **options):
        """The text that the agent would be given."""
        reply = self.hook("SessionStart", source=source, **options).stdout
        return json.loads(reply)["hookSpecificOutput"]["additionalContext"] if reply else ""

    def events(self, session="s1"):
        """As the server has them, once the spool is delivered."""
        return [json.loads(line) for line in self.run("ctxbox", "sessions", "export", session).stdout.splitlines()]

    def spooled(self):
        return sorted(file for file in self.client_home.glob("spool/*/*") if file.suffix in (".event", ".routine"))
