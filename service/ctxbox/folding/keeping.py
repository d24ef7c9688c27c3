"""What stays in the request however old it is, and what the clients put in the user's voice."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable

from ctxbox.folding import tools
from ctxbox.folding.entries import skill_read_by
from ctxbox.folding.history import History, Item, MessageKind

LONG_PROMPT_CHARS = 2000
_WHOLE_LONG_PROMPTS_CHARS = 36_000
_STORABLE_CHARS = 2**20
_SKILL_FILES_CHARS = 60_000  # older ones are listed in the index, to be read again

_TASK_NUMBER = re.compile(r"Task #(\w+)")
# Claude Code puts what the user types at a permission prompt, or in mid-turn, inside a result.
_USER_SPEAKS = re.compile(
    r"the user said:\n|following reason for the rejection:|The user sent (a new|the following) message"
)
# It also puts a subfolder's rules there, once, when a file in that folder is first read.
_RULES_START = "<system-reminder>\nContents of "
# The user's own shell commands, and files that a client attaches. No call says where their text comes from.
_LOCAL_TEXT = re.compile(
    r"<(bash-input|bash-stdout|bash-stderr|local-command-stdout|ide_selection|user_shell_command)>|\A<(path|file)>"
)
_NOTICE_STARTS = (
    "<system-reminder>",
    "<local-command-caveat>",
    "Base directory for this skill",
    "<environment_context>",
    "<skill>",
    "<user_instructions>",
    "# AGENTS.md instructions",
)
# A report is all that its message holds. If the user pasted one and wrote more, the message is a prompt.
_REPORT = re.compile(
    r"(?:<system-reminder>[^<]{0,1000})?<(task-notification|subagent_notification)>.*</\1>"
    r"(?:\s*(?:Full transcript available at|Read the output file to retrieve the result): [^\n]*)?"
    r"(?:[^<]{0,1000}</system-reminder>)?",
    re.DOTALL,
)
_SUMMARY_STARTS = ("This session is being continued from", "Another language model started to solve this problem")


def user_kind(text: str, previous: Item | None) -> MessageKind:
    """Whether text in the user's voice is a prompt, a report, or rules and skills that the client loaded."""
    if text.startswith(_SUMMARY_STARTS) or _REPORT.fullmatch(text.strip()):
        return MessageKind.REPORT
    is_skill = previous is not None and previous.text.startswith(("<command-message>", "Launching skill:"))
    return MessageKind.NOTICE if is_skill or text.lstrip().startswith(_NOTICE_STARTS) else MessageKind.PROMPT


def staying_steps(history: History) -> set[int]:
    """The replies, calls and reports that are needed for good, or for now, or that cannot be stored."""
    staying = {number for number in range(len(history.steps)) if _always_stays(history, number)}
    return staying | _open_tasks(history) | _latest_skills(history) | _latest_summary(history)


def is_local(prompt: Item) -> bool:
    """Such a prompt may show a secret file, and cannot be screened for one. It is neither stored nor quoted."""
    return bool(_LOCAL_TEXT.search(prompt.text))


def prompts_to_cut(history: History, cut: int) -> Iterable[int]:
    """Long prompts before the cut, but for the opening, the one being worked on, and the newest that fit."""
    opening = history.opening_length()
    prompts = [number for number in range(cut) if history.step(number).kind is MessageKind.PROMPT]
    room = _WHOLE_LONG_PROMPTS_CHARS
    for number in reversed(prompts):
        prompt = history.step(number)
        length = len(prompt.text)
        if length <= LONG_PROMPT_CHARS or history.steps[number] < opening or is_local(prompt) or prompt.opaque:
            continue
        room -= length
        if room < 0 and number != prompts[-1] and length <= _STORABLE_CHARS:
            yield number


def last_step_with_old_images(history: History, cut: int) -> int:
    """The step up to which images become lines: the model's last before the prompt that is being worked on."""
    places = (position for position in reversed(range(len(history.items))) if _is_the_users(history.items[position]))
    number = bisect_left(history.steps, next(places, 0)) - 1
    while number >= 0 and history.step(number).kind is MessageKind.PROMPT:  # one message can hold several
        number -= 1
    return min(number, cut - 1)


def _is_the_users(item: Item) -> bool:
    """Whether it is a prompt, or a part of one that has an image."""
    return item.kind is MessageKind.PROMPT or (item.kind is MessageKind.NOTICE and bool(item.images))


def _always_stays(history: History, number: int) -> bool:
    item = history.step(number)
    if item.opaque or len(item.text) > _STORABLE_CHARS:
        return True
    if item.kind is not MessageKind.CALL:
        return False
    result = history.result_of(number)
    if result is None or result.opaque or len(result.text) > _STORABLE_CHARS:
        return True
    if item.tool in tools.STAYING or _is_note(item) or _RULES_START in result.text:
        return True
    may_quote_the_user = "user s" in result.text or result.failed  # far quicker than the pattern
    return may_quote_the_user and bool(_USER_SPEAKS.search(result.text))


def _is_note(call: Item) -> bool:
    if call.tool == tools.SCRIPT:
        return f"{tools.NOTE}(" in str(call.arguments.get("code"))
    return call.tool.endswith(tools.NOTE)


def _open_tasks(history: History) -> set[int]:
    """The steps that hold the latest task list, and those that made or changed tasks which are still open."""
    latest_list: list[int] = []
    tasks: dict[str, list[int]] = {}
    for number in range(len(history.steps)):
        call = history.step(number)
        result = history.result_of(number) if call.tool else None
        if result is None or result.failed:
            continue
        if call.tool in tools.TASK_LISTS:
            latest_list = [number]
        elif call.tool == "TaskCreate" and (found := _TASK_NUMBER.search(result.text)):
            tasks[found[1]] = [number]
        elif call.tool == "TaskUpdate" and call.arguments.get("status") in ("completed", "deleted"):
            tasks.pop(str(call.arguments.get("taskId")), None)
        elif call.tool == "TaskUpdate":
            tasks.get(str(call.arguments.get("taskId")), []).append(number)
    return set(latest_list).union(*tasks.values())


def _latest_skills(history: History) -> set[int]:
    """The last of the calls that load the same skill or tool, and the newest that read a skill as a file."""
    latest: dict[str, int] = {}
    room = _SKILL_FILES_CHARS
    for number in reversed(range(len(history.steps))):
        call = history.step(number)
        result = history.result_of(number) if call.tool else None
        if result is None or result.failed:
            continue
        is_file = bool(skill_read_by(call.tool, call.arguments))
        if not is_file and call.tool not in tools.LOADING:
            continue
        name = json.dumps([call.tool, call.arguments, result.text], sort_keys=True)
        if name in latest:
            continue
        room -= len(result.text) if is_file else 0
        if room >= 0 or not is_file:
            latest[name] = number
    return set(latest.values())


def _latest_summary(history: History) -> set[int]:
    """An ordinary compaction's summary is all that is left of the user's words before it. The latest stands first."""
    reports = (number for number in range(len(history.steps)) if history.step(number).kind is MessageKind.REPORT)
    return set([number for number in reports if history.step(number).text.startswith(_SUMMARY_STARTS)][:1])
