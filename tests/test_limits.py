"""Just past each limit comes a refusal that names it, and just below, the work is done. Memory and time are capped."""

import json

import psutil
import pytest

from ctxbox.client.hook.main import MAX_EVENT_BYTES
from ctxbox.config.server import MAX_REQUEST_BYTES, MAX_SCRIPT_BYTES
from tests.support.developer import Developer
from tests.support.payloads import envelope
from tests.support.postgres import scratch_database
from tests.support.server import Server, text_of

pytestmark = pytest.mark.anyio

CAPPED = ("sh", "-c", 'ulimit -d 600000; ulimit -t 30; exec "$@"', "sh")  # KiB, and seconds of CPU


@pytest.fixture(scope="module")
def server(postgres_url, template, root, tmp_path_factory):
    with (
        scratch_database(postgres_url, template) as (_, url),
        Server(url, tmp_path_factory.mktemp("capped"), root, pool_size=0) as server,
    ):
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, (2**30, 2**30))
        process.rlimit(psutil.RLIMIT_CPU, (120, 120))
        yield server
    assert "Traceback" not in server.log.read_text()


def commands(count):
    return {"commands": [{"label": "x", "command": "true"}] * count}


@pytest.mark.parametrize(
    ("tool", "arguments", "limit", "refusal"),
    [
        ("ctx_execute", lambda n: {"language": "shell", "code": "#" * n}, MAX_SCRIPT_BYTES, "2,097,152 bytes"),
        ("ctx_batch_execute", commands, 20, "at most 20"),
        ("ctx_search", lambda n: {"queries": ["word " * 10_000] * n}, 20, "at most 20"),
    ],
)
async def test_a_tools_argument(user, tool, arguments, limit, refusal):
    assert not (await user.call(tool, **arguments(limit))).is_error
    assert refusal in text_of(await user.call(tool, **arguments(limit + 1)))


async def test_a_line_as_long_as_a_request_is_indexed_and_a_longer_request_is_refused(user, project):
    async with user.bridge(project) as client:
        line = "ab12 " * (MAX_REQUEST_BYTES // 5 - 1000) + "quokka"
        assert "Indexed" in text_of(await client.call_tool("ctx_index", {"content": line}))
        assert "quokka" in text_of(await client.call_tool("ctx_search", {"queries": ["quokka"]})).partition("---")[2]
        refused = await client.call_tool("ctx_index", {"content": line + " " * 10_000})
        assert refused.is_error and f"{MAX_REQUEST_BYTES:,} bytes" in text_of(refused)
    user.request("POST", "/v1/purge", json={"all": True})


@pytest.mark.parametrize("version", ["2025-06-18", "2026-07-28"])
def test_a_deeply_nested_mcp_request_is_refused(user, version):
    headers = {"MCP-Protocol-Version": version, "Accept": "application/json, text/event-stream"}
    reply = user.request("POST", "/mcp", headers=headers | {"Content-Type": "application/json"}, content="[" * 10**6)
    assert reply.status_code == 400 and "Parse error" in reply.text


def test_a_batch_of_hook_events(user):
    def send(*lines):
        return user.request("POST", "/v1/hooks", content="\n".join(lines)).json()

    assert send(*(envelope("UserPromptSubmit") for _ in range(1000)))["skipped"] == []
    assert "at most 1000 events" in send(*["{}"] * 1001)["error"]
    assert "4,194,304 bytes" in send("x" * (4 * 2**20 + 1))["error"]
    assert len(send("[" * 10**6, envelope("UserPromptSubmit"))["skipped"]) == 1


def test_a_hooks_payload(user, project):
    developer = Developer(project, user.url, user.token)

    def complaint(prompt, nesting=1):
        payload = json.dumps({"session_id": "s1", "hook_event_name": "UserPromptSubmit", "prompt": prompt, "more": 0})
        payload = payload.removesuffix("0}") + "[" * nesting + "]" * nesting + "}"
        return developer.run(*CAPPED, "ctxbox-hook", "claude-code", input=payload).stderr

    assert complaint("Fix " + "x" * (MAX_EVENT_BYTES - 1000) + " the end") == complaint("Nested", nesting=900) == ""
    assert "over 64 MiB" in complaint("x" * MAX_EVENT_BYTES)
    assert "nests too deeply" in complaint("Lost", nesting=10**6)
    vast, nested = (event["text"] for event in developer.events() if event["category"] == "prompt")
    assert vast.startswith("Fix xxx") and vast.endswith("the end") and len(vast) <= 2**16 and nested == "Nested"


def test_endless_input_to_a_command(user, project):
    developer = Developer(project, user.url, user.token)
    for command, refusal in (("exec shell", "2,097,152 bytes"), ("compress --kind output", "over 64 MiB")):
        assert refusal in developer.run(*CAPPED, "sh", "-c", f"yes | ctxbox {command}", check=False).stderr
