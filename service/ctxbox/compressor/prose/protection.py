"""What prose compression must not touch: whole lines (code, quotations, warnings) and spans within a line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ctxbox.base.markdown import fenced

MAX_LINE_CHARS = 5_000  # a longer line is data, not prose

# A paragraph that holds one of these keeps its full text, as does the list or section that it introduces.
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
LIST_MARKER = re.compile(r"\s*+(?:[-*+•] |\d{1,3}[.)] |\d{1,3}、)")

_ANNOUNCES_QUOTATION = re.compile(
    r"(?:\b(?:error|message|output|says|said|prints|printed|wrote|shows)|错误|报错|输出|提示)[:：]\W{0,4}$",
    re.IGNORECASE,
)
_RAW_HTML = re.compile(r"<(pre|code|blockquote|script|style)\b", re.IGNORECASE)
_NOT_PROSE_START = re.compile(r"\s*+(?:[>|$%@<{}]|//|/\*|--|[-+](?![ ]))|(?: {4}|\t)")
_CODE_OR_ERROR = re.compile(
    r"[={}|]|&&|;\s*+$|(?:^|\s)(?:--?[A-Za-z]|#|//)|\w\(\S|\b(?:ERROR|FATAL|FAIL|FAILED|WARN|INFO|DEBUG|SELECT)\b"
    r"|(?i:error|exception|fatal|panic|failed|says|said|prints|message|output)\**+[:：\[]\**+ ?\S"
    r"|(?:错误|报错|异常)[:：]\S"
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
    """None if the line may be code, a command or an error message, or if its quotation marks do not pair up."""
    if len(line) > MAX_LINE_CHARS or _NOT_PROSE_START.match(line) or PLACEHOLDER.search(line):
        return None
    spans: list[str] = []

    def hide(match: re.Match[str]) -> str:
        spans.append(match[0])
        return chr(_PLACEHOLDER_BASE + len(spans) - 1)

    text = _SPAN.sub(hide, line)
    return None if _QUOTE_MARKS.search(text) or _CODE_OR_ERROR.search(text) else Masked(text, tuple(spans))


def editable(lines: list[str]) -> list[bool]:
    """For each line, whether it lies outside code blocks, quotations that span lines, and warnings."""
    is_prose = [not inside for inside in _in_code(lines)]
    flags = [not line.strip() and prose for line, prose in zip(lines, is_prose, strict=True)]
    in_section = warned = announced = in_quotation = quoting = False
    for paragraph in _paragraphs(lines, is_prose):
        first, last = lines[paragraph[0]], lines[paragraph[-1]]
        if first.startswith("#"):
            in_section = WARNING.search(first[:MAX_LINE_CHARS]) is not None
        warned = (warned and (announced or LIST_MARKER.match(first) is not None)) or any(
            WARNING.search(lines[index][:MAX_LINE_CHARS]) for index in paragraph
        )
        for index in paragraph:
            flags[index] = not (warned or in_section or quoting or in_quotation)
            quoting |= lines[index].startswith(">") or _announces_quotation(lines[index])
            in_quotation ^= len(_QUOTE_MARKS.findall(lines[index])) % 2 == 1
        # A code block after the announcement is the quotation; otherwise the next paragraph is.
        quoting = _announces_quotation(last) and all(is_prose[paragraph[-1] : paragraph[-1] + 3])
        announced = last.rstrip("*\r ").endswith((":", "："))
    return flags


def _announces_quotation(line: str) -> bool:
    return _ANNOUNCES_QUOTATION.search(line[-40:]) is not None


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
