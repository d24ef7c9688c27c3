"""What folding needs to know of a model's API."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ctxbox.folding.history import History, Item, Json
from ctxbox.folding.policy import Policy

READ_TOOL = "ctx_read"
SEARCH_TOOL = "ctx_search"
# The index is the result of a call, since it quotes tool output, which must not pass for the user's words.
INDEX_ARGUMENTS = {"queries": [], "source": "session"}
CACHE_SECONDS = 300


@dataclass(frozen=True, kw_only=True)
class Format:
    """Its functions raise if a request has another shape."""

    policy: Policy
    read: Callable[[Json], History]
    write: Callable[[Json, Sequence[Item]], Json]  # the request, with these items as its history
    search_tool: Callable[[Json], str | None]  # what the request calls `ctx_search`; None if it lacks our tools
    cache_seconds: Callable[[Json], int] = lambda request: CACHE_SECONDS


def text_of(content: str | list[Json]) -> tuple[str, bool]:
    """The text of some content, and whether it has a part that is neither text nor an image."""
    if isinstance(content, str):
        return content, False
    texts = [part["text"] for part in content if part["type"] in ("text", "input_text", "output_text")]
    return "\n".join(texts), len(texts) + len(images_in(content)) < len(content)


def images_in(content: str | list[Json]) -> tuple[str, ...]:
    """The media type of each image in some content."""
    if isinstance(content, str):
        return ()
    images = [part for part in content if part["type"] in ("image", "input_image")]
    return tuple(str(image.get("source", {}).get("media_type", "image")) for image in images)
