import contextlib
import socket
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from tests.support.developer import Developer
from tests.support.real_agents import Call, ClaudeCode, Codex, Say
from tests.support.relay import Relay
from tests.support.server import text_of

pytestmark = pytest.mark.anyio
SCRIPT = {"language": "shell", "code": "echo back"}


async def introduction(client):
    tools = [(tool.name, tool.description, tool.input_schema, tool.meta) for tool in (await client.list_tools()).tools]
    return client.protocol_version, client.server_info, client.server_capabilities.tools, client.instructions, tools


@pytest.mark.parametrize(("mode", "silently"), [("legacy", False), ("auto", False), ("legacy", True)])
async def test_an_agent_that_starts_while_the_server_is_away_has_the_tools_once_it_is_back(
    user, project, mode, silently
):
    async with user.http(project, mode) as client:
        expected = await introduction(client)
    server = urlsplit(user.url)
    with Relay((server.hostname, server.port)) as relay:
        bridge = replace(user, url=f"http://127.0.0.1:{relay.address[1]}").bridge(project, mode)
        async with contextlib.AsyncExitStack() as session:
            with relay.cut(silently=silently):
                client = await session.enter_async_context(bridge)
                assert await introduction(client) == expected
                if not silently:
                    refusal = await client.call_tool("ctx_execute", SCRIPT)
                    assert refusal.is_error and "ctxbox server" in text_of(refusal)
            assert text_of(await client.call_tool("ctx_execute", SCRIPT)) == "back\n"


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_a_real_client_that_has_never_reached_the_server_can_call_its_tools(tmp_path, kind):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        developer = Developer(tmp_path, url=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        developer.run("ctxbox", "init", "--agent", kind.name)
        requests = kind(developer).run("Count the files", Call("ctx_execute", SCRIPT), Say("Done."))
    assert "Think in code" in requests[0] and "cannot reach the ctxbox server" in requests[1]
    assert developer.spooled()  # so the hook's command ran too
