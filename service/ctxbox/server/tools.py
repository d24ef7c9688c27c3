"""The MCP tools: how each is described, in as few bytes as will do, and which use case answers it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from ctxbox.app.call import Call
from ctxbox.app.tools.batch import BatchRequest
from ctxbox.app.tools.fetch import FetchRequest
from ctxbox.app.tools.index import IndexRequest
from ctxbox.app.tools.notes import NoteRequest
from ctxbox.app.tools.read import ReadRequest
from ctxbox.app.tools.reply import Reply
from ctxbox.app.tools.scripts import ExecuteFileRequest, ExecuteRequest
from ctxbox.app.tools.search import SearchRequest
from ctxbox.app.tools.statistics import StatsRequest
from ctxbox.server.services import Services

A = TypeVar("A", bound=BaseModel)


class Effect(Enum):
    """What a tool does beside answering. Keeping a copy of what it read, under a handle, counts as nothing."""

    NONE = auto()
    ADDS_TO_STORE = auto()
    READS_WEB = auto()
    MAY_USE_NETWORK = auto()  # on a server that allows any host


@dataclass(frozen=True, kw_only=True)
class Tool(Generic[A]):
    name: str
    description: str  # for the model, which pays for each byte in every conversation
    manual: str  # for people; scripts/write-reference puts it in the reference
    arguments: type[A]
    use_case: Callable[[Services], Callable[[Call, A], Awaitable[Reply]]]
    effect: Effect = Effect.NONE
    described_before: tuple[str, ...] = ()  # arguments that an earlier tool has explained

    def hints(self, *, has_network: bool) -> dict[str, bool]:
        """MCP's annotations. Unless they say otherwise, a tool is not read-only, and is destructive.

        Codex asks before a call unless the tool is read-only, or neither destructive nor open to the world.
        """
        if self.effect is Effect.ADDS_TO_STORE:
            return {"destructiveHint": False, "openWorldHint": False}
        if self.effect is Effect.READS_WEB:  # a URL can carry data out
            return {"destructiveHint": False, "openWorldHint": True}
        if self.effect is Effect.MAY_USE_NETWORK and has_network:  # a script may send DELETE to an allowed host
            return {"readOnlyHint": False, "openWorldHint": True}
        return {"readOnlyHint": True, "openWorldHint": False}

    def input_schema(self) -> dict[str, Any]:
        schema = self.arguments.model_json_schema()
        lean = _lean(schema, schema.get("$defs", {}))
        for name in self.described_before:
            del lean["properties"][name]["description"]
        return lean


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="ctx_execute",
        description=(
            "Run a script in a fresh sandbox, in the project's folder (read-only; /tmp is writable). "
            "Only stdout returns. Has python3 node git rg jq yq gawk sqlite3 ctags ast-grep, archivers; "
            "Python yaml pandas openpyxl duckdb requests bs4; JS js-yaml d3-dsv."
        ),
        manual=(
            "Runs a script over the project and returns its stdout. Long output becomes a digest with a handle, or, "
            "with `intent`, the passages that answer it. `include` brings git-ignored files into a mirror."
        ),
        arguments=ExecuteRequest,
        use_case=lambda services: services.scripts.execute,
        effect=Effect.MAY_USE_NETWORK,
    ),
    Tool(
        name="ctx_execute_file",
        description="ctx_execute with a file's text in the variable FILE_CONTENT, and its path in FILE_PATH.",
        manual=(
            "Does the same, with the text of a file or a handle in the variable `FILE_CONTENT` and its path in "
            "`FILE_PATH`. A `.gz`, `.tgz`, `.bz2` or `.xz` file is unpacked. For a binary file, open `FILE_PATH`."
        ),
        described_before=("language", "intent"),
        arguments=ExecuteFileRequest,
        use_case=lambda services: services.scripts.execute_file,
    ),
    Tool(
        name="ctx_batch_execute",
        description="Run up to 20 sandboxed shell commands. Returns digests and passages for `queries`.",
        manual=(
            "Runs up to 20 shell commands, each a string or `{label, command}`. It stores their output, "
            "and returns a digest of each and the passages that answer `queries`."
        ),
        arguments=BatchRequest,
        use_case=lambda services: services.batches.execute,
    ),
    Tool(
        name="ctx_index",
        description="Make a file, folder or text searchable.",
        manual=(
            "Makes `content`, or the file or folder at `path`, searchable under the label `source`. Of a folder it "
            "takes the text files that git does not ignore. Indexing a folder again erases the files that have gone "
            "from it."
        ),
        arguments=IndexRequest,
        use_case=lambda services: services.indexing.index,
        effect=Effect.ADDS_TO_STORE,
    ),
    Tool(
        name="ctx_fetch_and_index",
        description="Make a URL searchable. Returns its outline.",
        manual=(
            "Fetches a page in a sandbox, stores it as Markdown, and returns its handle and outline. It runs no "
            "JavaScript, and refuses binary files such as PDFs. `force` skips the cache."
        ),
        arguments=FetchRequest,
        use_case=lambda services: services.fetching.fetch,
        effect=Effect.READS_WEB,
    ),
    Tool(
        name="ctx_search",
        description=(
            "Search stored outputs, documents and this session, several queries at once. "
            'With none, source "session" or an id gives a recap, and "history" lists earlier and shared sessions.'
        ),
        manual=(
            "Returns `limit` passages for each query: by default 3, or 10 from a session. `source` is part of a "
            "label, a handle, `session`, `history` or a session's id. Without queries, the last three give a recap or "
            "a list of sessions."
        ),
        arguments=SearchRequest,
        use_case=lambda services: services.searching.search,
    ),
    Tool(
        name="ctx_read",
        description="Read a stored output: a range of lines, or those that match `pattern`.",
        manual=(
            "Returns numbered lines of a stored text, or those that match `pattern`. That is an RE2 expression, in "
            "which case matters only if it has a capital. `column` continues a long line. `max_bytes` is 8,192 by "
            "default, and at most 32,768."
        ),
        arguments=ReadRequest,
        use_case=lambda services: services.reading.read,
    ),
    Tool(
        name="ctx_note",
        description="Record a sentence that must survive a compaction.",
        manual=(
            "Records a `decision`, `constraint`, `rejected`, `blocker` or `plan` for this session's snapshot. It "
            "needs the hooks."
        ),
        arguments=NoteRequest,
        use_case=lambda services: services.notes.add,
        effect=Effect.ADDS_TO_STORE,
    ),
    Tool(
        name="ctx_stats",
        description="Tokens and bytes saved.",
        manual="Returns the figures of `ctxbox stats` for this project and the last 30 days.",
        arguments=StatsRequest,
        use_case=lambda services: services.statistics.describe,
    ),
)


def _lean(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Without titles, defaults, references and nullable unions, which cost context and which some agents reject."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    if "anyOf" in schema:
        schema = _lean(schema["anyOf"][0], definitions) | schema
    lean: dict[str, Any] = {key: schema[key] for key in ("type", "description", "enum", "required") if key in schema}
    if "items" in schema:
        lean["items"] = _lean(schema["items"], definitions)
    if "properties" in schema:
        lean["properties"] = {name: _lean(value, definitions) for name, value in schema["properties"].items()}
    return lean
