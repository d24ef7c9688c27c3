"""OpenAI's Codex CLI."""

import json
import re

from ctxbox import shell
from ctxbox.agents import common_hooks, launching
from ctxbox.agents.codex import DIALECT, archiving, gateway, trust
from ctxbox.agents.codex.home import codex_home
from ctxbox.agents.contract import (
    Abilities,
    Agent,
    Answer,
    CallOrigin,
    Checkout,
    ConfigFile,
    Fields,
    Item,
    OffSwitch,
    ParsedEvent,
    Programs,
    UserSettings,
    moved,
)
from ctxbox.agents.dialect import OWN_TOOL_PREFIX, SERVER_NAME
from ctxbox.agents.fields import mapping, mappings, output_text, text
from ctxbox.agents.limits import Limit, Limits
from ctxbox.base.file_printers import SEARCHERS
from ctxbox.base.text import size
from ctxbox.sessions import observations as seen

_MATCHERS = {
    "SessionStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": f"^(Bash|{OWN_TOOL_PREFIX}.*)$",
    "PostToolUse": "",
    "SubagentStart": "",
    "SubagentStop": "",
    "Stop": "",
    "PreCompact": "",
    "SessionEnd": "",
}
# Codex starts an MCP server with a bare environment, and these decide how the bridge reaches its server.
_PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"]
_LOGIN_VARIABLES = ["CTXBOX_HOME", "CTXBOX_URL", "CTXBOX_TOKEN", "XDG_CONFIG_HOME"]
_TRUST_VARIABLES = ["CTXBOX_CA_FILE", "SSL_CERT_FILE", "SSL_CERT_DIR"]
_FORWARDED_VARIABLES = [*_LOGIN_VARIABLES, *_TRUST_VARIABLES, *_PROXY_VARIABLES]
_CODE_MODE_CALL = "exec-"
_LIMIT = Limit(40_000)
_ROOM_FOR_INDEX = {"additionalContextLimit": archiving.CONTEXT_LIMIT_TOKENS}
_ARCHIVE_SECONDS = 30  # a backstop: the command gives up on a silent server sooner


def _read(event: Fields, checkout: Checkout) -> ParsedEvent:
    action, output = _action(event, checkout), output_text(event.get("tool_response"))
    observation = common_hooks.observation_in(event, action, output, _failed(event, action, output))
    return common_hooks.parsed(event, observation, DIALECT)


def _replaceable_bytes(event: Fields, call: seen.ToolFinished) -> int | None:
    """A replacement loses a command's exit code, which Codex does not give to hooks, so only a search's is allowed.

    In code mode a result goes to the model's script, which needs all of it, and only what that prints is shown.
    """
    is_search = isinstance(call.action, seen.Shell) and _is_one_search(call.action.command)
    if call.failed or call.call_id.startswith(_CODE_MODE_CALL):
        return None
    if not (is_search or isinstance(call.action, seen.CallMcp)):
        return None
    return _LIMIT.shown(size(call.output)) if common_hooks.is_all_text(event.get("tool_response")) else None


def _is_one_search(line: str) -> bool:
    """Whether a command's output says all that its exit code would: a search prints its hits, and any error."""
    command = shell.parse(line)
    match [program for program in command.programs if program.name != "cd"]:
        case [search, *filters] if command.understood and search.name in SEARCHERS:
            return all(each.piped and each.name in SEARCHERS | {"head", "sort"} for each in filters)
        case _:
            return False


def _reply(event: Fields, answer: Answer) -> str:
    if not answer.output:
        return common_hooks.reply(event, answer)
    # The turn goes on, with this for the result. `decision: block` would also abort a script in code mode.
    result = "\n\n".join(filter(None, (answer.output, answer.context)))
    return json.dumps({"continue": False, "stopReason": result})


def _action(event: Fields, checkout: Checkout) -> seen.Action:
    given = mapping(event, "tool_input")
    match event.get("tool_name"):
        case "update_plan":
            return common_hooks.task_list(mappings(given, "plan"), "step")
        case "spawn_agent":
            return seen.RunSubagent(text(given, "agent_type") or "default", text(given, "message"))
        case "request_user_input":
            return _answers(mappings(given, "questions"), text(event, "tool_response"))
        case _:
            return common_hooks.action(event, checkout)


def _failed(event: Fields, action: seen.Action, output: str) -> bool | None:
    if isinstance(action, seen.Shell):
        return None  # Codex gives no exit code
    if isinstance(action, seen.ChangeFiles):
        return re.match(r"Exit code: [1-9-]|apply_patch verification failed", output) is not None
    return mapping(event, "tool_response").get("isError") is True


def _answers(questions: list[Fields], response: str) -> seen.AskUser:
    by_id = common_hooks.answers_in(response)
    pairs = ((text(q, "question"), output_text(mapping(by_id, text(q, "id")).get("answers"))) for q in questions)
    return seen.AskUser(tuple(pair for pair in pairs if pair[1]))


def _configs(programs: Programs) -> tuple[ConfigFile, ...]:
    # Without the approval mode, every call fails where Codex is set never to ask.
    server = launching.server_entry(
        "mcp_servers",
        programs,
        env_vars=_FORWARDED_VARIABLES,
        default_tools_approval_mode="approve",
        tools={"ctx_fetch_and_index": {"approval_mode": "prompt"}},  # a URL can carry data out
    )
    hooks = launching.command_hooks(programs, "codex", _MATCHERS, PostToolUse=_ROOM_FOR_INDEX)
    return (
        ConfigFile(".codex/config.toml", (server,)),
        ConfigFile(".codex/hooks.json", hooks + _archive_hooks(programs)),
    )


def _archive_hooks(programs: Programs) -> tuple[Item, ...]:
    """A program of their own, so that the snapshot arrives whatever becomes of the archive."""
    command = launching.command_line(programs.ctxbox, "archive", *programs.flags)
    hook = {"type": "command", "command": command, "timeout": _ARCHIVE_SECONDS}
    groups = {
        # After `/compact`, the event comes only with the next prompt, which may be in a resumed session.
        "SessionStart": {"matcher": "compact|resume", "hooks": [hook | _ROOM_FOR_INDEX]},
        "PostCompact": {"hooks": [hook]},  # for subagents, which get no SessionStart
    }
    is_ours = launching.runs("ctxbox", "archive")
    return tuple(Item(("hooks", event), group, is_ours, "hooks", name="archive") for event, group in groups.items())


_USER_FOLDER = codex_home(user_home="~")
_USER_PATHS = {".codex/config.toml": "config.toml", ".codex/hooks.json": "hooks.json"}
_SETTINGS = (".codex/config.toml", f"{_USER_FOLDER}/config.toml")

AGENT = Agent(
    title="Codex",
    read=_read,
    reply=_reply,
    call_origin=lambda meta: CallOrigin(text(meta, "callId"), text(meta, "sessionId")),
    configs=_configs,
    user=UserSettings(
        _USER_FOLDER,
        lambda programs: moved(_configs(programs), _USER_PATHS),
        "restart it, then review and trust the hooks with /hooks. Until then Codex skips them without a word.",
    ),
    off_switches=(
        OffSwitch(_SETTINGS, ("features", "hooks"), False),
        OffSwitch(_SETTINGS, ("mcp_servers", SERVER_NAME, "enabled"), False),
    ),
    awaits_trust=trust.untrusted_hooks,
    folding_explanation=archiving.EXPLANATION,
    route=gateway.route,
    signs=(".codex", _USER_FOLDER),
    program="codex",
    next_step="restart it, trust this project, then review and trust the hooks with /hooks. "
    "Until then Codex skips them without a word.",
    cuts_instructions=True,
    limits=Limits(_LIMIT),
    abilities=Abilities(denies=True, replaceable_bytes=_replaceable_bytes),
)
