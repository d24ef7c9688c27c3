"""Cuts a message into sentences, and tells them from what was pasted or injected around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile

from ctxbox.base.markdown import fenced
from ctxbox.base.text import TERMINAL_CODE, clean

# Clients wrap their own notices in tags with compound names. A user's `<div>` or `<my-button>` is left alone.
_INJECTED = re.compile(
    r"<(system[-_]\w{1,30}|ide_\w{1,30}|(?:local-)?command-(?:message|stdout|stderr|caveat)|bash-\w{1,30}"
    r"|task-notification|teammate-message|[\w-]{1,30}-hook|hook_\w{1,30}|environment_context|user_instructions"
    r"|session_knowledge|turn_aborted|subagent_notification|additional_data|attached_files)(?: [^<>]{0,300})?>"
)
_MAX_UNCLOSED_TAGS = 8  # each costs a search to the end of the text
_COMMAND_TAG = re.compile(r"</?(?:command-name|command-args|user_query)>")
_UNPRINTABLE = re.compile(TERMINAL_CODE + r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_QUOTATION_OR_TERMINAL = re.compile(r"\s{0,3}[>$➜❯⏺] ")
_MACHINE_LINE = re.compile(
    r"""\s{0,8}(?:[│┃|⎿✗✓×{}<]|@@|//|/\*|\#!|--+\ ?\w|\+\+\+|={3}|E\ {2}|at\ \S{1,200}\ ?\(|File\ "|Traceback
        | npm\ [EWew]|\[[^\]]{2,40}\][^(]|\d{4}-\d\d-\d\d|(?:\w{3}\ +\d+\ )?\d\d:\d\d:\d\d|\w{1,30}=\S
        | \S{1,40}\ {3,}\S|[\w./\\-]{1,200}(?::\d+:|\(\d+,\d+\))|\d{1,5}:\d{1,4}\s|"[^"]{1,60}":
        | [\w.]{0,60}(?:Error|Exception|\wWarning)(?:\[\w{1,9}\])?:|(?:error|warning|fatal|hint|panic|remote)[:\[]
        | (?:ERROR|WARN|WARNING|INFO|DEBUG|FAILED|FAIL|Uncaught)\b|exit\ (?:status|code)\ \d
        | goroutine\ \d|[\w./\\-]{1,200}:\d+(?:\ \+0x|$)
        | (?:def|class|const|let|func|import|from)\ \w{1,60}\ ?[(:=])""",
    re.VERBOSE,
)
_CODE_ENDINGS = ("{", "}", ");", "\\")
_LETTERS = re.compile(r"[^\W\d_]|\s")
_PROSE_LETTER_SHARE = 0.85
_PROSE_BYTES = 12
_INTRODUCES_PASTE = re.compile(
    r"(?:\b(?:says|said|wrote|reads|prints|printed|output|logs?|error|trace|traceback)"
    r"|(?:报错|日志|输出|提示|写道|写着)(?:信息)?(?:如下|是)?)[:：]$",
    re.IGNORECASE,
)
_LIST_ITEM = re.compile(r"\s{0,12}(?:[-*•] |\d{1,2}[.)] |\d{1,2}、)")
_WRAPPED_LINE_CHARS = 60
_REMARK_LINES = 3
# "You can force-push." is not what the user said, if "But only to my branch." follows.
_QUALIFIER = (
    r"\s{0,12}(?:[-*•] )?\(?(?:(?i:but|unless|except(?:ions?)?|however|only (?:if|when|after|once)"
    r"|(?:that|this)(?: is|['’]s) (?:wrong|outdated)|aber|außer|ausnahme|allerdings)\b"
    r"|但|不过|除非|前提是|ただし|でも|しかし)"
)
_QUALIFIES = re.compile(_QUALIFIER)
_NO_ABBREVIATION = r"(?<!\b[a-zA-Z]\.[a-zA-Z]\.)(?<!\b(?:vs|ca)\.)(?<!\b(?:etc|bzw|ggf)\.)"
_SENTENCE_END = re.compile(
    rf"(?<=[.!?。！？])(?!{_QUALIFIER})"
    rf"(?:(?<=[.!?])(?= ){_NO_ABBREVIATION}(?<!^\d\.)(?<!^\d\d\.)|(?<=[。！？])(?![。！？”」）]))"
)


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence of a message with any that qualifies it, or a line of a paste, or a whole fenced block."""

    text: str
    space_before: str = "\n"
    pasted: bool = False
    lead_in: int | None = None  # the index of the heading, or the line with a colon, that it stands under

    @property
    def is_list_item(self) -> bool:
        return bool(_LIST_ITEM.match(self.text))


def without_injected(text: str) -> str:
    """A prompt without the notices that the agent's client added to it."""
    kept = []
    position = 0
    unclosed: set[str] = set()
    for tag in _INJECTED.finditer(text):
        if tag.start() < position or tag[1] in unclosed or len(unclosed) > _MAX_UNCLOSED_TAGS:
            continue
        closing = f"</{tag[1]}>"
        end = text.find(closing, tag.end())
        if end < 0:
            unclosed.add(tag[1])
            continue
        kept.append(text[position : tag.start()])
        position = end + len(closing)
    return _COMMAND_TAG.sub("", "".join(kept) + text[position:]).strip()


def printable(text: str) -> str:
    """The text without colour codes and the characters that XML forbids."""
    return _UNPRINTABLE.sub("", clean(text))


def split(message: str) -> list[Sentence]:
    """Every part of a message, in order. Only white space and the fences of code blocks are lost."""
    found: list[Sentence] = []
    heading: int | None = None
    introduction: int | None = None
    for line, pasted in _passages(printable(message)):
        if pasted:
            found.append(Sentence(line, pasted=True))
            continue
        if line.startswith("#"):
            heading = None
        if not _LIST_ITEM.match(line) and (line.startswith("#") or introduction != len(found) - 1):
            introduction = None
        lead_in = heading if introduction is None else introduction
        parts = [line] if line.startswith("#") else _SENTENCE_END.split(line)
        for number, part in enumerate(filter(str.strip, parts)):
            space = part[: len(part) - len(part.lstrip())] if number else "\n"
            found.append(Sentence(part.strip(), space, lead_in=lead_in))
        if line.startswith("#"):
            heading = len(found) - 1
        elif line.rstrip("*").endswith((":", "：")):
            introduction = len(found) - 1
    return found


def _passages(text: str) -> Iterator[tuple[str, bool]]:
    """Each line or fenced block, and whether it is code, a log or a quotation."""
    lines = [line.rstrip() for line in text.split("\n")]
    for is_code, run in groupby(zip(lines, fenced(lines), strict=True), key=lambda pair: pair[1]):
        block = [line for line, _ in run]
        if not is_code:
            yield from _unfenced_passages(block)
        elif code := [line for line in block if line and not line.lstrip().startswith(("```", "~~~"))]:
            yield "\n".join(code), True


def _unfenced_passages(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """A paragraph is output if a line introduces it as such, or if a third of its lines look it."""
    introduced = False
    for paragraph in (list(run) for has_text, run in groupby(lines, key=bool) if has_text):
        machine = [_looks_machine_made(line) for line in paragraph]
        is_output = 3 * sum(machine) >= len(paragraph)
        remarks = _remarks(paragraph, machine) if is_output else []
        passages = []
        for number, line in enumerate(paragraph):
            pasted = is_output and number not in remarks
            pasted = pasted or (introduced and not _LIST_ITEM.match(line))
            passages.append((line, pasted or bool(_QUOTATION_OR_TERMINAL.match(line))))
            introduced = introduced or _introduces_paste(line)
        introduced = _introduces_paste(paragraph[-1])
        yield from _unwrapped(passages)


def _remarks(output: list[str], machine: list[bool]) -> list[int]:
    """The numbers of the lines of prose directly above and below a paste, where people write their question."""

    def is_remark(number: int) -> bool:
        return not machine[number] and _is_prose(output[number])

    below = takewhile(is_remark, reversed(range(len(output))[-_REMARK_LINES:]))
    return [*filter(is_remark, [0]), *below]


def _introduces_paste(line: str) -> bool:
    return line.endswith((":", "：")) and bool(_INTRODUCES_PASTE.search(line[-40:]))


def _looks_machine_made(line: str) -> bool:
    return bool(line.endswith(_CODE_ENDINGS) or _MACHINE_LINE.match(line) or _QUOTATION_OR_TERMINAL.match(line))


def _is_prose(line: str) -> bool:
    start = line[:200]
    is_wordy = len(_LETTERS.findall(start)) >= _PROSE_LETTER_SHARE * len(start)
    return is_wordy and len(start.encode()) >= _PROSE_BYTES and not line[0].isspace()


def _unwrapped(passages: list[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    """Joins the lines of wrapped prose, since half of a sentence can say the opposite of the whole."""
    joined: list[tuple[list[str], bool]] = []
    last_prose = ""
    for line, pasted in passages:
        if last_prose and not pasted and _runs_on(last_prose, line):
            joined[-1][0].append(f" {line.strip()}")
        elif last_prose and not pasted and _is_qualified(last_prose, line):
            joined[-1][0].append(f"\n{line.strip()}")
        else:
            joined.append(([line if pasted else line.strip()], pasted))
        last_prose = "" if pasted else line
    return (("".join(parts), pasted) for parts, pasted in joined)


def _is_qualified(line: str, following: str) -> bool:
    is_lead_in = line.startswith("#") or line.endswith((":", "："))
    return not is_lead_in and bool(_QUALIFIES.match(following))


def _runs_on(line: str, following: str) -> bool:
    if len(line) < _WRAPPED_LINE_CHARS or line.startswith("#") or following.startswith("#"):
        return False
    return not _LIST_ITEM.match(following) and not line.endswith((".", "!", "?", ":", "。", "！", "？", "："))
