"""The counts that test runners, compilers and linters print when they finish."""

import re

from ctxbox.base.text import TERMINAL_CODE

_OUTCOME = r"pass(?:ed|ing)?|fail(?:ed|ing|ures?)?|errors?|warnings?|problems?|skipped|tests?|examples?"
_COUNT_FIRST = re.compile(rf"(?<![\w.:/#-])(\d{{1,7}}) (?:tests? )?({_OUTCOME})(?=[,;.)]|\s*+$| [|(=]| in | and |  )")
_WORD_FIRST = re.compile(rf"(?i)\b({_OUTCOME}|tests run): ++(\d{{1,7}})(?=[,.]|\s*+$)|^[#ℹ] ({_OUTCOME}) (\d{{1,7}})$")
_ESCAPE = re.compile(TERMINAL_CODE)
_LAST_CHARS = 4000
_LINE_CHARS = 400


def counts(line: str) -> list[tuple[int, str]]:
    """The counts in one line: `== 1 failed, 9 passed in 2s ==` gives `[(1, "failed"), (9, "passed")]`."""
    line = line[:_LINE_CHARS]
    found = [(int(number), word) for number, word in _COUNT_FIRST.findall(line)]
    if found:
        return found
    return [(int(match[2] or match[4]), (match[1] or match[3]).lower()) for match in _WORD_FIRST.finditer(line)]


def last_tally(output: str) -> str:
    """The last counts that an output printed, as `1 failed, 9 passed`. It is empty if there are none near the end.

    Some runners print one count on each line, so neighbouring lines are read together. Counts of zero are left out.
    """
    tally: dict[str, int] = {}
    for line in reversed(_ESCAPE.sub("", output[-_LAST_CHARS:]).splitlines()):
        found = counts(line)
        if tally and (not found or any(word in tally for _, word in found)):
            break
        tally = {word: number for number, word in found} | tally
    return ", ".join(f"{number} {word}" for word, number in tally.items() if number)
