"""How a line of tool output shows that it matters. The rows describe conventions that tools share, not tools."""

import re
from dataclasses import dataclass
from enum import IntEnum

from ctxbox.base import tallies
from ctxbox.compressor.digest.places import PLACE


class Signal(IntEnum):
    FAILURE = 1  # names a test or a step that failed
    FATAL = 2
    ERROR = 3
    WARNING = 4
    VERDICT = 5
    HEADING = 6
    MENTION = 7  # speaks of failure, but may as well be a commit subject or a comment
    PROGRESS = 8  # a test that started or passed, or a progress bar
    ROUTINE = 9
    BLANK = 10
    UNSORTED = 11  # it came after the limit on templates


ERRORS = (Signal.FAILURE, Signal.FATAL, Signal.ERROR)


@dataclass(frozen=True)
class Rule:
    """`pattern` is tried only on lines whose lower-case form holds one of the `hints`, which is what makes it fast."""

    signal: Signal
    hints: tuple[str, ...]
    pattern: re.Pattern[str]


def _rule(signal: Signal, hints: str, pattern: str | None = None) -> Rule:
    return Rule(signal, tuple(hints.split("|")), re.compile(pattern or f"(?i:{hints})"))


SUCCESS = re.compile(r"(?:BUILD|[Ff]inished:) SUCCESS|^Successfully |(?i:build succeeded)|(?:构建|编译)成功")

# The first row that matches decides.
RULES = (
    # A passing test may have any word in its name.
    _rule(
        Signal.PROGRESS,
        "pass",
        r"^\s*+(?:--- )?PASS(?:ED)?[: ]|\S PASSED(?: *+\[ *+\d+%\])?$|^\s++Passed \S|\] PASSED ",
    ),
    _rule(Signal.PROGRESS, "✓|✔|√|ok", r"^\s*+(?:[✓✔√] |ok \d|\[ +OK \])|\.\.\. ok$"),
    _rule(Signal.PROGRESS, "..|%]", r"^(?:\S++ )?[.sxXFE]++ *+\[ *+\d++%\]$|^\.{10,}+[\d /(%)]*+$"),
    _rule(Signal.PROGRESS, "=== |# subtest|[ run", r"^\s*+(?:=== (?:RUN|PAUSE|CONT|NAME) |# Subtest: |\[ RUN +\])"),
    _rule(Signal.ERROR, "e  ", r"^E {2,}+\S"),
    _rule(Signal.HEADING, "===|●", r"^={3,}+ [A-Za-z ]++=++$|● Console$"),
    _rule(Signal.VERDICT, "fail", r"^FAIL(?:$|\t\S++\t)|^FAILED \(\w+=|^FAILURES!$|(?:^|- )\s*+Failed: ++\d++$"),
    _rule(
        Signal.FAILURE,
        "fail",
        r"^[\s\[-]*+FAIL(?:ED)?\b[\]: \t]++[^\s(]|\S FAIL(?:ED)?(?: *+\[ *+\d+%\])?$|<<< FAILURE|[A-Z]-FAIL\b"
        r"|^\s++Failed \S++ \[|\[FAIL\]$",
    ),
    _rule(Signal.FAILURE, "error", r"^ERROR:? (?:\w++ \([\w.]++\)|\S+::\S)|\.\.\. ERROR$|<<< ERROR|::\S++ ERROR\b"),
    _rule(Signal.FAILURE, "not ok|_ |stdout --", r"^\s*+not ok\b|^_++ [^_ ].* _++$|^---- \S++ stdout ----"),
    _rule(Signal.FAILURE, ") ", r"^(?: {2})?\d{1,4}\) \S"),
    _rule(Signal.FAILURE, "✗|✘|✕|✖|×|●", r"^\s*+[✗✘✕✖×] (?!\d++ problem|failing tests:)|^\s++● "),
    # A program that files a line under INFO does not think it a failure.
    _rule(
        Signal.MENTION,
        "info|debug",
        r"^(?:(?!(?i:error|fail|fatal)).){0,100}?\b(?:INFO|DEBUG|Info(?=  ))\b"
        r"(?!.*(?:FAIL|(?:Failures|[Ff]ailed): \d|\d failed))"
        r".*?(?i:error|exception|fail)",
    ),
    _rule(Signal.FATAL, "fatal|panic|critical", r"FATAL\b|PANIC\b|CRITICAL\b|(?:[Ff]atal(?: error)?|panic)[:\"]"),
    _rule(Signal.FATAL, "panicked at|segmentation fault|core dumped|out of memory|致命|崩溃"),
    _rule(Signal.WARNING, "warn", r"^(?:(?!(?i:error|fail)).){0,200}?(?:\bWARN(?:ING)?\b|[Ww]arning[:\[])"),
    _rule(
        Signal.ERROR,
        "err",
        r"\bERR(?:ORS?|O)?\b|(?<![\w.-])[Ee]rror(?: ?:(?!:)|\[| [A-Z]{0,4}\d| in | at |  )|[\[=]error\b"
        r"|:\s?\"error\"|\"err(?:ors?)?\":\s?(?:\"[^\"]|\{(?!\})|\[(?!\])|true)|^\s*+[Ee]rror ",
    ),
    _rule(Signal.ERROR, "error|exception", r"(?:Error|Exception)(?:: \S| \[)|^[\w.$]++(?<=Error)$|\wException$"),
    _rule(
        Signal.ERROR,
        "traceback (most|exception in |caused by:|unhandled ",
        r"Traceback \(|Exception in |Caused by:|Unhandled ",
    ),
    _rule(
        Signal.ERROR,
        "fail",
        r"\bFAIL(?:ED|URES?)?\b|^\W*+[Ff]ail(?:ed|ure)\b|[Ff]ailed(?::| to | with )|:\s?\"fail(?:ed|ure)?\"",
    ),
    _rule(Signal.ERROR, "e: |severe|failure/", r"^[Ee]: |\bSEVERE\b|Failure/Error:"),
    _rule(Signal.ERROR, "✗|✘|✕|❌"),
    _rule(Signal.ERROR, "no such file|permission denied|command not found|connection refused|undefined reference"),
    _rule(Signal.ERROR, "*** |killed", r": \*\*\* |\bKilled\b|OOMKilled"),
    _rule(
        Signal.ERROR,
        "错误|失败|异常",
        r"(?<![无零])(?<!没有)(?<!\b0 个)(?<!\b0个)(?:错误|失败|异常)(?![数:： ]{0,3}0(?!\w))",
    ),
    _rule(
        Signal.WARNING,
        "warn|deprecated|警告",
        r"[Ww]arning(?: ?:| [A-Z]{1,4}\d|  )|[\[=\"]warn(?:ing)?[\]\" ]| warn |DEPRECATED|警告",
    ),
    _rule(Signal.ERROR, ": ", r"^[^\s:]++:\d++:(?:\d++: (?!note|help|info|remark|in |In )\S| [A-Z]{1,4}\d{3,4}\b)"),
    _rule(Signal.ERROR, " ", r"^[A-Z]{1,4}\d{3,4} (?:\[\*\] )?[A-Z`]"),
    _rule(Signal.WARNING, "w: ", r"^[Ww]: "),
    _rule(Signal.WARNING, "):|] ", r"^(?:\S+\.\w++\(\d++(?:,\d++)?\):|\[\S+\.\w++:\d++(?::\d++)?\]:?) ++(?!note)\S"),
    _rule(Signal.VERDICT, "success|succeeded|成功", SUCCESS.pattern),
    _rule(Signal.VERDICT, "ok |ok\t|ran ", r"^ok\s++\S++\s++(?:[\d.]++s|\(cached\))|^Ran \d++ tests? in"),
    _rule(Signal.HEADING, "===|diff --", r"^={3,}+ \w|^diff --"),
    _rule(
        Signal.MENTION,
        "error|fail|exception|cannot|could not|unable to|timed out|not found|denied|abort|exit|warning|无法|超时",
        r"(?i)(?<![\w/.-])(?:errors?|warning|fail(?:s|ed|ure)?|exception|cannot|could not|unable to|timed out|not found"
        r"|denied|abort(?:ed|ing)|exited|exit (?:code|status))(?![\w/(-])|无法|超时",
    ),
    _rule(Signal.PROGRESS, "█|━|[=|[#|%", r"[█░━]{5}|\[[=#]{3,200}+>?[ .-]{0,200}+\]|\d%\|"),
)

# Two lines that differ only here report the same thing.
TIMESTAMP = re.compile(r"\d\d(?:\d\d[-/]\d\d[-/]\d\d[T ]\d\d)?:\d\d:\d\d(?:[.,]\d{1,9})?")

ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-B]|[78=>M])")

_TROUBLE = ("err", "fail", "warn", "exception", "fatal", "panic", "错误", "失败", "异常")


def speaks_of_trouble(text: str) -> bool:
    """A quick test that most errors and warnings pass, and much else too."""
    return any(map(text.lower().__contains__, _TROUBLE))


def find_error(text: str) -> int | None:
    """Where a piece of text first reports an error."""
    lowered = text.lower()
    rules = (rule for rule in RULES if rule.signal in ERRORS and any(hint in lowered for hint in rule.hints))
    matches = (rule.pattern.search(text) for rule in rules)
    return min((match.start() for match in matches if match), default=None)


def classify(line: str) -> Signal:
    """The signal of the first rule that matches, unless the line is a tally such as `1 failed, 9 passed`."""
    lowered = line.lower()
    hinted = (rule for rule in RULES if any(map(lowered.__contains__, rule.hints)))
    signal = next((rule.signal for rule in hinted if rule.pattern.search(line)), Signal.ROUTINE)
    counts = tallies.counts(line) if signal is not Signal.PROGRESS and not PLACE.match(line, 0, 300) else []
    # One count may be part of a message, as in "error: stopped after 3 errors".
    is_tally = len({word for _, word in counts}) > 1 or (
        signal > Signal.WARNING and any(not word.startswith("test") for _, word in counts)
    )
    return Signal.VERDICT if is_tally else signal
