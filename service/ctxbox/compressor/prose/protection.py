"""What prose compression must not touch: whole lines (code, data, drafts, warnings) and spans within a line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ctxbox.base.markdown import fenced

MAX_LINE_CHARS = 5_000  # a longer line is data, not prose

# A paragraph that holds one of these keeps its full text, as does the section under a heading that does.
WARNING = re.compile(
    r"\b(?:warning(?=\W{0,2}[:!]|\W*+$)|caution|danger|hazard|careful|beware|important\W{0,2}:|secur|insecure|unsafe|vulnerab"
    r"|exploit|injection|xss|csrf|cve-|credential|password|secret|private key|api key|access token|leak|expos(?:e|ing)"
    r"|irrevers|permanent|destr(?:oy|uct)|undone|undo\b|unrecoverable|data loss|lose\b|be lost|wipe|erase"
    r"|delet|overwrit|purge|force[- ]push|back(?:ed)? ?up|rm -"
    r"|drop (?:the |this )?(?:\w{1,30} )?(?:table|database|column)|truncate|reset --hard|production)|--force|[⚠🚨]"
    r"|\b(?:remov(?:e|es|ing) (?:all|every)|sudo|as root|firewall|privilege)"
    r"|警告|注意|小心|危险|安全|漏洞|注入|泄露|泄漏|密码|密钥|凭证|不可逆|永久|撤销|无法恢复|不可恢复|丢失|删除|清空|覆盖|备份|生产环境",
    re.IGNORECASE,
)
NEGATION = re.compile(
    r"\b(?:not|no|never|none|nothing|nobody|neither|nor|without|cannot|hardly|unless|except)\b|n['’]t\b|[不没无非别勿未否]",
    re.IGNORECASE,
)
# What follows one of these may be a message, a name or a command, quoted without marks.
UNMARKED_QUOTATION = re.compile(
    r"\b(?:message|says|said|prints|printed|named|called|titled)\b"
    r"|\b(?:run|type|execute) (?!(?:the|an?|it|this|that|them|these|all|your|with|in|on|and|to)\b)[a-z]",
    re.IGNORECASE,
)

# From such a line on, the message may be giving someone's exact words: a letter, a draft or a program's output.
_STARTS_VERBATIM = re.compile(
    r"\W{0,4}(?:dear|hi|hello|hey|greetings|subject|to whom)\b|尊敬的|亲爱的"
    r"|[^.!?。]{1,40}[,，]\W{0,3}$"  # a name that is greeted
    r"|[-*_=]{3,}\s*+$",  # a rule across the page
    re.IGNORECASE,
)
_RAW_HTML = re.compile(r"<(pre|code|blockquote|script|style)\b", re.IGNORECASE)
# Prose starts with a capital. A command or a pasted message often does not, and a list may hold data.
_NOT_PROSE_START = re.compile(r"[\s>|$%@<{}#+•-]|//|/\*|\* |\d|[a-z]")
_CODE_OR_ERROR = re.compile(
    r"[={}|]|&&|;\s*+$|(?:^|\s)(?:--?[A-Za-z]|#|//)|\w\(\S|\b(?:ERROR|FATAL|FAIL|FAILED|WARN|INFO|DEBUG|SELECT)\b"
    r"|[:：][\s*]*+\S"  # what follows a colon may be quoted without marks
    r"|[,;]\S|\t"  # a row of a table
)
_SPAN = re.compile(
    r"(?<!`)(`{1,3}+)(?!`).{1,500}?(?<!`)\1(?!`)"
    r'|"[^"]{0,500}+"|“[^“”]{0,500}+”|「[^「」]{0,500}+」|『[^『』]{0,500}+』|《[^《》]{0,500}+》|«[^«»]{0,500}+»'
    r"|(?<![A-Za-z0-9])['‘](?:[^'‘’]|(?<=\w)['’](?=[a-z])){1,300}+['’]"
    r"|\[[^\[\]]{0,300}+\](?:\([^()\s]{0,500}+\))?"
    r"|(?<![\w*])([*_])[^\W_][^*_]{0,60}+\2(?![\w*])"  # a stressed word is meant
    r"|(?<![A-Za-z0-9_/\\.~@:-])(?=[A-Za-z.~@:-]*?(?:[0-9_/\\]|\.[A-Za-z]))[A-Za-z0-9_/\\.~@:-]*[A-Za-z0-9_/\\]"
)
_QUOTE_MARKS = re.compile(r'[`"“”「」]')
_PLACEHOLDER_BASE = 0xE000  # the private use area: no rule matches these
PLACEHOLDER = re.compile("[\ue000-\uf8ff]")


@dataclass(frozen=True)
class Masked:
    """A line with one placeholder character for each protected span."""

    text: str
    spans: tuple[str, ...]

    def restore(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda match: self.spans[ord(match[0]) - _PLACEHOLDER_BASE], text)


def mask(line: str) -> Masked | None:
    """None if the line may be code, a command, a message or data, or if its quotation marks do not pair up."""
    if len(line) > MAX_LINE_CHARS or _NOT_PROSE_START.match(line) or PLACEHOLDER.search(line):
        return None
    spans: list[str] = []

    def hide(match: re.Match[str]) -> str:
        spans.append(match[0])
        return chr(_PLACEHOLDER_BASE + len(spans) - 1)

    text = _SPAN.sub(hide, line)
    return None if _QUOTE_MARKS.search(text) or _CODE_OR_ERROR.search(text) else Masked(text, tuple(spans))


def editable(lines: list[str]) -> set[int]:
    """The indexes of the lines that are a paragraph by themselves, outside code, quotations and warnings.

    A paragraph of several lines may be a table, a list, a poem or a pasted text, so it always stays.
    """
    is_prose = [not inside for inside in _in_code(lines)]
    found: set[int] = set()
    in_warning_section = in_quotation = False
    for paragraph in _paragraphs(lines, is_prose):
        texts = [lines[index][:MAX_LINE_CHARS] for index in paragraph]
        if any(map(_STARTS_VERBATIM.match, texts)):
            break
        if texts[0].startswith("#"):
            in_warning_section = WARNING.search(texts[0]) is not None
        if len(texts) == 1 and not (in_warning_section or in_quotation or WARNING.search(texts[0])):
            found.add(paragraph[0])
        in_quotation ^= sum(len(_QUOTE_MARKS.findall(text)) for text in texts) % 2 == 1
        if _introduces_text(lines, is_prose, paragraph[-1]):
            break
    return found


def _introduces_text(lines: list[str], is_prose: list[bool], index: int) -> bool:
    """Whether the line ends in a colon, and what it announces has no code fence to show where that ends."""
    return lines[index].rstrip("*\r ").endswith((":", "：")) and all(is_prose[index : index + 3])


def _in_code(lines: list[str]) -> Iterator[bool]:
    closing_tag = ""
    for line, is_fenced in zip(lines, fenced(lines), strict=True):
        if not is_fenced and not closing_tag and "<" in line:
            tag = _RAW_HTML.search(_SPAN.sub("", line[:MAX_LINE_CHARS]))
            closing_tag = f"</{tag[1].lower()}" if tag else ""
        yield is_fenced or bool(closing_tag)
        if closing_tag in line.lower():
            closing_tag = ""


def _paragraphs(lines: list[str], is_prose: list[bool]) -> Iterator[list[int]]:
    paragraph: list[int] = []
    for index, line in enumerate(lines):
        belongs = is_prose[index] and bool(line.strip())
        if paragraph and (not belongs or line.startswith("#")):
            yield paragraph
            paragraph = []
        if belongs:
            paragraph.append(index)
    if paragraph:
        yield paragraph
