"""Long sessions of the real Claude Code, at its own window, with a model that counts and refuses as a real one does.

A script is a generator. It yields the model's next step, and finds the request that it answers in `agent.request`.
"""

import json
import re
import subprocess

from ctxbox.folding.policy import CLAUDE_CODE
from tests.support.histories import signature_for
from tests.support.http_stub import http_stub
from tests.support.real_agents import SUMMARY, Call, ClaudeCode, Say, _stream

INDEX = re.compile(r"\[ctxbox folded calls [^\"]*\"(out_\w{16})#")
FILE_TOKENS = 14_000
FOLD_TOKENS = CLAUDE_CODE.window_tokens - CLAUDE_CODE.reserved_tokens


class LongSession(ClaudeCode):
    def __init__(self, developer, **options):
        super().__init__(developer, **options)
        self.request = ""  # the latest, as JSON text
        self.sizes = []  # of each request, in tokens
        self.events = []  # all that Claude Code printed
        self.claimed_tokens = None  # what the model reports in place of the next request's true size
        self.caches = True
        self.files = 0
        self._process = None

    def converse(self, script, *prompts, flags=(), **env):
        """Runs one process, and gives it each prompt when the last has been answered."""
        faults = []

        def answer(request, body):
            if not request.path.partition("?")[0].endswith("/messages"):
                return 404, "application/json", b"{}"
            try:
                return self._answer(json.loads(body), script)
            except BaseException as fault:
                faults.append(fault)
                return 400, "application/json", b'{"error": {"message": "the test has failed"}}'

        with http_stub(answer) as url:
            self._talk(list(prompts), flags, self.environment(url) | env)
        print(self.sizes, self.notices, self.stderr)  # shown if the test fails
        if faults:
            raise faults[0]
        assert next(script, None) is None, self.events[-1]

    def type(self, content):
        """Sends a prompt. In mid-turn, Claude Code adds it to the next result."""
        self._process.stdin.write(json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n")
        self._process.stdin.flush()

    def read(self, files=1):
        """One response that reads new files, each of about `FILE_TOKENS`. No hook shortens such a read."""
        calls = []
        for _ in range(files):
            self.files += 1
            path = self.developer.project / f"part{self.files}.py"
            lines = [f"def step_{self.files}_{line}(cart): return {line}  # {'.' * 375}" for line in range(100)]
            path.write_text("\n".join([f"ANIMAL = 'wombat{self.files}x'", *lines]))
            calls.append(Call("Read", {"file_path": str(path), "offset": 1, "limit": 200}))
        return Call(calls[0].tool, calls[0].arguments, beside=tuple(calls[1:]))

    def read_until_folded(self):
        before = self.handle
        for _ in range(14):
            yield self.read()
            if self.handle != before:
                return
        raise AssertionError(f"no fold at {self.sizes[-1]:,} tokens: {self.notices}")

    def read_past(self, tokens):
        while self.sizes[-1] <= tokens:
            yield self.read()

    def fill_to(self, tokens):
        """A cheap way to a full context: one small call, with a model that claims that size."""
        self.claimed_tokens = tokens
        yield self.shell("true")

    def read_back(self, animal):
        """Finds a folded file by searching, and then reads the rest of it."""
        assert f"wombat{animal}x" not in self.request
        yield Call("ctx_search", {"queries": [f"wombat{animal}x"], "source": "session"})
        assert f"ANIMAL = 'wombat{animal}x'" in self.request
        yield Call("ctx_read", {"handle": f"{self.handle}#list", "pattern": rf"part{animal}\.py"})
        number = re.findall(rf"#(\d+)[^#]*part{animal}\.py", self.request)[-1]
        yield Call("ctx_read", {"handle": f"{self.handle}#{number}", "pattern": f"step_{animal}_77"})
        assert f"step_{animal}_77(cart)" in self.request

    @property
    def handle(self):
        """Of the index in the latest request, or None."""
        found = INDEX.search(self.request.replace('\\"', '"'))
        return found and found[1]

    @property
    def notices(self):
        """What the mod has told the user."""
        return [event["text"] for event in self.events if event.get("subtype") == "ui_log"]

    def _answer(self, sent, script):
        fault = self.history.fault(sent)
        outline = [(part["role"], str(part.get("text") or part["type"])[:60]) for part in self.history.parts(sent)]
        assert self.compactions or not fault, (fault, outline)  # Claude Code's own compaction keeps old thinking
        self.served_model = sent["model"]
        if self._asks_for_summary(sent):
            self.compactions += 1
            return _stream(self._events(Say(SUMMARY), 100))
        self.request = json.dumps(sent, ensure_ascii=False)
        self.sizes.append(len(self.request) // 3)
        step = next(script)
        tokens = self.claimed_tokens or self.sizes[-1]
        self.claimed_tokens = None
        return _stream(self._events(step, tokens, signature_for(self.history, sent)))

    def _usage(self, tokens):
        cached = (tokens - 1) * self.caches
        return {"input_tokens": tokens - cached, "cache_read_input_tokens": cached, "output_tokens": 5}

    def _talk(self, prompts, flags, env):
        command = [
            *(("ctxbox", "wrap", "--") if self.wrapped else ()),
            *(self.program, "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
            *("--permission-mode", "default", "--allowedTools", self.approved, *flags),
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(command, cwd=self.developer.project, env=self.developer.env | env, **pipes) as process:
            self._process = process
            self.type(prompts.pop(0))
            for event in map(json.loads, process.stdout):
                self.events.append(event)
                self.session = event.get("session_id", self.session)
                if event["type"] == "result" and prompts:
                    self.type(prompts.pop(0))
                elif event["type"] == "result":
                    process.stdin.close()
            self.stderr = process.stderr.read()
        assert not prompts, self.stderr
