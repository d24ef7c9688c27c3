"""OpenCode, versions 1 and 2. It has no hooks, so a plugin of ours, `plugin.js`, calls the hook."""

import json
import os
from dataclasses import asdict
from importlib import resources

from ctxbox.agents import common_hooks, launching
from ctxbox.agents.contract import (
    Abilities,
    Agent,
    Answer,
    CallOrigin,
    Checkout,
    ConfigFile,
    Fields,
    Item,
    Member,
    OffSwitch,
    OwnFile,
    ParsedEvent,
    Programs,
    RulesFile,
    UserSettings,
    WiredFile,
)
from ctxbox.agents.dialect import SERVER_NAME
from ctxbox.agents.fields import mapping, mappings, text
from ctxbox.agents.limits import Limit, Limits
from ctxbox.agents.opencode import DIALECT, gateway
from ctxbox.base.home import config_home
from ctxbox.base.text import size
from ctxbox.sessions import observations as seen

_RULES = ".opencode/ctxbox.md"  # a new AGENTS.md would stop OpenCode from reading CLAUDE.md
_LIMIT = Limit(50 * 1024)
_LIMIT_LINES = 2000


def _read(event: Fields, checkout: Checkout) -> ParsedEvent:
    result = mapping(event, "tool_response")
    failed = result.get("exit", 0) != 0
    observation = common_hooks.observation_in(event, _action(event, checkout), text(result, "output"), failed)
    return common_hooks.parsed(event, observation, DIALECT)


def _action(event: Fields, checkout: Checkout) -> seen.Action:
    given = mapping(event, "tool_input")
    match event.get("tool_name"):
        case "write" | "edit" | "multiedit":
            is_new = mapping(event, "tool_response").get("existed") is False
            return common_hooks.file_change(event, checkout, seen.Change.CREATED if is_new else seen.Change.EDITED)
        case "todowrite":
            return common_hooks.task_list(mappings(given, "todos"), "content")
        case "skill":
            return seen.UseSkill(text(given, "name", "id"))
        case "webfetch" | "websearch":
            return seen.Browse(text(given, "url", "query"))
        case _:
            return common_hooks.action(event, checkout)


def _replaceable_bytes(event: Fields, call: seen.ToolFinished) -> int | None:
    if event.get("replaceable") is not True or not isinstance(call.action, seen.Shell | seen.CallMcp):
        return None
    return _LIMIT.shown(size("\n".join(call.output.split("\n")[:_LIMIT_LINES])))


def _as_shown(event: Fields, output: str) -> str:
    code = mapping(event, "tool_response").get("exit")
    return f"{output}\nExit code: {code}" if code else output


def _reply(event: Fields, answer: Answer) -> str:
    said = {key: value for key, value in asdict(answer).items() if value}
    if answer.output:
        said["output"] = _as_shown(event, answer.output)
    return json.dumps(said) if said else ""


def _configs(programs: Programs) -> tuple[WiredFile, ...]:
    return _files(programs, ".opencode/plugins/ctxbox.js", _RULES)


def _user_configs(programs: Programs) -> tuple[WiredFile, ...]:
    """The rules go by their whole path, since OpenCode looks for a relative one in the project."""
    return _files(programs, "plugins/ctxbox.js", os.path.abspath(os.path.expanduser(f"{_USER_FOLDER}/ctxbox.md")))


def _files(programs: Programs, plugin_path: str, rules_path: str) -> tuple[WiredFile, ...]:
    # Version 1's layout, which version 2 also reads.
    bridge = {"type": "local", "command": [programs.ctxbox, "mcp", *programs.flags]}
    server = Member(("mcp", SERVER_NAME), bridge, launching.starts_bridge)
    rules = Item(("instructions",), rules_path, lambda path: path == rules_path)
    plugin = resources.files(__package__).joinpath("plugin.js").read_text(encoding="utf-8")
    plugin = plugin.replace('"ctxbox-hook"', json.dumps(programs.hook))
    plugin = plugin.replace("IS_GLOBAL = false", f"IS_GLOBAL = {json.dumps(programs.is_global)}")
    return (
        ConfigFile("opencode.json", (server, rules), trailing_commas=True, other_names=("opencode.jsonc",)),
        OwnFile(plugin_path, plugin, launching.SCRIPT_MARK),
        RulesFile(rules_path),
    )


_USER_FOLDER = f"{config_home(user_home='~')}/opencode"

AGENT = Agent(
    title="OpenCode",
    read=_read,
    reply=_reply,
    call_origin=lambda meta: CallOrigin(session=text(meta, "ai.opencode/sessionID")),
    configs=_configs,
    user=UserSettings(_USER_FOLDER, _user_configs),
    off_switches=(OffSwitch(("opencode.jsonc", "opencode.json"), ("mcp", SERVER_NAME, "enabled"), False),),
    route=gateway.route,
    signs=(".opencode", "opencode.json", "opencode.jsonc", _USER_FOLDER),
    program="opencode",
    next_step="restart it in this folder.",
    limits=Limits(_LIMIT),
    abilities=Abilities(denies=True, replaceable_bytes=_replaceable_bytes, as_shown=_as_shown),
)
