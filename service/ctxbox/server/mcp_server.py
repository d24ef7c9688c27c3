"""Serves the tools through the MCP SDK."""

import asyncio
import json
from dataclasses import asdict
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from ctxbox import __version__
from ctxbox.app.runs.workspaces import UnmetClaimError
from ctxbox.app.tools.calls import ToolCalls, UseCase
from ctxbox.base import text
from ctxbox.protocol.workspace import DEMAND_KEY
from ctxbox.routing.instructions import INSTRUCTIONS
from ctxbox.server.requests import caller_of
from ctxbox.server.services import Services
from ctxbox.server.tools import TOOLS

_LONGEST_PAUSE_SECONDS = 10
_Context = ServerRequestContext[Any, Any]


def build_mcp_server(services: Services) -> Server[Any]:
    use_cases = [UseCase(tool.name, tool.arguments, tool.use_case(services)) for tool in TOOLS]
    calls = ToolCalls(use_cases, services.lookup, services.workspaces, services.statistics)
    schemas = {tool.name: tool.input_schema() for tool in TOOLS}
    listing = _listing(has_network=bool(services.settings.network_allow))
    overhead = overhead_bytes()

    async def list_tools(context: _Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        assert context.request is not None
        attribution = services.lookup.of_request(caller_of(context.request))
        services.statistics.count_overhead(attribution, "tool list and instructions", overhead)
        return types.ListToolsResult(tools=listing)

    async def call_tool(context: _Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        assert context.request is not None
        progress = asyncio.create_task(_report_progress(context))
        try:
            reply = await calls.call(caller_of(context.request, context.meta), params.name, params.arguments)
        except UnmetClaimError as error:
            return types.CallToolResult(content=[], is_error=True, _meta={DEMAND_KEY: asdict(error.demand)})
        finally:
            progress.cancel()
        content = types.TextContent(text=reply.text)
        return types.CallToolResult(content=[content], is_error=reply.is_error)

    return Server(
        "ctxbox",
        version=__version__,
        instructions=INSTRUCTIONS,
        get_tool_input_schema=schemas.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _listing(*, has_network: bool) -> list[types.Tool]:
    return [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.input_schema(),
            annotations=types.ToolAnnotations.model_validate(tool.hints(has_network=has_network)),
            _meta={"anthropic/alwaysLoad": True},  # or Claude Code shows the model only the name
        )
        for tool in TOOLS
    ]


def listing_as_json() -> str:
    """The tool list for `ctxbox mcp` to give while the server is away. It assumes that scripts may use the network."""
    tools = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in _listing(has_network=True)]
    return json.dumps(tools, indent=1) + "\n"


def overhead_bytes() -> int:
    """What the tool list and the instructions cost a session, whether or not it calls any tool.

    Annotations and `_meta` are for the client, which does not pass them to its model.
    """
    for_model = {"name", "description", "input_schema"}
    listing = _listing(has_network=False)
    tools = (tool.model_dump_json(by_alias=True, include=for_model) for tool in listing)
    return sum(map(text.size, (INSTRUCTIONS, *tools)))


async def _report_progress(context: _Context) -> None:
    """Keeps clients and proxies from giving up on a long run."""
    seconds = 0
    while True:
        pause = min(seconds + 2, _LONGEST_PAUSE_SECONDS)  # hundreds of calls may be waiting
        await asyncio.sleep(pause)
        seconds += pause
        await context.session.report_progress(seconds, message=f"running for {seconds} s")
