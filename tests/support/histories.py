"""Writes one conversation in either API's format, and holds a request to the rules that the providers enforce."""

import hashlib
import json
from dataclasses import dataclass, field

from ctxbox.folding.messages import MESSAGES
from ctxbox.folding.responses import RESPONSES


@dataclass
class Use:
    result: str | list
    tool: str = "Bash"
    arguments: dict = field(default_factory=lambda: {"command": "make"})


def _digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


class MessagesHistory:
    format = MESSAGES
    path = "/v1/messages"
    session_header = "x-opencode-session"

    def __init__(self):
        self.request = {"model": "m", "tools": [{"name": "mcp__ctxbox__ctx_read"}], "messages": []}
        self.entries = self.request["messages"]

    def prompt(self, text):
        self.entries.append({"role": "user", "content": text})

    def notice(self, text):
        self.entries.append({"role": "system", "content": text})

    def respond(self, *uses, text="", signature=""):
        ids = [f"toolu_{len(self.entries)}_{number}" for number in range(len(uses))]
        blocks = [{"type": "thinking", "thinking": "", "signature": signature}] if signature else []
        blocks += [{"type": "text", "text": text}] if text else []
        results = []
        for call_id, use in zip(ids, uses, strict=True):
            blocks.append({"type": "tool_use", "id": call_id, "name": use.tool, "input": use.arguments})
            results.append({"type": "tool_result", "tool_use_id": call_id, "content": use.result})
        self.entries.append({"role": "assistant", "content": blocks})
        if results:
            self.entries.append({"role": "user", "content": results})

    @staticmethod
    def parts(request):
        """Each block with its role, as the provider compares them: without cache marks."""
        parts = []
        for message in request["messages"]:
            content = message["content"]
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                parts.append({"role": message["role"]} | {k: v for k, v in block.items() if k != "cache_control"})
        return parts

    @classmethod
    def fault(cls, request):
        waiting = []
        roles = [message["role"] for message in request["messages"]]
        for number, message in enumerate(request["messages"]):
            blocks = cls.parts({"messages": [message]})
            if not blocks:
                return "an empty message"
            if {block.get("tool_use_id") for block in blocks[: len(waiting)]} != set(waiting):
                return "a call without its result"
            if any(block["type"] == "tool_result" for block in blocks[len(waiting) :]):
                return "a result without its call"
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            if message["role"] == "system":
                is_late = number == 0 or roles[number - 1] == "assistant"
                if is_late or roles[number + 1 : number + 2] == ["user"]:
                    return "a misplaced system message"
        return "a call without its result" if waiting else _unbound_thinking(cls.parts(request), "signature")


class ResponsesHistory:
    format = RESPONSES
    path = "/v1/responses"
    session_header = "session-id"

    def __init__(self):
        tools = [{"type": "namespace", "name": "mcp__ctxbox", "tools": [{"name": "ctx_read"}]}]
        self.request = {"model": "m", "tools": tools, "input": []}
        self.entries = self.request["input"]

    def prompt(self, text, role="user"):
        self.entries.append({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})

    def notice(self, text):
        self.prompt(text, "developer")

    def respond(self, *uses, text="", signature=""):
        ids = [f"call_{len(self.entries)}_{number}" for number in range(len(uses))]
        if signature:
            self.entries.append({"type": "reasoning", "summary": [], "encrypted_content": signature})
        if text:
            content = [{"type": "output_text", "text": text}]
            self.entries.append({"type": "message", "role": "assistant", "content": content})
        for call_id, use in zip(ids, uses, strict=True):
            call = {"type": "function_call", "name": use.tool, "arguments": json.dumps(use.arguments)}
            self.entries.append(call | {"call_id": call_id} | ({"id": f"fc_{call_id}"} if signature else {}))
        for call_id, use in zip(ids, uses, strict=True):
            self.entries.append({"type": "function_call_output", "call_id": call_id, "output": use.result})

    @staticmethod
    def parts(request):
        return [{key: value for key, value in item.items() if key != "id"} for item in request["input"]]

    @classmethod
    def fault(cls, request):
        waiting = set()
        for item in request["input"]:
            if item["type"].endswith("_call") and item["type"] != "web_search_call":  # that one holds its own result
                waiting.add(item["call_id"])
            elif item["type"].endswith("_call_output"):
                if item["call_id"] not in waiting:
                    return "a result without its call"
                waiting.remove(item["call_id"])
        return "a call without its result" if waiting else _unbound_thinking(cls.parts(request), "encrypted_content")


def signature_for(kind, request):
    """What a model that binds its thinking to the history would put in its answer to this request."""
    return _chain(kind.parts(request))[-1]


def _chain(parts):
    digests = [""]
    for part in parts:
        digests.append(_digest([digests[-1], part]))
    return digests


def _unbound_thinking(parts, key):
    for part, digest in zip(parts, _chain(parts), strict=False):
        if key in part and not part[key].startswith(digest):
            return "thinking whose history has changed"
    return None


HISTORIES = (MessagesHistory, ResponsesHistory)


def batch_of(reply, earlier_index=""):
    """A fold of one reply, as the server takes it."""
    entries = [{"kind": "reply", "words": reply, "text": reply}]
    sizes = {"index_bytes": 8000, "bytes_per_token": 3, "tokens_before": 9000, "tokens_staying": 1000}
    return {"entries": entries, "earlier_index": earlier_index, **sizes}
