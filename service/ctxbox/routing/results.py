"""After a call: whether its result is replaced, and by what.

The hook is stricter than our own tools, since the agent did not ask for a digest. A replacement never hides how a
command ended, and is never longer than what the agent would have shown. A list loses no item, and a command that
prints a file or a diff is never altered.
"""

import re
from dataclasses import dataclass

from ctxbox.agents.dialect import SERVER_NAME
from ctxbox.base.text import RESULT_LIMIT_BYTES, size
from ctxbox.compressor.digest.for_hook import strict_digest
from ctxbox.compressor.digest.output import DEFAULT_LIMIT_BYTES
from ctxbox.compressor.prose.shortening import Level, compress_prose
from ctxbox.config.project import ProjectConfig
from ctxbox.routing.exclusions import excludes_call
from ctxbox.routing.printing import Output, output_of
from ctxbox.sessions import observations as seen

_NOTES_BYTES = 160  # room for what `with_handle` and an agent's `reply` add
_SMALLEST_DIGEST_BYTES = 2000 - _NOTES_BYTES  # with them, it fits in the place of an agent's own preview
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_FILE_TOOL_WORDS = frozenset(["read", "file", "files", "cat", "diff", "source", "blob", "symbol"])


@dataclass(frozen=True)
class Shorter:
    text: str
    lossless: bool = False  # if not, the result must be stored, and its handle added

    def with_handle(self, handle: str) -> str:
        return f"{self.text.rstrip()}\n[ctxbox shortened this. The full text is {handle}: use ctx_read or ctx_search]"


def shorter_result(
    call: seen.ToolFinished, shown_bytes: int, config: ProjectConfig, *, verbatim: bool, full_prose: bool = False
) -> Shorter | None:
    """What to show instead; None if the result stays. With its notes, it is never more than the agent would show.

    `shown_bytes` is how much of the result that is. `verbatim` says that nothing in the result was redacted: if
    anything was, the agent must not be given our copy as if it were all there.
    """
    if isinstance(call.action, seen.RunSubagent):
        may_tighten = verbatim and config.prose and not full_prose
        shorter = Shorter(compress_prose(call.output, level=Level.TIGHT)) if may_tighten else None
    elif config.digest and not excludes_call(config, call.action):
        shorter = _digest(call, shown_bytes, verbatim)
    else:
        shorter = None
    return shorter if shorter and size(shorter.text) + _NOTES_BYTES <= shown_bytes else None


def source(action: seen.Action) -> str:
    """The name under which a result is stored."""
    match action:
        case seen.Shell(command):
            return command
        case seen.CallMcp(server, tool):
            return f"{server}.{tool}"
        case seen.RunSubagent(_, task):
            return f"subagent: {task}"
        case _:
            return "tool output"


def _digest(call: seen.ToolFinished, shown_bytes: int, verbatim: bool) -> Shorter | None:
    kind = _kind_of_output(call.action)
    if kind is Output.EXACT:
        return None
    may_lose_lines = kind is Output.OTHER and size(call.output) > RESULT_LIMIT_BYTES
    # Less than half is not worth the chance that the agent has to fetch what was left out.
    limit_bytes = min(max(shown_bytes // 2, _SMALLEST_DIGEST_BYTES), DEFAULT_LIMIT_BYTES) if may_lose_lines else 0
    digest = strict_digest(call.output, limit_bytes=limit_bytes)
    if digest is None:
        return None
    is_allowed = verbatim if digest.lossless else may_lose_lines
    return Shorter(digest.text, digest.lossless) if is_allowed else None


def _kind_of_output(action: seen.Action) -> Output:
    match action:
        case seen.Shell(line):
            return output_of(line)
        case seen.OtherTool("Grep"):
            return Output.HITS
        case seen.CallMcp(server, tool) if server != SERVER_NAME:
            reads_files = not _FILE_TOOL_WORDS.isdisjoint(map(str.lower, _WORD.findall(tool)))
            return Output.EXACT if reads_files else Output.OTHER
        case _:
            return Output.EXACT
