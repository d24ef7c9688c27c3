"""What a text's lines show it to be: the output of a run, or source code."""

import re
from itertools import pairwise

from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.places import PLACE
from ctxbox.compressor.digest.signals import TIMESTAMP, Signal, classify

_CHARS = 300  # of each line
_MIN_STEPS = 50
_TIMED = re.compile(
    r"(?:[^\t]{1,100}\t){0,2}(?:[^\s\"'=(]++ ++){0,3}[^\s\"'=(]*?\d:\d\d:\d\d"
    r"(?! {2,}+\d++ )"  # a listing has a size here
    r".*?(?<![\w/.-])[^\W\d_]{2,}+(?![/.-]?\w)"
)
_LEVELLED = re.compile(
    r"(?:[^\s\"'=(]++\s++){0,4}\W?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|SEVERE)\b(?! ?=)|.*\blevel=\w"
    r"|\{.*\"(?:level|severity|lvl|levelname)\": ?[\"\d]|npm (?:ERR!|WARN|warn|error) |\[ *\d+\.\d{6}\] "
    r"|#\d++ \d++\.\d++ "
)
_DIAGNOSTIC = re.compile(
    r"\s*+(?:\S++ |\d++:\d++ ++)?(?:- )?(?:fatal )?(?:error|warning)(?:\[\w++\]| [A-Z]++\d++)?(?::| {2})"
    r"|\s*+--> \S++$|E {3}|\s++Failure/Error:|Traceback \("
)
_CODE = re.compile(
    r"[{};]\s*+$|^\s*+(?://|/\*|\* |[)\]}],?$|end$|fi$|esac$"
    r"|@\w|#(?:include|define|if|endif)|\"\"\")|=>|^(?!\s*+(?:at|-) ).*?\w\(.*[(),:]$|\w\($"
    r"|^\s*+(?:def|class|func|fn|fun|return|import|from|if|elif|else|for|while|try|const|let|var|val|pub|raise|assert)\b"
    r"|^\s*+[\w.\[\]]++(?:: [^=]{1,60})? [-+|]?= [^(\s]"
)
_PLANNED_CHANGE = re.compile(r"\s*+(?:[+~]|-/\+|\+/-|-(?= .*(?: = |\{$))) [\w\"]")  # a plan is written like code


def is_stamped(line: str) -> bool:
    """Whether a line is as a log's lines are: a time or a level, then words."""
    return bool(_LEVELLED.match(line, 0, _CHARS) or _TIMED.match(line, 0, _CHARS))


def is_code_line(line: str) -> bool:
    return _CODE.search(line[:_CHARS]) is not None


def is_run(lines: Lines, *, weakly: bool = True) -> bool:
    """Whether it is a log or a report. Error words do not show that: source and commit messages have them too.

    Times and counting numbers show it only `weakly`, since tables and lists have those too.
    """
    ending = lines.numbers[-30:]
    numbers = [number for number in sorted({*lines.sample(), *ending}) if lines.bare(number).strip()]
    texts = [lines.bare(number)[:_CHARS] for number in numbers]
    whole_texts = [lines[number][:_CHARS] for number in numbers]
    has_clock = weakly and _runs_forward(whole_texts)
    stamped = sum(is_stamped(text) if has_clock else bool(_LEVELLED.match(text)) for text in whole_texts)
    marks = sum(_is_mark(text, classify(text)) for text in texts)
    ends_in_verdict = any(classify(text) is Signal.VERDICT and not is_code_line(text) for text in texts[-3:])
    is_marked = marks >= 2 and (ends_in_verdict or 30 * marks >= len(texts))
    return is_marked or 10 * stamped > 3 * len(texts) or (weakly and _counts_steps(texts))


def code_share(lines: Lines) -> float:
    """The part of the lines that look like source code."""
    texts = [text for text in map(lines.bare, lines.sample()) if text.strip()]
    changes = sum(_PLANNED_CHANGE.match(text) is not None for text in texts)
    code = sum(is_code_line(text) for text in texts if not _PLANNED_CHANGE.match(text))
    return max(code - changes, 0) / max(len(texts), 1)


def _runs_forward(texts: list[str]) -> bool:
    """A log's times rise. A history's fall, and a listing's are in no order."""
    times = [found[0] for found in map(TIMESTAMP.search, texts) if found]
    rises = sum(before < after for before, after in pairwise(times))
    falls = sum(before > after for before, after in pairwise(times))
    return 3 * falls <= rises


def _counts_steps(texts: list[str]) -> bool:
    """Whether nearly every line says what the one before it said, of the next number: progress, in any words."""
    following = (re.sub(r"\d{1,9}", lambda number: str(int(number[0]) + 1), text, count=1) for text in texts)
    steps = sum(text == wanted != before for before, wanted, text in zip(texts, following, texts[1:], strict=False))
    return len(texts) >= _MIN_STEPS and 10 * steps >= 8 * len(texts) and " " in texts[0] and not is_code_line(texts[0])


def _is_mark(text: str, signal: Signal) -> bool:
    """Whether only a running tool would print this line."""
    if signal in (Signal.FAILURE, Signal.PROGRESS) or _DIAGNOSTIC.match(text):
        return True
    if signal is Signal.VERDICT:
        return not is_code_line(text)
    return signal <= Signal.WARNING and PLACE.search(text) is not None and not is_code_line(text)
