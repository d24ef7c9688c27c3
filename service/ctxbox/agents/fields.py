"""Reading events whose fields may be missing or of another type."""

from collections.abc import Mapping

from ctxbox.agents.contract import Fields


def text(source: Fields, *keys: str) -> str:
    """The first of these fields that holds text or a whole number."""
    for key in keys:
        value = source.get(key)
        if type(value) in (str, int) and value != "":
            return str(value)
    return ""


def mapping(source: Fields, key: str) -> Fields:
    value = source.get(key)
    return value if isinstance(value, Mapping) else {}


def mappings(source: Fields, key: str) -> list[Fields]:
    value = source.get(key)
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list) else []


def output_text(response: object) -> str:
    """The text of a tool's result: a string, MCP content blocks, or an object that holds either."""
    if isinstance(response, list):
        return "\n".join(filter(None, map(output_text, response)))
    if isinstance(response, Mapping):
        keys = ("stdout", "stderr", "text", "content", "file", "result", "output")
        return output_text([response.get(key) for key in keys])
    return response if isinstance(response, str) else ""
