"""One error, failed test or warning as a record: the lines that belong to it, and its name, place and message."""

import re
from dataclasses import dataclass, field

from ctxbox.compressor.digest.lines import Lines, indent
from ctxbox.compressor.digest.places import FRAME, PLACE, POSITION_ALONE, is_in_library, place_in
from ctxbox.compressor.digest.signals import TIMESTAMP, Signal
from ctxbox.compressor.digest.templates import Templates

MAX_BODY_LINES = 2_000
_MAX_LEAD_LINES = 8
_MAX_LINES_BEFORE_STACK = 6
_MAX_STEPS_BEFORE = 2
_MAX_FRAMES = 3
_MAX_DETAILS = 12
_MAX_CHARS = 1_000  # of a line, when its parts are sought

_BANNER = re.compile(r"[_-]++ .* [_-]++$")
_RULE = re.compile(r"[-=]{20,}+$")
_CONTINUES = re.compile(
    r"\d++ ++[|+~-]|\.\.\.|(?:help|note|Caused by|During handling|The above exception)\b|\S++ (?:note|help): "
)
_EXCEPTION = re.compile(r"[\w.$]++(?:(?<=Error)|(?<=Exception))(?::|$)")
_COMPARISON = re.compile(
    r"(?i)^(?:E )?\s*+(?:expected|received|actual|but was|left|right|got|want|symbol|found|required)\b"
    r"(?:.{0,12}:|\s++:)|(?<=[\^~] )expected "
)
_LABEL = re.compile(r"\s++[A-Z][\w ]{1,30}:\s*+")
_CHANGED = re.compile(r"(?i)(?:E )?\s*+[-+] ++(?!expected|received|actual|where)\S")
_CARETS = re.compile(r"\s*+[\^~]++\s*+")
_LEADS_ON = re.compile(r"(?::|: \|-?)\s*+$")
_NOT_A_NAME = re.compile(
    r"\b(?:FAIL(?:ED|URE)?|ERROR|Failed|not ok(?: \d+)?|stdout)\b:?|^\s*+\d++\) |\bat (?:setup|teardown) of "
    r"|[(\[] *[\d.]+ ?(?:m?s|%)[)\]]|(?<!\S)(?:[^\w\s]|_)++(?!\S)"
)
_DIAGNOSTIC = re.compile(rf"^\s*+{PLACE.pattern}|\d\)?:? ?: (?:fatal )?(?i:error|warning)\b")
_OPENS_ERROR = re.compile(r"(?i)\W*+(?:error|fatal)\b")
_WORDY = re.compile(r"[^\W\d_]{2}")


@dataclass(slots=True, eq=False)
class Finding:
    number: int
    last: int
    signal: int
    name: str = ""  # of the test that failed
    place: str = ""
    message: str = ""
    unread: int = 0  # later lines of its first line's template, which lay beyond the limits
    key_lines: list[int] = field(default_factory=list)  # those that give its name, place and message
    details: list[int] = field(default_factory=list)  # its other lines, the most telling first


class FindingReader:
    def __init__(self, lines: Lines, templates: Templates) -> None:
        self._lines = lines
        self._templates = templates
        self._file_line = 0

    def read(self, number: int, after: int) -> Finding:
        head = self._text(number)
        signal = self._templates.signal(number)
        body = self._body(number)
        is_told = signal == Signal.WARNING and not head.endswith(":")
        said = [] if is_told else self._message_lines(body, is_test=signal == Signal.FAILURE, head=head)
        if signal <= Signal.ERROR and not self._place_lines([number, *body]):
            body += self._stack(body[-1] if body else number, is_test=signal == Signal.FAILURE)
        finding = Finding(number, body[-1] if body else number, signal)
        lead = self._lead(number, after)
        places = self._place_lines([number, *body]) or self._place_lines(lead[:1])
        parts = [self._message(line) for line in said]
        if signal == Signal.FAILURE:
            finding.name = " ".join(_NOT_A_NAME.sub("", TIMESTAMP.sub("", head)).split())
        else:
            parts.insert(0, self._message(number))
        finding.message = " ".join(filter(None, parts))
        finding.place = " ".join(dict.fromkeys(filter(None, (place_in(self._text(line)) for line in places))))
        if (position := POSITION_ALONE.match(head)) and (file_line := self._file_above(number, after)):
            finding.place = f"{self._text(file_line).strip()}:{position[1]}"
            places = [file_line]
        finding.key_lines = sorted({number, *said, *places})
        if signal == Signal.ERROR and not finding.place and not body:
            lead = self._steps_before(number, after)
        finding.details = self._details([*body, *lead], finding.key_lines)
        return finding

    def _steps_before(self, number: int, after: int) -> list[int]:
        """What was being done when a bare error came: the lines just above it, unless they are routine."""
        above = range(number - 1, max(after, number - 1 - _MAX_STEPS_BEFORE), -1)
        return [line for line in above if self._templates.of(line).count <= _MAX_DETAILS and self._text(line)]

    def _details(self, numbers: list[int], key_lines: list[int]) -> list[int]:
        """The other lines, the most telling and the nearest first. A stack's deep and installed frames are left out."""
        frames = [line for line in numbers if self._text(line).lstrip().startswith("at ")]
        dull = {*frames[_MAX_FRAMES + 1 :], *(line for line in numbers if is_in_library(self._text(line)))}
        rest = [line for line in numbers if line not in key_lines and (line not in dull or line - 1 in key_lines)]
        rest.sort(key=lambda line: (_dullness(self._text(line)), min(abs(line - key) for key in key_lines)))
        return rest[:_MAX_DETAILS]

    def _text(self, number: int) -> str:
        return self._lines.bare(number)[:_MAX_CHARS]

    def _message(self, number: int) -> str:
        text = self._text(number)
        if position := POSITION_ALONE.match(text):
            text = text[position.end() :]
        text = PLACE.sub("", TIMESTAMP.sub("", text), count=1)
        return " ".join((text if _CHANGED.match(self._text(number)) else text.lstrip(" :|^~-")).split())

    def _body(self, number: int) -> list[int]:
        """The lines with text that go on from a finding's first: those indented under it, or all under a banner."""
        is_test = self._templates.signal(number) == Signal.FAILURE
        is_framed = is_test and (_BANNER.match(self._text(number)) or _RULE.match(self._text(number + 1)))
        record = [number]
        for line in range(number + 1, min(number + MAX_BODY_LINES, self._lines.last) + 1):
            if self._text(line).strip():
                if self._ends_section(line) if is_framed else not self._goes_on(record, line):
                    break
                record.append(line)
        return record[1:]

    def _stack(self, after: int, *, is_test: bool) -> list[int]:
        """A stack that is not indented under its finding: places alone on their lines, perhaps between calls."""
        last = after
        # A failed test may print a long value first.
        reach = after + (MAX_BODY_LINES if is_test else _MAX_LINES_BEFORE_STACK)
        for line in range(after + 1, min(after + MAX_BODY_LINES, self._lines.last) + 1):
            if line > reach or self._templates.signal(line) not in (Signal.ROUTINE, Signal.MENTION, Signal.BLANK):
                break
            if FRAME.fullmatch(self._text(line)):
                last = line
                reach = line + 2
        stack = [line for line in range(after + 1, last + 1) if self._text(line).strip()]
        return stack if self._place_lines(stack) else []

    def _ends_section(self, line: int) -> bool:
        text = self._text(line)
        is_title = self._templates.signal(line) in (Signal.FAILURE, Signal.VERDICT, Signal.HEADING) and not indent(text)
        return is_title or text.startswith(("====", "failures:"))

    def _goes_on(self, record: list[int], line: int) -> bool:
        head = self._text(record[0])
        text = self._text(line)
        signal = self._templates.signal(line)
        is_test = self._templates.signal(record[0]) == Signal.FAILURE
        is_adjacent = line == record[-1] + 1
        is_second = is_adjacent and len(record) == 1
        if signal in (Signal.FAILURE, Signal.PROGRESS, Signal.HEADING):
            return False
        if head.startswith("│") and text.startswith("│"):
            return True  # they stand in one box
        if is_test and is_adjacent and (_COMPARISON.match(text) or _LABEL.fullmatch(text)):
            return True
        if _CARETS.fullmatch(text) or (len(record) == 1 and _CARETS.fullmatch(self._text(line + 1))):
            return True
        if self._templates.signal(record[0]) == Signal.WARNING and _OPENS_ERROR.match(text):
            return False
        if indent(text) > indent(head):
            is_diagnostic = signal <= Signal.WARNING and (_DIAGNOSTIC.search(text) or POSITION_ALONE.match(text))
            is_place = len(record) == 1 and PLACE.search(text) is not None
            return is_test or (not is_diagnostic and (is_adjacent or is_place or len(record) > 1))
        if _EXCEPTION.match(text, indent(head)):
            # It opens a record of its own, unless it ends a traceback or a log line announced it.
            ends_traceback = is_adjacent and indent(self._text(record[-1])) > indent(head)
            is_traced = ends_traceback and any("Traceback" in self._text(number) for number in record[:3])
            return is_traced or (is_second and not _EXCEPTION.match(head.lstrip()))
        if text.startswith("Traceback", indent(head)):
            return is_second or self._text(record[-1]).endswith(":")
        if _CONTINUES.match(text, indent(head)) or (is_test and is_second and text.startswith("Failed ")):
            return True
        return is_second and head.endswith(":") and signal > Signal.WARNING

    def _lead(self, number: int, after: int) -> list[int]:
        """The lines just before that say where a finding arose, nearest first."""
        lead = []
        for line in range(number - 1, max(after, number - 1 - _MAX_LEAD_LINES), -1):
            text = self._text(line)
            is_context = PLACE.search(text) or text.endswith(":")
            if not is_context or self._templates.signal(line) <= Signal.WARNING or TIMESTAMP.search(self._lines[line]):
                break
            lead.append(line)
        return lead

    def _message_lines(self, body: list[int], *, is_test: bool, head: str) -> list[int]:
        """The first and last errors within a finding, what they lead on to, and the values that were compared."""
        errors = [line for line in body if self._templates.signal(line) <= Signal.ERROR]
        errors = [line for line in errors if "Traceback (" not in self._text(line)]
        marked = [line for line in errors if self._text(line).startswith("E ")]
        said = marked[:1] or errors[:1] + errors[1:][-1:]
        if not said and (is_test or head.endswith(":")) and "Traceback (" not in head:
            said = [line for line in body if _dullness(self._text(line)) < 2][:2]
        for line in said.copy():
            if _LEADS_ON.search(self._text(line)):
                said += [later for later in body if later > line][: 2 if "|" in self._text(line) else 1]
        compared = [line for line in body if _COMPARISON.search(self._text(line))]
        changed = [line for line in body if is_test and _CHANGED.match(self._text(line))]
        return sorted({*said, *(compared or changed)[:2]})

    def _place_lines(self, numbers: list[int]) -> list[int]:
        """The outermost and innermost places in the reader's own code; a diagnostic's own place if it has one."""
        placed = [line for line in numbers if PLACE.search(self._text(line))]
        own = [line for line in placed if not is_in_library(self._text(line))]
        if placed and (placed[0] == numbers[0] or "-->" in self._text(placed[0])):
            return placed[:1]
        if own and self._text(own[0]).lstrip().startswith("at "):
            return own[:1]  # these stacks start at the innermost frame
        return own[:1] + own[1:][-1:] or placed[:1]

    def _file_above(self, number: int, after: int) -> int:
        """Some linters name a file once, above its findings. The last one holds until another is named."""
        above = range(number - 1, after, -1)
        self._file_line = next((line for line in above if self._text(line)[:1].strip()), self._file_line)
        return self._file_line


def _dullness(text: str) -> int:
    if is_in_library(text):
        return 3
    if not _WORDY.search(text):
        return 2
    return 0 if text.lstrip().startswith(("E ", ">", "+ ", "- ")) or "required from here" in text else 1
