"""The real Claude Code and Codex, each talking to a scripted model on loopback.

A script is a list of steps, one for each model request. `run` returns the request bodies, as JSON text, so that a test
can see what reached the model. Only the model's address and permissions are set here; `ctxbox init` does the rest.
"""

import itertools
import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tests.support.histories import MessagesHistory, ResponsesHistory, signature_for
from tests.support.http_stub import http_stub

SUMMARY = "<summary>Some work was done.</summary>"
FULL_CONTEXT_TOKENS = 195_000

_ids = itertools.count(1)


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Call:
    """One of the agent's own tools, or of ours if its name starts with ctx_."""

    tool: str
    arguments: dict | str
    fills_context: bool = False  # the agent then compacts by itself
    says: str = ""  # before the call, in the same message
    beside: tuple = ()  # more calls in the same message, for Claude Code


def _binary(package, path):
    return str(Path(find_spec(package).submodule_search_locations[0], path))


def _stream(events):
    return 200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()


class _RealAgent:
    def __init__(self, developer, *, wrapped=False):
        self.developer = developer
        self.wrapped = wrapped
        self.session = None
        self.output = ""
        self.stderr = ""
        self.compactions = 0
        self.served_model = "mock"

    def run(self, prompt, *steps, resume=False):
        remaining, requests = list(steps), []

        def answer(request, body):
            if not request.path.partition("?")[0].endswith(("/messages", "/responses")):
                return 404, "application/json", b"{}"
            sent = json.loads(body)
            if self._asks_for_summary(sent):
                step = Say(SUMMARY)
            else:
                requests.append(json.dumps(sent, ensure_ascii=False))
                step = remaining.pop(0) if remaining else Say("The script ran out.")
            return _stream(self._events(step, FULL_CONTEXT_TOKENS if getattr(step, "fills_context", False) else 100))

        with http_stub(answer) as url:
            self._launch(url, prompt, resume)
        assert len(requests) == len(steps), self.output
        return requests

    def run_strictly(self, prompt, choose, *, resume=False):
        """`choose(request)` gives each step. The model thinks, reports its usage from the size of what it receives,
        and refuses what a provider would. Returns the requests, parsed."""
        requests, faults = [], []

        def answer(request, body):
            if not request.path.partition("?")[0].endswith(("/messages", "/responses")):
                return 404, "application/json", b"{}"
            sent = json.loads(body)
            fault = None if self.compactions else self.history.fault(sent)  # Claude Code's own keeps old thinking
            if fault:
                faults.append(fault)
                return 400, "application/json", json.dumps({"error": {"message": fault}}).encode()
            if self._asks_for_summary(sent):
                self.compactions += 1
                return _stream(self._events(Say(SUMMARY), 100))
            requests.append(sent)
            self.served_model = sent["model"]  # on a resume, Claude Code drops the thinking of any other
            tokens = int(len(body) / self.history.format.policy.bytes_per_token)
            return _stream(self._events(choose(sent), tokens, signature_for(self.history, sent).ljust(2000, "A")))

        with http_stub(answer) as url:
            self._launch(url, prompt, resume)
        assert not faults, faults
        return requests

    def _start(self, *command, **env):
        done = self.developer.run(*(("ctxbox", "wrap", "--") if self.wrapped else ()), *command, **env)
        self.stderr = done.stderr
        return done


class ClaudeCode(_RealAgent):
    name = "claude-code"
    history = MessagesHistory
    program = _binary("claude_agent_sdk", "_bundled/claude")
    # What a user would approve when asked. Reading back needs only what `ctxbox init` allows.
    approved = "Bash,Read,Grep,Edit,Write,Agent,Skill,mcp__ctxbox__ctx_execute,mcp__ctxbox__ctx_note"

    def __init__(self, developer, *, wrapped=False, trusted=True):
        super().__init__(developer, wrapped=wrapped)
        state = {"projects": {str(developer.project): {"hasTrustDialogAccepted": trusted}}}
        file = developer.home / ".claude.json"
        earlier = json.loads(file.read_text()) if file.exists() else {}
        file.write_text(json.dumps(earlier | state))

    def shell(self, command, **options):
        return Call("Bash", {"command": command}, **options)

    def create(self, path, text):
        return Call("Write", {"file_path": str(self.developer.project / path), "content": text})

    def environment(self, url):
        return {
            "TMPDIR": str(self.developer.home),
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "MCP_TIMEOUT": "100000",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
        }

    def _launch(self, url, prompt, resume):
        self.output = self._start(
            self.program,
            *("-p", prompt, "--output-format", "json", "--permission-mode", "default"),
            *("--allowedTools", self.approved),
            *(("--resume", self.session) if resume else ()),
            CLAUDE_CODE_AUTO_COMPACT_WINDOW="100000",
            **self.environment(url),
        ).stdout
        self.session = json.loads(self.output)["session_id"]

    def _asks_for_summary(self, sent):
        last = json.dumps(next(message for message in reversed(sent["messages"]) if message["role"] == "user"))
        return "<summary>" in last and "Some work was done." not in last

    def _events(self, step, tokens, signature=""):
        usage = self._usage(tokens)
        message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "content": []}
        message["model"] = self.served_model
        stop = {"stop_reason": "end_turn" if isinstance(step, Say) else "tool_use"}
        blocks = [self._block(each) for each in (step, *getattr(step, "beside", ()))]
        if getattr(step, "says", ""):
            blocks.insert(0, self._block(Say(step.says)))
        if signature:
            blocks.insert(
                0, ({"type": "thinking", "thinking": ""}, {"type": "signature_delta", "signature": signature})
            )
        events = [{"type": "message_start", "message": message | {"usage": usage}}]
        for index, (block, delta) in enumerate(blocks):
            events += [
                {"type": "content_block_start", "index": index, "content_block": block},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        return [*events, {"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]

    def _usage(self, tokens):
        return {"input_tokens": tokens, "output_tokens": 5}

    def _block(self, step):
        if isinstance(step, Say):
            return {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
        name = f"mcp__ctxbox__{step.tool}" if step.tool.startswith("ctx_") else step.tool
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": {}}
        return block, {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}


class Codex(_RealAgent):
    """With this model, Codex offers each tool directly."""

    name = "codex"
    model = "gpt-5.5"
    history = ResponsesHistory
    flags = ()
    continuation = "resume"  # or "fork"

    def shell(self, command, **options):
        return Call("exec_command", {"cmd": command, "login": False}, **options)

    def create(self, path, text):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch")

    def _launch(self, url, prompt, resume):
        folder = self.developer.home / ".codex"
        folder.mkdir(exist_ok=True)
        config = folder / "config.toml"
        _, *wiring = (config.read_text() if config.exists() else "").partition("[mcp_servers.ctxbox]")
        config.write_text(f"""
            model = "{self.model}"
            model_provider = "mock"
            approval_policy = "never"
            sandbox_mode = "workspace-write"
            web_search = "disabled"
            check_for_update_on_startup = false
            model_auto_compact_token_limit = 150000
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false
            features.apps = false
            tools.update_plan.enabled = true
            projects."{self.developer.project}".trust_level = "trusted"
            [model_providers.mock]
            name = "mock"
            base_url = "{url}/v1"
            env_key = "MOCK_KEY"
            wire_api = "responses"
            {"".join(wiring)}
        """)
        self.output = self._start(
            _binary("codex_cli_bin", "bin/codex"),
            *("exec", *self.flags, "--json", "--dangerously-bypass-hook-trust"),
            *((self.continuation, self.session) if resume else ()),
            prompt,
            CODEX_HOME=str(folder),
            MOCK_KEY="dummy",
        ).stdout
        self.session = json.loads(self.output.partition("\n")[0])["thread_id"]

    def _asks_for_summary(self, sent):
        return "CONTEXT CHECKPOINT COMPACTION" in json.dumps(sent["input"][-1])

    def _events(self, step, tokens, signature=""):
        text = step.text if isinstance(step, Say) else step.says
        message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        items = [message] if text else []
        if isinstance(step, Call):
            items.append(self._call(step) | {"call_id": f"call_{next(_ids)}"})
        response = {"id": f"resp_{next(_ids)}"}
        usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
        thinking = [{"type": "reasoning", "summary": [], "encrypted_content": signature}] if signature else []
        return [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in thinking + items),
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]

    def _call(self, step):
        if isinstance(step.arguments, str):
            return {"type": "custom_tool_call", "name": step.tool, "input": step.arguments}
        namespace = {"namespace": "mcp__ctxbox"} if step.tool.startswith("ctx_") else {}
        if step.tool in ("spawn_agent", "wait_agent"):
            namespace = {"namespace": "multi_agent_v1"}
        return {"type": "function_call", "name": step.tool, "arguments": json.dumps(step.arguments)} | namespace


class CodexInCodeMode(Codex):
    """The model calls every tool from JavaScript, inside one `exec` tool."""

    model = "gpt-6.1-sol"

    def _call(self, step):
        name = f"mcp__ctxbox__{step.tool}" if step.tool.startswith("ctx_") else step.tool
        script = f"text(await tools.{name}({json.dumps(step.arguments)}))"
        return {"type": "custom_tool_call", "name": "exec", "input": script}


REAL_AGENTS = (ClaudeCode, Codex, CodexInCodeMode)
