"""How a line of tool output shows that it matters. The rows describe conventions that tools share, not tools."""

import re
from dataclasses import dataclass
from enum import IntEnum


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


ERRORS = (Signal.FAILURE, Signal.FATAL, Signal.ERROR)


@dataclass(frozen=True)
class Rule:
    """`pattern` is tried only on lines whose lower-case form holds one of the `hints`, which is what makes it fast."""

    signal: Signal
    hints: tuple[str, ...]
    pattern: re.Pattern[str]


def _rule(signal: Signal, hints: str, pattern: str | None = None) -> Rule:
    return Rule(signal, tuple(hints.split("|")), re.compile(pattern or f"(?i:{hints})"))


_PROGRESS_BAR = r"[█▉▊▋▌▍▎▏░▒▓━]{5}|\[[=#]{3,200}+>?[ .-]{0,200}+\]|\[={0,2}> {3}|#{8} {1,80}+\d{1,3}[.\d]{0,3}%|\d%\|"

# The first row that matches decides.
RULES = (
    # A passing test may have any word in its name.
    _rule(
        Signal.PROGRESS,
        "pass",
        r"^\s*+(?:--- )?PASS(?:ED)?[: ]|\S PASSED(?: *+\[ *+\d+%\])?$|^\s++Passed \S|\] PASSED ",
    ),
    _rule(Signal.PROGRESS, "✓|✔|√|ok", r"^\s*+(?:[✓✔√] |ok \d|\[ +OK \])|\.\.\. ok$"),
    _rule(Signal.PROGRESS, "=== |# subtest|[ run", r"^\s*+(?:=== (?:RUN|PAUSE|CONT|NAME) |# Subtest: |\[ RUN +\])"),
    _rule(Signal.ERROR, "e  ", r"^E {2,}+\S"),
    _rule(Signal.HEADING, "===|●", r"^={3,}+ [A-Za-z ]++=++$|● Console$"),
    _rule(Signal.VERDICT, "run:|total:", r"Tests run: \d|Failed: +\d+, Passed: +\d"),
    _rule(Signal.VERDICT, "fail", r"^FAIL(?:$|\t\S++\t)|^FAILED \(\w+=|^FAILURES!$|(?:^|- )\s*+Failed: ++\d++$"),
    _rule(
        Signal.FAILURE,
        "fail",
        r"^[\s\[-]*+FAIL(?:ED)?\b[\]: \t]++[^\s(]|\S FAIL(?:ED)?(?: *+\[ *+\d+%\])?$|<<< FAILURE|[A-Z]-FAIL\b"
        r"|^\s++Failed \S++ \[|\[FAIL\]$",
    ),
    _rule(Signal.FAILURE, "error", r"^ERROR:? (?:\w++ \([\w.]++\)|\S+::\S)|\.\.\. ERROR$|<<< ERROR|::\S++ ERROR\b"),
    _rule(Signal.FAILURE, "not ok|_ |stdout --", r"^\s*+not ok\b|^_++ [^_ ].* _++$|^---- \S++ stdout ----"),
    _rule(Signal.FAILURE, "✗|✘|✕|✖|×|●", r"^\s*+[✗✘✕✖×] (?!\d++ problem|failing tests:)|^\s++● "),
    # A program that files a line under INFO does not think it a failure.
    _rule(
        Signal.MENTION,
        "info|debug",
        r"^(?:(?!(?i:error|fail|fatal)).){0,100}?\b(?:INFO|DEBUG)\b(?!.*(?:FAIL|(?:Failures|[Ff]ailed): \d|\d failed))"
        r".*?(?i:error|exception|fail)",
    ),
    _rule(Signal.FATAL, "fatal|panic|critical", r"FATAL\b|PANIC\b|CRITICAL\b|(?:[Ff]atal(?: error)?|panic)[:\"]"),
    _rule(Signal.FATAL, "panicked at|segmentation fault|core dumped|out of memory|致命|崩溃"),
    _rule(Signal.VERDICT, "passed|failed", r"\d (?:passed|failed)[,;] \d|\d tests completed, \d"),
    _rule(Signal.WARNING, "warn", r"^(?:(?!(?i:error|fail)).){0,200}?(?:\bWARN(?:ING)?\b|[Ww]arning[:\[])"),
    _rule(
        Signal.ERROR,
        "err",
        r"\bERR(?:ORS?|O)?\b|(?<![\w.-])[Ee]rror(?::(?!:)|\[| [A-Z]{0,4}\d| in | at |  )|[\[=]error\b"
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
    _rule(Signal.ERROR, "exit", r"(?i)\bexit(?:ed with)?(?: code| status):? -?[1-9]"),
    _rule(
        Signal.ERROR, '" 50|status=50|"status":50|"status": 50', r"(?:HTTP/[\d.]{1,3}\" |status=|\"status\": ?)50\d\b"
    ),
    _rule(
        Signal.ERROR,
        "错误|失败|异常",
        r"(?<![无零])(?<!没有)(?<!\b0 个)(?<!\b0个)(?:错误|失败|异常)(?![数:： ]{0,3}0(?!\w))",
    ),
    _rule(
        Signal.WARNING,
        "warn|deprecated|警告",
        r"[Ww]arning(?::| [A-Z]{1,4}\d|  )|[\[=\" ]warn(?:ing)?[\]\" ]|DEPRECATED|警告",
    ),
    _rule(Signal.ERROR, ": ", r"^[^\s:]++:\d++:\d++: (?!note|help|info|remark|in |In )\S"),
    _rule(
        Signal.VERDICT,
        "pass|fail|error|warning|problem",
        r"(?i)\d (?:tests? )?(?:pass(?:ed|ing)|fail(?:ed|ing|ures?)|errors?|warnings?|problems?)\b|failures: \d"
        r"|^[#ℹ] (?:pass|fail) \d|\bpassed: +\d",
    ),
    _rule(Signal.VERDICT, "success|succeeded|成功", r"\bSUCCESS|Successfully |(?i:build succeeded)|(?:构建|编译)成功"),
    _rule(Signal.VERDICT, "ok |ok\t|ran ", r"^ok\s++\S++\s++(?:[\d.]++s|\(cached\))|^Ran \d++ tests? in"),
    _rule(Signal.HEADING, "===|diff --", r"^={3,}+ \w|^diff --"),
    _rule(
        Signal.MENTION,
        "error|fail|exception|cannot|could not|unable to|timed out|not found|denied|abort|无法|超时",
        r"(?i)(?<![\w/.-])(?:errors?|fail(?:s|ed|ure)?|exception|cannot|could not|unable to|timed out|not found"
        r"|denied|abort(?:ed|ing))(?![\w/(-])|无法|超时",
    ),
    _rule(Signal.PROGRESS, "█|▉|▊|▋|▌|▍|▎|▏|░|▒|▓|━|[=|[#|[>|####|%", _PROGRESS_BAR),
)

# Two lines that differ only here report the same thing.
TIMESTAMP = re.compile(r"\d\d(?:\d\d[-/]\d\d[-/]\d\d[T ]\d\d)?:\d\d:\d\d(?:[.,]\d{1,9})?")

ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-B]|[78=>M])")

_TROUBLE = [rule for rule in RULES if rule.signal <= Signal.ERROR]


def find_error(text: str) -> int | None:
    """Where a piece of text first reports an error."""
    lowered = text.lower()
    matches = (rule.pattern.search(text) for rule in _TROUBLE if any(hint in lowered for hint in rule.hints))
    return min((match.start() for match in matches if match), default=None)


def classify(block: str) -> dict[str, Signal]:
    """The lines of a block that match a rule."""
    lowered = block.lower()
    lines: dict[str, str] = {}
    found: dict[str, Signal] = {}
    for rule in RULES:
        for hint in rule.hints:
            if hint in lowered:
                lines = lines or dict(zip(block.split("\n"), lowered.split("\n"), strict=True))
                for line in [line for line, low in lines.items() if hint in low and rule.pattern.search(line)]:
                    found[line] = rule.signal
                    lines[line] = ""
    return found
