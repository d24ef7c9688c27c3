"""All that the hook knows of an agent. Each agent's folder has one `Dialect`.

The classes are plain ones, since importing `dataclasses` or `typing` would slow every hook.
"""

from __future__ import annotations

from ctxbox.base.file_printers import WHOLE_PRINTERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

Json = dict[str, object]

SERVER_NAME = "ctxbox"
OWN_TOOL_PREFIX = f"mcp__{SERVER_NAME}__"
ANY_ARGUMENTS = "*"
GLOBAL_FLAG = "--global"  # ends each command in a user's own settings


class Tool:
    """The fields of a tool's calls that the agent's adapter reads. The hook sends no others.

    Fields are separated by spaces. `todos.status` is that field of each of the `todos`, `answers.*` is all that
    `answers` holds, and `url|query` is the first of the two that has a value.
    """

    def __init__(self, arguments: str = "", *, result: str = "", keeps_text: bool = False) -> None:
        self.arguments = arguments
        self.result = result
        self.keeps_text = keeps_text  # the server reads the result's text even if the call succeeded


FILE_CHANGE = Tool("file_path notebook_path")
_SUBAGENT = Tool("subagent_type description|prompt", keeps_text=True)
# Those that `common_hooks.action` reads.
_COMMON_TOOLS = {
    "Bash": Tool("command"),
    "PowerShell": Tool("command"),
    "Read": Tool("file_path offset limit pages startLine endLine"),
    "apply_patch": Tool("command"),
    "Agent": _SUBAGENT,
    "Task": _SUBAGENT,
}


class Wording:
    """Each table goes from the agent's word to Claude Code's. A word that is not listed stays."""

    def __init__(
        self,
        *,
        tools: dict[str, str],
        inputs: dict[str, str],
        events: dict[str, str] | None = None,
        fields: dict[str, str] | None = None,
        json_fields: tuple[str, ...] = (),
        mcp_prefix: str = "mcp_",
        reshaped: Callable[[Json], Json] = lambda event: event,
    ) -> None:
        self.tools = tools
        self.events = events or {}
        self.fields = fields or {}
        self.inputs = inputs  # the arguments of the agent's own tools
        self.json_fields = json_fields  # may arrive as JSON inside a string
        self.mcp_prefix = mcp_prefix  # with a final underscore, the server's name follows it
        self.reshaped = reshaped  # the event with the differences undone that no table can express


class Dialect:
    """How the hook treats an agent's events, once they are in Claude Code's words."""

    def __init__(
        self,
        *,
        wording: Wording | None = None,
        tools: dict[str, Tool] | None = None,
        result_flags: str = "",
        replaces: tuple[str, ...] = ("shell", "mcp"),
        equipped_subagents: tuple[str, ...] = (),
        reports_exit_code: bool = False,
        shell_keeps_folder: bool = False,
        reports_shell_folder: bool = False,
        silence: str = "",
        warns: bool = True,
        restores_late: bool = False,
        may_ignore_prompt_context: bool = False,
        drops_context_on_error: bool = False,
        project_variable: str = "",
        session_variable: str = "",
        rules_files: tuple[str, ...] = (),
        hooks_file: str = "",
        user_hooks_file: str = "",
        shell_variable: str = "",
        captures_in_file: bool = False,
        guests: dict[str, str] | None = None,
        has_mod: bool = False,
        parent_of_fork: Callable[[Json], str] = lambda event: "",
        machine_prompts: tuple[str, ...] = (),
        transcript_message: Callable[[dict[str, Any]], Any] | None = None,
        summary_in_request: Callable[[Json], str] | None = None,
        with_whole_result: Callable[[Json, int], Json | None] = lambda event, limit_bytes: event,
        completed_reply: Callable[[str, Json], str] = lambda reply, event: reply,
    ) -> None:
        self.wording = wording  # for an agent with words of its own
        self._tools = _COMMON_TOOLS | (tools or {})
        self.result_flags = result_flags  # the booleans and numbers in any result that say how the call ended
        self.replaces = replaces  # the kinds of result that a hook can replace
        self.equipped_subagents = equipped_subagents  # the kinds that are known to have every tool
        self.reports_exit_code = reports_exit_code
        self.shell_keeps_folder = shell_keeps_folder  # a `cd` outlasts its call
        self.reports_shell_folder = reports_shell_folder  # and each event's `cwd` says where it led
        self.silence = silence  # printed when there is nothing to say
        self.warns = warns  # whether a hook can show the user a message
        self.restores_late = restores_late  # no event follows a compaction, so a later one carries the snapshot
        self.may_ignore_prompt_context = may_ignore_prompt_context  # text that a hook adds beside a prompt
        self.drops_context_on_error = drops_context_on_error  # text that a hook adds to a result with an `error`
        self.project_variable = project_variable  # names the folder that the agent was started in
        self.session_variable = session_variable  # names the conversation, and so proves who started the hook
        self.shell_variable = shell_variable  # set for the commands that it runs, so `ctxbox run` knows its reader
        self.captures_in_file = captures_in_file  # the stdout of those commands is a file, not a pipe or a terminal
        self.rules_files = rules_files  # for an agent that does not report which rules it loaded
        self.hooks_file = hooks_file  # a guest's own, which makes the hooks that it borrows needless
        self.user_hooks_file = user_hooks_file  # the same, for every project; absolute, or from `~/`
        self.guests = guests or {}  # agents that also run this one's hooks, each with a field that only it sends
        self.has_mod = has_mod  # it folds by itself, and never goes through the gateway
        self.parent_of_fork = parent_of_fork  # given a session's start, the id of the session that it continues
        self._machine_prompts = machine_prompts  # how the prompts start that the agent writes by itself
        # The message in a record of its transcript, for an agent whose hooks omit what it says in mid-turn.
        self.transcript_message = transcript_message
        # The summary in a request to its model, for an agent that also announces compactions that do not happen.
        self.summary_in_request = summary_in_request
        # The event with all of a result that the agent moved to a file; None if that is out of reach.
        self.with_whole_result = with_whole_result
        # The server's reply, with the fields put back that the agent requires and that the hook did not send.
        self.completed_reply = completed_reply

    def tool(self, name: str) -> Tool:
        """What is sent of this tool's calls. Of a tool that we do not know, that is only the name."""
        return Tool(ANY_ARGUMENTS) if name.startswith("mcp__") else self._tools.get(name, Tool())

    def has_words_to_keep(self, event: Json) -> bool:
        """False for a prompt that the user did not write, and for a summary that arrives as a subagent's report."""
        match event.get("hook_event_name"):
            case "UserPromptSubmit":
                return not event.get("agent_id") and not str(event.get("prompt")).startswith(self._machine_prompts)
            case "SubagentStop":
                return bool(event.get("agent_type"))
            case _:
                return True

    def may_lack_our_tools(self, event: Mapping[str, object]) -> bool:
        """Whether the event is a subagent's that may be unable to run a script or to read a handle."""
        is_subagents = bool(event.get("agent_id") or event.get("agent_type"))
        return is_subagents and event.get("agent_type") not in self.equipped_subagents

    def needs_answer(self, event: Json) -> bool:
        """Whether the agent waits for the server's answer to this event.

        It also waits before a read, and for a result that may be replaced. The rest is delivered in the background.
        """
        name = event.get("hook_event_name")
        if name == "PreToolUse":  # the call's link to its conversation must arrive before the call does
            return str(event.get("tool_name")).startswith(OWN_TOOL_PREFIX)
        return name in ("SessionStart", "SubagentStart", "PreCompact", "UserPromptSubmit")

    def about_to_read(self, event: Json) -> tuple[str, str] | None:
        """For a call that is about to run and may read whole files: its command and its path, of which one is empty.

        The hook looks up the files that these name, and drops the event if there are none.
        """
        given = event.get("tool_input")
        if event.get("hook_event_name") == "PreToolUse" and isinstance(given, dict):
            match event.get("tool_name"):
                case "Bash" if _may_print_whole_files(str(given.get("command"))):
                    return str(given.get("command")), ""
                case "Read":
                    return "", str(given.get("file_path"))
        return None

    def can_warn(self, event: Json) -> bool:
        """Whether this event can show the user a message without adding to the session."""
        return self.warns and event.get("hook_event_name") in ("SessionStart", "UserPromptSubmit", "PostToolUse")


def _may_print_whole_files(command: str) -> bool:
    return not WHOLE_PRINTERS.isdisjoint(command.replace("&", " ").replace(";", " ").split())
