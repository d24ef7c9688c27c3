"""Makes the server's decision on a result here, so that one which it would leave alone is never sent.

This is slow to import, so it serves only where a quick look cannot tell.
"""

from ctxbox.agents.contract import Checkout
from ctxbox.agents.dialect import Json
from ctxbox.agents.received import routing_config
from ctxbox.agents.table import load_agent
from ctxbox.routing.results import shorter_result
from ctxbox.sessions.observations import ToolFinished


def would_be_replaced(agent_name: str, event: Json, config_text: str | None) -> bool:
    agent = load_agent(agent_name)
    for call in agent.read(event, Checkout("", "")).observations:
        if isinstance(call, ToolFinished) and (shown_bytes := agent.abilities.replaceable_bytes(event, call)):
            return shorter_result(call, shown_bytes, routing_config(config_text), verbatim=True) is not None
    return False
