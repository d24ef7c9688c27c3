"""Claude Code."""

import os
from dataclasses import replace

from ctxbox.agents import common_hooks, launching
from ctxbox.agents.claude_code import DIALECT, TASK_NOTIFICATION, events_mod
from ctxbox.agents.claude_code.deny_rules import managed_settings
from ctxbox.agents.claude_code.folding import installing, loading
from ctxbox.agents.contract import (
    Abilities,
    Agent,
    Answer,
    CallOrigin,
    Checkout,
    ConfigFile,
    Fields,
    Item,
    Mod,
    OffSwitch,
    ParsedEvent,
    Programs,
    UserSettings,
    WiredFile,
)
from ctxbox.agents.dialect import OWN_TOOL_PREFIX, SERVER_NAME
from ctxbox.agents.fields import mapping, mappings, output_text, text
from ctxbox.agents.limits import Limit, Limits
from ctxbox.base.text import size
from ctxbox.sessions import observations as seen

_MATCHERS = {
    "SessionStart": "",
    "InstructionsLoaded": "",
    "UserPromptSubmit": "",
    "PreToolUse": f"^(Bash|Read|{OWN_TOOL_PREFIX}.*)$",
    "PostToolUse": "",
    "PostToolUseFailure": "",
    "SubagentStart": "",
    "SubagentStop": "",
    "Stop": "",
    "PreCompact": "",
    "SessionEnd": "",
}
# Beyond its own limits, Claude Code saves a result to a file and shows the model only the start.
_PREVIEW_BYTES = 2000
_LIMITS = Limits(command=Limit(30_000, _PREVIEW_BYTES), failed_command=Limit(10_000))
_MCP_LIMIT = Limit(50_000, _PREVIEW_BYTES)
_SEARCH_LIMIT = Limit(20_000, _PREVIEW_BYTES)


def _read(event: Fields, checkout: Checkout) -> ParsedEvent:
    return common_hooks.parsed(event, _observation(event, checkout), DIALECT)


def _replaceable_bytes(event: Fields, call: seen.ToolFinished) -> int | None:
    result = mapping(event, "tool_response")
    match call.action:
        case _ if call.failed:  # every non-zero exit is one
            return None
        case seen.Shell() if result and not any(map(result.get, ("isImage", "interrupted", "backgroundTaskId"))):
            return _PREVIEW_BYTES if "persistedOutputPath" in result else size(call.output)
        case seen.CallMcp() if common_hooks.is_all_text(event.get("tool_response")):
            return _MCP_LIMIT.shown(size(call.output))
        case seen.OtherTool("Grep") if result.get("mode") == "content":
            return _SEARCH_LIMIT.shown(size(call.output))
        case seen.RunSubagent() if len(mappings(result, "content")) == 1:  # any others are Claude Code's own notes
            return size(call.output) if result.get("status") == "completed" else None
        case _:
            return None


def _reply(event: Fields, answer: Answer) -> str:
    if answer.output:
        return common_hooks.reply(event, answer, updatedToolOutput=_result_with(event, answer.output))
    return common_hooks.reply(event, answer)


def _result_with(event: Fields, output: str) -> object:
    """The fields of a result that change. The hook puts the others back."""
    blocks = [{"type": "text", "text": output}]
    match event.get("tool_name"):
        case "Bash" | "PowerShell":
            return {"stdout": output, "stderr": ""}
        case "Grep":
            return {"content": output}
        case "Agent" | "Task":
            return {"content": blocks}
        case _:
            return blocks


def _observation(event: Fields, checkout: Checkout) -> seen.Observation | None:
    match event.get("hook_event_name"):
        case "InstructionsLoaded" if event.get("load_reason") != "compact":
            return seen.RulesLoaded(checkout.relative(text(event, "file_path")))
        case "SessionStart" if event.get("agent_id"):
            return None  # a subagent has compacted, which is nothing to the session
        case "UserPromptSubmit" if text(event, "prompt").startswith(TASK_NOTIFICATION):
            return None  # a background task's result, not the user's words
        case _:
            output = output_text(event.get("tool_response"))
            return common_hooks.observation_in(event, _action(event, checkout), output, failed=False)


def _action(event: Fields, checkout: Checkout) -> seen.Action:
    given, result = mapping(event, "tool_input"), mapping(event, "tool_response")
    match event.get("tool_name"):
        case "Write" | "Edit" | "MultiEdit" | "NotebookEdit":
            change = seen.Change.CREATED if result.get("type") == "create" else seen.Change.EDITED
            return common_hooks.file_change(event, checkout, change)
        case "TodoWrite":
            return common_hooks.task_list(mappings(given, "todos"), "content")
        case "TaskCreate" if task_id := text(mapping(result, "task"), "id"):
            return seen.UpdateTasks((seen.Task(task_id, text(given, "subject"), seen.TaskStatus.PENDING),))
        case "TaskUpdate" if result.get("success") is not False:
            task = seen.Task(text(given, "taskId"), text(given, "subject") or None, common_hooks.task_status(given))
            return seen.UpdateTasks((task,))
        case "ExitPlanMode":
            return seen.SubmitPlan(text(result, "plan") or text(given, "plan"))  # the user may have edited it
        case "AskUserQuestion":
            answers = mapping(result, "answers") or mapping(given, "answers")
            return seen.AskUser(tuple((question, output_text(answer)) for question, answer in answers.items()))
        case "Skill":
            return seen.UseSkill(text(given, "skill", "command"))
        case "WebFetch" | "WebSearch":
            return seen.Browse(text(given, "url", "query"))
        case _:
            return common_hooks.action(event, checkout)


def _configs(programs: Programs) -> tuple[WiredFile, ...]:
    enabled = Item(("enabledMcpjsonServers",), SERVER_NAME, lambda name: name == SERVER_NAME)
    hooks = launching.command_hooks(programs, "claude-code", _MATCHERS, events_mod.GUARDS)
    retired = launching.command_hooks(programs, "claude-code", {"MessageDisplay": ""})
    return (
        ConfigFile(".mcp.json", (launching.server_entry("mcpServers", programs),)),
        ConfigFile(".claude/settings.json", (enabled, *installing.permissions(), *hooks), retired=retired),
        *installing.mod_files(programs),
        *events_mod.mod_files(programs),
    )


def _user_configs(programs: Programs) -> tuple[WiredFile, ...]:
    """Without `enabledMcpjsonServers`, which here would approve whatever any repository calls by our name."""
    state_folder = os.environ.get("CLAUDE_CONFIG_DIR") or "~"
    state = os.path.abspath(os.path.expanduser(f"{state_folder}/.claude.json"))
    hooks = launching.command_hooks(programs, "claude-code", _MATCHERS, events_mod.GUARDS)
    mods = (*installing.mod_files(programs), *events_mod.mod_files(programs))
    return (
        ConfigFile(state, (launching.server_entry("mcpServers", programs),), is_rewritten=True),
        ConfigFile("settings.json", (*installing.permissions(), *hooks)),
        *(replace(file, path=file.path.removeprefix(".claude/")) for file in mods),
    )


_USER_FOLDER = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
_MANAGED_SETTINGS = tuple(reversed(managed_settings()))  # the last drop-in decides
_SETTINGS = (
    *_MANAGED_SETTINGS,
    ".claude/settings.local.json",
    ".claude/settings.json",
    f"{_USER_FOLDER}/settings.json",
)
_POLICIES = (f"{_USER_FOLDER}/remote-settings.json", *_MANAGED_SETTINGS)  # the first is the organisation's, copied
_MODS_FORBIDDEN = ("pluginConfigs", "cc-plugin-sec-default@builtin", "options", "allowManagedModsOnly")

_MOD = Mod(
    name=installing.NAME,
    files=installing.mod_files,
    folders_variable="CLAUDE_CODE_PLUGIN_DIRS",
    folders_forbidden=OffSwitch(_POLICIES, ("disableSideloadFlags",), True),
    off_switches=(OffSwitch(_POLICIES, _MODS_FORBIDDEN, True),),
    obstacle=loading.obstacle,
)

AGENT = Agent(
    title="Claude Code",
    read=_read,
    reply=_reply,
    call_origin=lambda meta: CallOrigin(call_id=text(meta, "claudecode/toolUseId")),
    configs=_configs,
    user=UserSettings(_USER_FOLDER, _user_configs),
    off_switches=(
        OffSwitch(_SETTINGS, ("disableAllHooks",), True),
        OffSwitch(_MANAGED_SETTINGS, ("allowManagedHooksOnly",), True),
        # Lists are merged, so each file counts.
        *(OffSwitch((file,), ("disabledMcpjsonServers",), SERVER_NAME) for file in _SETTINGS),
    ),
    mod=_MOD,
    folding_explanation=installing.EXPLANATION,
    signs=(".claude", "CLAUDE.md", _USER_FOLDER),
    program="claude",
    next_step="restart it in this folder, and trust the folder if it asks.",
    limits=_LIMITS,
    abilities=Abilities(denies=True, replaceable_bytes=_replaceable_bytes),
)
