"""Describes a screened exchange for the index: what was done, what came of it, and what the agent said."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ctxbox.base.text import clean, head_and_tail
from ctxbox.folding import outcomes, tools
from ctxbox.folding.archive import Entry, EntryKind, Exchange
from ctxbox.folding.lines import both_ends, file_name, one_line, short_paths
from ctxbox.sessions.agent_words import without_announcements
from ctxbox.sessions.extraction import commands, failures, shell

_TITLE_BYTES = 100
_LOOK_BYTES = 60
_OUTCOME_BYTES = 100
_WORDS_BYTES = 4000
_REPORT_BYTES = 1000
_PATH_BYTES = 400
_TASK_BYTES = 40
_MAX_CHANGED = 50
_COMMAND_CHARS = 4000
_TAG = re.compile(r"</?[a-z]+[-_][-_a-z]+>|</?(?:status|summary|result)>")
_REPORT_DETAIL = re.compile(r"<(tool-use-id|output-file|usage|task-id)>.*?</\1>", re.DOTALL)
_LINK = re.compile(r"\[([^\]\n]{1,200})\]\((?!https?:)[^)\s]{1,500}\)")  # a link to a file repeats its name
_MAX_DEFINITIONS = 2
_DEFINITION = re.compile(
    r"^[-+@ \t]{0,20}(?:(?:export|default|async|pub|public) ){0,3}(?:def|class|func|function|fn|struct|interface) "
    r"(?:\([^()\n]{1,80}\) )?(\w{1,60})",
    re.MULTILINE,
)
_CHECK = re.compile(r"test|lint|check|build|\b(?:spec|vet|tsc|mypy|ruff|jest|clippy|make|mvn|gradlew?|tox|nox)\b")


def for_prompt(prompt: Exchange, *, is_stored: bool, is_new: bool) -> Entry:
    """A prompt that an earlier fold listed, and that is only now cut and stored, starts no turn."""
    title = one_line(_TAG.sub(" ", prompt.words[:2000]), _TITLE_BYTES)
    entry = Entry(EntryKind.PROMPT, title) if is_new else Entry(EntryKind.CALL, f"An earlier message: {title}")
    return _completed(entry, prompt) if is_stored else entry


def for_report(report: Exchange, *, quoting: bool) -> Entry:
    """For a background task's report, which is the exchange's result."""
    found = tools.REPORTED_TASK.search(report.result)
    task = found[1] if found else ""
    entry = Entry(
        EntryKind.REPORT,
        title=f"report of task {task}" if task else "report",
        outcome="FAILED" if tools.REPORTED_FAILURE in report.result.partition("<result>")[0] else "",
        words=_report_words(report.result) if quoting else "",
        ended=task,
    )
    return _completed(entry, report)


def for_exchange(exchange: Exchange, *, quoting: bool) -> Entry:
    """For a reply or a call. Without `quoting`, only the stored text has any of the result."""
    words = _LINK.sub(r"\1", clean(exchange.words)).replace("**", "")
    if not exchange.tool:
        return _completed(Entry(EntryKind.REPLY, words=both_ends(words, _WORDS_BYTES)), exchange)
    entry = _for_call(exchange, quoting)
    said = both_ends(without_announcements(words), _WORDS_BYTES)
    if entry.kind is EntryKind.REPORT:
        return _completed(replace(entry, title=f"{entry.title} ({said})" if said else entry.title), exchange)
    return _completed(replace(entry, words=said), exchange)


def command_of(tool: str, arguments: Mapping[str, Any]) -> str:
    """The shell command that a call ran, or nothing."""
    if tool == tools.SCRIPT:
        found = tools.SCRIPT_COMMAND.findall(str(arguments.get("code", "")))
        return "; ".join(re.sub(r"\\(.)", _unescaped, command) for _, command in found)
    if tool.endswith("ctx_execute") and arguments.get("language") in ("shell", "bash"):
        return str(arguments.get("code", ""))
    if tool not in tools.SHELLS:
        return ""
    command = next((arguments[key] for key in tools.COMMAND_KEYS if key in arguments), "")
    if not isinstance(command, list):
        return str(command)
    words = [str(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)


def skill_read_by(tool: str, arguments: Mapping[str, Any]) -> str:
    """The path of the skill that a call read as a file, which is how Codex loads one."""
    is_read = tool in ("Read", "read")
    subject = _first(arguments, tools.PATH_KEYS) if is_read else command_of(tool, arguments)[:_COMMAND_CHARS]
    found = tools.SKILL_FILE.search(subject) if "SKILL.md" in subject else None
    if found and (is_read or commands.parse(subject).only_looks):
        return found[0]
    return ""


def _completed(entry: Entry, exchange: Exchange) -> Entry:
    remarks = [f"image not stored: {one_line(name, _LOOK_BYTES)}" for name in exchange.images[:3]]
    remarks += [exchange.omission] if exchange.omission else []
    if remarks:
        kind = EntryKind.CALL if entry.kind is EntryKind.LOOK else entry.kind
        title = f"Read {entry.title}" if entry.kind is EntryKind.LOOK else entry.title
        entry = replace(entry, kind=kind, title=title, outcome=f"{entry.outcome} ({'; '.join(remarks)})".strip())
    return replace(entry, text=clean(exchange.text()))


def _for_call(call: Exchange, quoting: bool) -> Entry:
    tool = call.tool
    patch = _first(call.arguments, ("input", "patchText", "code", *tools.COMMAND_KEYS))
    run = outcomes.unwrap(call.result, call.failed if call.failed or tool in tools.MARKS_FAILURE else None)
    if run.failed is not False and failures.DECLINED.match(run.output):
        return Entry(EntryKind.CALL, _title(call), "declined by the user")
    skill = one_line(skill_read_by(tool, call.arguments), _PATH_BYTES)
    if "*** Begin Patch" in patch and (tool == tools.SCRIPT or "patch" in tool or patch.startswith("apply_patch")):
        return _for_script(call, patch, run, quoting) if tool == tools.SCRIPT else _for_patch(patch, run, quoting)
    if line := command_of(tool, call.arguments):
        return replace(_for_command(line[:_COMMAND_CHARS], run, quoting), skill=skill)
    task = one_line(_first(call.arguments, tools.TASK_KEYS), _TASK_BYTES)
    if tool in tools.WAITING:
        return _for_wait(task, run, quoting)
    title = _title(call)
    if call.failed:
        return Entry(EntryKind.CALL, title, _quoted("FAILED", run.output, quoting), failed=True)
    if tool in tools.LOOKING:
        subject = _first(call.arguments, tools.SUBJECT_KEYS)
        if subject != _first(call.arguments, tools.PATH_KEYS):
            return Entry(EntryKind.LOOK, one_line(subject, _LOOK_BYTES))
        path = one_line(subject, _PATH_BYTES)
        return Entry(EntryKind.LOOK, one_line(file_name(subject), _LOOK_BYTES), read=path, skill=skill)
    if tool in tools.EDITING:
        return _for_edit(call, title)
    if tool in tools.TASK_KEEPING:
        return Entry(EntryKind.CALL, tool if tool in tools.TASK_LISTS else title)
    if run.task:
        return Entry(EntryKind.CALL, title, f"running as task {run.task}", started=run.task)
    if tool in tools.DELEGATING:
        return Entry(EntryKind.REPORT, title, words=_report_words(call.result) if quoting else "")
    ended = task if tool in tools.STOPPING else ""
    return Entry(EntryKind.CALL, title, _quoted("", run.output, quoting), ended=ended)


def _title(call: Exchange) -> str:
    subject = _first(call.arguments, tools.SUBJECT_KEYS) or " ".join(map(_as_text, call.arguments.values()))
    return one_line(f"{call.tool} {short_paths(subject)}", _TITLE_BYTES)


def _for_script(call: Exchange, script: str, run: outcomes.Run, quoting: bool) -> Entry:
    """For a script that applies a patch. If it then runs commands, theirs is the outcome."""
    line = command_of(call.tool, call.arguments)
    if not line:
        return _for_patch(script, run, quoting)
    entry = _for_command(line[:_COMMAND_CHARS], run, quoting)
    edit = _for_patch(script, replace(run, failed=call.result.startswith(tools.SCRIPT_FAILED)), quoting)
    title = f"{edit.title}; {entry.title}"
    return replace(entry, kind=EntryKind.CALL, title=title, changed=edit.changed + entry.changed)


def _for_wait(task: str, run: outcomes.Run, quoting: bool) -> Entry:
    """For a look at a command that runs in the background."""
    title = f"Wait for task {task}"
    if run.failed is None or run.task:
        return Entry(EntryKind.CALL, title, "not seen to end")
    outcome = outcomes.outcome_of(commands.parse(""), run, quoting=quoting)
    return Entry(EntryKind.CALL, title, outcome.text, failed=outcome.failed, commit=_commit(run, quoting), ended=task)


def _for_command(line: str, run: outcomes.Run, quoting: bool) -> Entry:
    command = commands.parse(line)
    outcome = outcomes.outcome_of(command, run, quoting=quoting)
    working = command.key.split("\n")[1:]
    name = line if len(line) <= _TITLE_BYTES or not working else "; ".join(working)
    changed = [] if outcome.failed else shell.changed_paths(command)
    if command.programs and command.only_looks and not outcome.text and not changed:
        return Entry(EntryKind.LOOK, one_line(short_paths(name), _LOOK_BYTES))
    checks = [each for each in working if _is_check(each)]
    is_check = bool(checks) and not command.only_looks
    is_push = any(program.words[:2] == ("git", "push") for program in command.programs)
    return Entry(
        EntryKind.CALL,
        one_line(f"Run {short_paths(name)}", _TITLE_BYTES),
        outcome.text,
        changed=_paths(changed),
        check=one_line(short_paths("; ".join(checks)), _TITLE_BYTES) if is_check else "",
        failed=outcome.failed,
        commit=_commit(run, quoting) if "commit" in line else "",
        pushed=is_push and not outcome.failed and not run.task,
        started=run.task,
    )


def _is_check(program: str) -> bool:
    """Whether a program tests, lints or builds, going by its first words. A file that it is given does not count."""
    name, *arguments = program.split()[:4] or [""]
    words = [file_name(name), *(word for word in arguments if word.replace("-", "").replace(":", "").isalnum())]
    return name not in ("git", "gh", "rm", "mkdir", "cp", "mv") and bool(_CHECK.search(" ".join(words)))


def _commit(run: outcomes.Run, quoting: bool) -> str:
    found = shell.COMMITTED.search(run.output)
    if not found:
        return ""
    return one_line(f"{found['hash']} {found['subject']}", _TITLE_BYTES) if quoting else found["hash"]


def _for_edit(call: Exchange, title: str) -> Entry:
    old = _first(call.arguments, tools.OLD_TEXT_KEYS).splitlines()
    new = _first(call.arguments, tools.NEW_TEXT_KEYS).splitlines()
    common = set(old) & set(new)
    added = sum(line not in common for line in new)
    removed = sum(line not in common for line in old)
    outcome = f"+{added} -{removed}" if added or removed else "ok"
    outcome += _definitions_in("\n".join(new + old))
    return Entry(EntryKind.CALL, title, outcome, changed=_paths([_first(call.arguments, tools.PATH_KEYS)]))


def _for_patch(patch: str, run: outcomes.Run, quoting: bool) -> Entry:
    paths = list(dict.fromkeys(tools.PATCHED_FILE.findall(patch)))
    title = one_line(f"Edit {short_paths(' '.join(paths))}", _TITLE_BYTES)
    if run.failed or (run.failed is None and tools.PATCH_FAILED.match(run.output)):
        return Entry(EntryKind.CALL, title, _quoted("FAILED", run.output, quoting), failed=True)
    lines = patch.replace("\\n", "\n") if patch.count("\n") < 3 else patch  # a script holds it as a string
    added = lines.count("\n+")
    removed = lines.count("\n-")
    return Entry(EntryKind.CALL, title, f"+{added} -{removed}{_definitions_in(lines)}", changed=_paths(paths))


def _definitions_in(code: str) -> str:
    """The first functions and types that an edit's text defines, which say where in its file it was made."""
    names = list(dict.fromkeys(_DEFINITION.findall(code[:_COMMAND_CHARS])))[:_MAX_DEFINITIONS]
    return f", at {', '.join(names)}" if names else ""


def _report_words(report: str) -> str:
    ends = head_and_tail(clean(report), _WORDS_BYTES)
    text = _TAG.sub(" ", _REPORT_DETAIL.sub("", ends)).replace("\\n", " ").replace("**", "")
    return both_ends(_LINK.sub(r"\1", text), _REPORT_BYTES)


def _quoted(verdict: str, output: str, quoting: bool) -> str:
    start = one_line(_TAG.sub("", output[:1000]), _OUTCOME_BYTES) if quoting else ""
    if not start:
        return verdict or "ended"
    return f'{verdict}: "{start}"' if verdict else f'"{start}"'


def _paths(paths: Sequence[str]) -> tuple[str, ...]:
    return tuple(one_line(path, _PATH_BYTES) for path in list(dict.fromkeys(paths))[:_MAX_CHANGED] if path)


def _first(arguments: Mapping[str, Any], keys: Sequence[str]) -> str:
    return next((_as_text(arguments[key]) for key in keys if arguments.get(key)), "")


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _unescaped(escape: re.Match[str]) -> str:
    return "\n" if escape[1] == "n" else escape[1]
