"""`ctxbox wrap` around a command that only reports what it was given, so that a test can play the agent."""

import contextlib
import json
import subprocess
import sys
from dataclasses import dataclass

import httpx2

from tests.support.developer import SHEBANG
from tests.support.histories import ResponsesHistory, Use

KEY = "sk-model-key-canary"
_REPORTER = """
import json, os, sys
if sys.argv[1:] == ["--help"]:
    sys.exit(print("--standalone"))
print(json.dumps({"words": sys.argv[1:], "env": dict(os.environ)}), flush=True)
sys.exit(int(sys.stdin.readline() or 0))
"""


@dataclass
class Wrapped:
    process: subprocess.Popen
    words: list
    env: dict
    stderr: str = ""

    @property
    def url(self):
        return self.words[1].partition("=")[2] if "-c" in self.words else self.env["CTXBOX_GATEWAY"]

    def post(self, path, content, headers):
        return httpx2.post(
            self.url + path, content=content, headers=headers, trust_env=False, verify=False, timeout=120
        )

    def send(self, history, session="s1", path="", headers=None):
        headers = {history.session_header: session, "authorization": f"Bearer {KEY}"} | (headers or {})
        return self.post(history.path + path, json.dumps(history.request).encode(), headers)


@contextlib.contextmanager
def wrapping(developer, model_url, name="codex", config="", **env):
    """The command sees only the developer's own environment, in which every model address is the mock's."""
    program = developer.bin / name
    program.write_text(SHEBANG + _REPORTER)
    program.chmod(0o755)
    (developer.home / ".codex").mkdir(exist_ok=True)
    (developer.home / ".codex/config.toml").write_text(f'openai_base_url = "{model_url}"\n{config}')
    with subprocess.Popen(
        [sys.executable, developer.bin / "ctxbox", "wrap", "--", name],
        env=developer.env | env,
        cwd=developer.project,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        wrapped = Wrapped(process, **json.loads(process.stdout.readline() or process.stderr.read()))
        try:
            yield wrapped
        finally:
            wrapped.stderr = process.communicate(timeout=60)[1]


def work(history, calls=30):
    """Enough for a fold."""
    for _ in range(calls):
        history.respond(Use(f"result {len(history.entries)}\n" + "some ordinary text\n" * 800))
    return history


def long_history(*first_uses, kind=ResponsesHistory):
    history = kind()
    history.prompt("Fix the cart")
    history.respond(Use("the bandicoot digs"), *first_uses)
    return work(history)
