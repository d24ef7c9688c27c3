"""What a row of the agents' table holds, and what the hook concludes from it.

The hook imports this, so its classes are plain ones: importing `dataclasses` would slow every call.
"""

from __future__ import annotations

import json

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from ctxbox.agents.contract import Payload

SERVER_NAME = "ctxbox"
OWN_TOOL_PREFIX = f"mcp__{SERVER_NAME}__"
SMALL_RESULT_BYTES = 1024  # what could be saved on a result of this size is not worth a wait for the server

_KINDS_OF_RESULT = {"Bash": "shell", "PowerShell": "shell", "Grep": "search", "Agent": "subagent", "Task": "subagent"}
# The server would leave these alone too. They are common, so the agent is spared the wait.
_PLAIN_READS = ("cat ", "sed ", "nl ", "head ", "tail ", "git diff", "git show", "ctxbox run ")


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
    ) -> None:
        self.tools = tools
        self.events = events or {}
        self.fields = fields or {}
        self.inputs = inputs  # the arguments of the agent's own tools
        self.json_fields = json_fields  # may arrive as JSON inside a string
        self.mcp_prefix = mcp_prefix  # with a final underscore, the server's name follows it


class Dialect:
    """How the hook treats an agent's payloads, once they are in Claude Code's words."""

    def __init__(
        self,
        *,
        wording: Wording | None = None,
        replaces: tuple[str, ...] = ("shell", "mcp"),
        silence: str = "",
        warns: bool = True,
        restores_late: bool = False,
        narrates_in_transcript: bool = False,
        may_ignore_prompt_context: bool = False,
        drops_context_on_error: bool = False,
        summary_tag: str = "",
        project_variable: str = "",
        session_variable: str = "",
        rules_files: tuple[str, ...] = (),
        hooks_file: str = "",
        shell_variable: str = "",
        guests: dict[str, str] | None = None,
    ) -> None:
        self.wording = wording  # for an agent with words of its own
        self.replaces = replaces  # the kinds of result that a hook can replace
        self.silence = silence  # printed when there is nothing to say
        self.warns = warns  # whether a hook can show the user a message
        self.restores_late = restores_late  # no event follows a compaction, so a later one carries the snapshot
        self.narrates_in_transcript = narrates_in_transcript  # only that file tells what it says in mid-turn
        self.may_ignore_prompt_context = may_ignore_prompt_context  # text that a hook adds beside a prompt
        self.drops_context_on_error = drops_context_on_error  # text that a hook adds to a result with an `error`
        self.summary_tag = summary_tag  # marks a real compaction, for an agent that also announces false ones
        self.project_variable = project_variable  # names the folder that the agent was started in
        self.session_variable = session_variable  # names the conversation, and so proves who started the hook
        self.shell_variable = shell_variable  # set for the commands that it runs, so `ctxbox run` knows its reader
        self.rules_files = rules_files  # for an agent that does not report which rules it loaded
        self.hooks_file = hooks_file  # a guest's own, which makes the hooks that it borrows needless
        self.guests = guests or {}  # agents that also run this one's hooks, each with a field that only it sends

    def needs_answer(self, payload: Payload) -> bool:
        """Whether the agent waits for the server. It also does when one of the next two methods says so.

        Any other event is delivered in the background.
        """
        event = payload.get("hook_event_name")
        if event == "PreToolUse":  # the call's link to its conversation must arrive before the call does
            return str(payload.get("tool_name")).startswith(OWN_TOOL_PREFIX)
        return event in ("SessionStart", "SubagentStart", "PreCompact", "UserPromptSubmit")

    def about_to_read(self, payload: Payload) -> tuple[str, str] | None:
        """For a call that has yet to run and may read files: its command and its path, either of which may be empty.

        The hook looks up the files that these name, and drops the event if there are none.
        """
        given = payload.get("tool_input")
        if payload.get("hook_event_name") == "PreToolUse" and isinstance(given, dict):
            match payload.get("tool_name"):
                case "Bash":
                    return str(given.get("command")), ""
                case "Read":
                    return "", str(given.get("file_path"))
        return None

    def may_be_replaced(self, payload: Payload) -> bool:
        """Whether this is a result that the server might shorten. It is then sent uncut, if it fits."""
        if payload.get("hook_event_name") != "PostToolUse":
            return False
        tool = str(payload.get("tool_name"))
        is_foreign_mcp = tool.startswith("mcp__") and not tool.startswith(OWN_TOOL_PREFIX)
        kind = "mcp" if is_foreign_mcp else _KINDS_OF_RESULT.get(tool)
        if kind not in self.replaces:
            return False
        given = payload.get("tool_input")
        if kind == "shell" and isinstance(given, dict) and str(given.get("command")).startswith(_PLAIN_READS):
            return False
        response = json.dumps(payload.get("tool_response"), ensure_ascii=False)
        return kind == "subagent" or len(response.encode(errors="replace")) > SMALL_RESULT_BYTES

    def can_warn(self, payload: Payload) -> bool:
        """Whether this event can show the user a message without adding to the session."""
        return self.warns and payload.get("hook_event_name") in ("SessionStart", "UserPromptSubmit", "PostToolUse")
