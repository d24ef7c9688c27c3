"""Google's Gemini CLI."""

import json
import os
import re

from ctxbox.agents import common_hooks, launching
from ctxbox.agents.contract import (
    Abilities,
    Agent,
    Answer,
    Checkout,
    ConfigFile,
    Fields,
    OffSwitch,
    ParsedEvent,
    Programs,
    RulesFile,
    UserSettings,
    WiredFile,
    moved,
)
from ctxbox.agents.fields import mapping, mappings, output_text, text
from ctxbox.agents.gemini_cli import DIALECT
from ctxbox.agents.limits import Limit, Limits
from ctxbox.base.text import size
from ctxbox.sessions import observations as seen

_MATCHERS = {
    "SessionStart": "",
    "BeforeAgent": "",
    "BeforeModel": "",  # the only sign of an automatic compaction
    "BeforeTool": "^(run_shell_command|read_file)$|ctx_",
    "AfterTool": "",
    "AfterAgent": "",
    "PreCompress": "manual",
    "SessionEnd": "",
}
_CONTEXT_EVENTS = {"SessionStart": "SessionStart", "UserPromptSubmit": "BeforeAgent", "PostToolUse": "AfterTool"}
_LIMIT = Limit(40_000)
_FENCE = re.compile(r"\A<untrusted_context[^>\n]*>\n|\n</untrusted_context>\Z")
_FOOTER_LINE = re.compile(r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)")


def _read(event: Fields, checkout: Checkout) -> ParsedEvent:
    action, result = _action(event, checkout), mapping(event, "tool_response")
    output, failed = _FENCE.sub("", output_text(result.get("llmContent"))), bool(result.get("error"))
    if isinstance(action, seen.Shell):
        output, footer = _split_footer(output)
        failed = failed or "Signal" in footer or footer.get("Exit Code", "0") != "0"
    return common_hooks.parsed(event, common_hooks.observation_in(event, action, output, failed), DIALECT)


def _split_footer(output: str) -> tuple[str, dict[str, str]]:
    lines, footer = output.removeprefix("Output: ").split("\n"), {}
    while len(lines) > 1 and (found := _FOOTER_LINE.fullmatch(lines[-1])) and found[1] not in footer:
        footer[found[1]] = found[2]
        lines.pop()
    body = "\n".join(lines)
    return "" if body == "(empty)" else body, {name: value for name, value in footer.items() if value != "(none)"}


def _action(event: Fields, checkout: Checkout) -> seen.Action:
    given, said = mapping(event, "tool_input"), output_text(mapping(event, "tool_response").get("llmContent"))
    match event.get("tool_name"):
        case "write_file" | "replace":
            is_new = said.startswith(("Successfully created", "Created new file"))
            return common_hooks.file_change(event, checkout, seen.Change.CREATED if is_new else seen.Change.EDITED)
        case "write_todos":
            return common_hooks.task_list(mappings(given, "todos"), "description")
        case "ask_user":
            return _answers(mappings(given, "questions"), said)
        case "activate_skill":
            return seen.UseSkill(text(given, "name"))
        case "web_fetch" | "google_web_search":
            return seen.Browse(text(given, "url", "query", "prompt"))
        case _:
            return common_hooks.action(event, checkout)


def _answers(questions: list[Fields], said: str) -> seen.AskUser:
    by_place = common_hooks.answers_in(said)
    return seen.AskUser(tuple((text(q, "question"), text(by_place, str(n))) for n, q in enumerate(questions)))


def _replaceable_bytes(event: Fields, call: seen.ToolFinished) -> int | None:
    content = mapping(event, "tool_response").get("llmContent")
    parts = content if isinstance(content, list) else [content]
    is_text = all(isinstance(part, str) or (isinstance(part, dict) and "text" in part) for part in parts)
    can_replace = is_text and isinstance(call.action, seen.Shell | seen.CallMcp)
    return _LIMIT.shown(size(call.output)) if can_replace else None


def _reply(event: Fields, answer: Answer) -> str:
    if answer.denial:
        return json.dumps({"decision": "deny", "reason": answer.denial})
    if answer.output:  # a denial is the only way to replace a result, and it drops any context beside it
        reason = f"{_as_shown(event, answer.output)}\n\n{answer.context}".rstrip()
        return json.dumps({"decision": "deny", "reason": reason})
    name = _CONTEXT_EVENTS.get(text(event, "hook_event_name"))
    return common_hooks.reply({"hook_event_name": name}, answer) if name else ""


def _as_shown(event: Fields, output: str) -> str:
    """It arrives as an error, so it says how the call really ended. Gemini CLI's fence around it is put back."""
    result = mapping(event, "tool_response")
    original = output_text(result.get("llmContent"))
    footer = _split_footer(_FENCE.sub("", original))[1] if event.get("tool_name") == "Bash" else {}
    endings = [f"{name}: {footer[name]}" for name in ("Exit Code", "Signal", "Background PIDs") if name in footer]
    ending = ", ".join(endings) or ("it failed" if result.get("error") else "it succeeded")
    if fence := _FENCE.match(original):
        output = f"{fence[0]}{output.replace('</untrusted_context', '‹/untrusted_context')}\n</untrusted_context>"
    return f"Not a refusal: the call ran ({ending}), and ctxbox shortened its output.\n{output}"


def _configs(programs: Programs) -> tuple[WiredFile, ...]:
    hook = {
        "type": "command",
        "name": "ctxbox",
        "command": launching.hook_command(programs, "gemini-cli"),
        "timeout": launching.HOOK_TIMEOUT_SECONDS * 1000,
    }
    hooks = launching.hook_groups("gemini-cli", _MATCHERS, lambda event: hook)
    return (
        ConfigFile(".gemini/settings.json", (launching.server_entry("mcpServers", programs), *hooks)),
        RulesFile("GEMINI.md"),
    )


_USER_FOLDER = f"{os.environ.get('GEMINI_CLI_HOME') or '~'}/.gemini"
_USER_PATHS = {".gemini/settings.json": "settings.json", "GEMINI.md": "GEMINI.md"}
_SETTINGS = (".gemini/settings.json", f"{_USER_FOLDER}/settings.json")

AGENT = Agent(
    title="Gemini CLI",
    read=_read,
    reply=_reply,
    configs=_configs,
    user=UserSettings(_USER_FOLDER, lambda programs: moved(_configs(programs), _USER_PATHS)),
    off_switches=(
        OffSwitch(_SETTINGS, ("hooksConfig", "enabled"), False),
        *(OffSwitch((file,), ("hooksConfig", "disabled"), "ctxbox") for file in _SETTINGS),
    ),
    signs=(".gemini", "GEMINI.md", f"{_USER_FOLDER}/settings.json"),
    program="gemini",
    next_step="restart it and trust this folder. In an untrusted folder it runs no hooks.",
    markup=False,
    limits=Limits(_LIMIT),
    abilities=Abilities(denies=True, advises=False, replaceable_bytes=_replaceable_bytes, as_shown=_as_shown),
)
