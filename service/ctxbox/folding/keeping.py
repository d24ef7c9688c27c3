"""What stays in the request however old it is, and what the clients put in the user's voice."""

import re
from collections.abc import Iterable

from ctxbox.folding.history import History, Item, MessageKind

LONG_PROMPT_CHARS = 2000
_WHOLE_LONG_PROMPTS_CHARS = 12_000
_STORABLE_CHARS = 2**20

# Tools of Claude Code, Codex and OpenCode.
_PLANS_SKILLS_AND_ANSWERS = frozenset(
    {"ExitPlanMode", "Skill", "skill", "AskUserQuestion", "request_user_input", "question", "create_goal"}
)
_TASK_LISTS = frozenset({"TodoWrite", "todowrite", "update_plan"})  # each call replaces the list
_TASK_NUMBER = re.compile(r"Task #(\w+)")
# Claude Code puts what the user types at a permission prompt, or in mid-turn, inside a result.
_USER_SPEAKS = re.compile(r"the user said:\n|The user sent (a new|the following) message")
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


def user_kind(text: str, previous: Item | None) -> MessageKind:
    """Whether text in the user's voice is a prompt, or rules and skills that the client loaded."""
    is_skill = previous is not None and previous.text.startswith(("<command-message>", "Launching skill:"))
    return MessageKind.NOTICE if is_skill or text.lstrip().startswith(_NOTICE_STARTS) else MessageKind.PROMPT


def always_stays(history: History, number: int) -> bool:
    """Whether this reply or call is needed for good, or cannot be stored."""
    item = history.step(number)
    if item.opaque or len(item.text) > _STORABLE_CHARS:
        return True
    if item.kind is MessageKind.REPLY:
        return False
    result = history.result_of(number)
    if result is None or result.opaque or len(result.text) > _STORABLE_CHARS:
        return True
    if item.tool in _PLANS_SKILLS_AND_ANSWERS or _RULES_START in result.text:
        return True
    return "user s" in result.text and bool(_USER_SPEAKS.search(result.text))


def is_local(prompt: Item) -> bool:
    """Such a prompt may show a secret file, and cannot be screened for one. It is neither stored nor quoted."""
    return bool(_LOCAL_TEXT.search(prompt.text))


def open_tasks(history: History) -> set[int]:
    """The steps that hold the latest task list, and those that made tasks which are still open."""
    latest_list: list[int] = []
    made: dict[str, int] = {}
    for number in range(len(history.steps)):
        call = history.step(number)
        if call.tool in _TASK_LISTS:
            latest_list = [number]
        elif call.tool == "TaskCreate":
            result = history.result_of(number)
            if result and (found := _TASK_NUMBER.search(result.text)):
                made[found[1]] = number
        elif call.tool == "TaskUpdate" and call.arguments.get("status") in ("completed", "deleted"):
            made.pop(str(call.arguments.get("taskId")), None)
    return {*latest_list, *made.values()}


def prompts_to_cut(history: History, cut: int) -> Iterable[int]:
    """Long prompts before the cut, but for the opening, the one being worked on, and the newest that fit."""
    opening = history.opening_length()
    prompts = [number for number in range(cut) if history.step(number).kind is MessageKind.PROMPT]
    room = _WHOLE_LONG_PROMPTS_CHARS
    for number in reversed(prompts):
        length = len(history.step(number).text)
        if length <= LONG_PROMPT_CHARS or history.steps[number] < opening or is_local(history.step(number)):
            continue
        room -= length
        if room < 0 and number != prompts[-1] and length <= _STORABLE_CHARS:
            yield number
