"""Plays a conversation in each agent's own payloads, through the hook commands that `ctxbox init` wrote.

Those of Gemini CLI, Cursor and VS Code follow the vendors' documentation and source; they are not recordings.
"""

import json
import re

from ctxbox.agents.contract import Programs
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.client.init.files import apply, plan

STEPS = ("start", "prompt", "before", "after")


def wire(developer, *names):
    for config in (config for name in names or DIALECTS for config in load_agent(name).configs(Programs())):
        apply(plan(developer.project, config, remove=False))
    return developer


class Player:
    """Each method returns the agent's view of the hooks' replies, merged."""

    name, files = "", ()
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
    shell_tool, own_tools = "Bash", "mcp__ctxbox__"

    def __init__(self, developer, session="s1"):
        self.developer, self.session, self.project = developer, session, developer.project

    def base(self, event):
        return {"session_id": self.session, "cwd": str(self.project), "hook_event_name": event}

    def commands(self, file, event, subject):
        path = self.project / file
        for group in json.loads(path.read_text())["hooks"].get(event, []) if path.exists() else []:
            if re.search(group.get("matcher", ""), subject) or not subject:
                yield from (hook["command"] for hook in group.get("hooks", [group]))

    def send(self, event, **fields):
        event, said = dict(zip(STEPS, self.events, strict=True)).get(event, event), {}
        for file in self.files:
            for command in self.commands(file, event, fields.get("tool_name") or fields.get("trigger", "")):
                reply = self.developer.run("sh", "-c", command, input=json.dumps(self.base(event) | fields)).stdout
                understood = self.understand(json.loads(reply) if reply else None, event)
                said |= {key: value for key, value in understood.items() if value}
        return said

    def understand(self, reply, event):
        specific = (reply or {}).get("hookSpecificOutput", {"hookEventName": event})
        assert specific["hookEventName"] == event and specific.get("permissionDecision") in (None, "deny")
        return {"context": specific.get("additionalContext"), "denial": specific.get("permissionDecisionReason")}

    def start(self):
        return self.send("start", source="startup")

    def prompt(self, text):
        return self.send("prompt", prompt=text)

    def before(self, tool, given):
        return self.send("before", tool_name=tool, tool_input=given, tool_use_id="call")

    def after(self, tool, given, result=""):
        return self.send("after", tool_name=tool, tool_input=given, tool_response=result, tool_use_id="call")

    def path(self, name):
        return str(self.project / name)

    def compact(self):
        return self.send("PreCompact", trigger="auto")


class ClaudeCode(Player):
    name, files = "claude-code", (".claude/settings.json",)

    def shell(self, command, output, code=0):
        if code:
            failure = {"tool_input": {"command": command}, "error": f"Exit code {code}\n{output}"}
            return self.send("PostToolUseFailure", tool_name="Bash", **failure)
        return self.after("Bash", {"command": command}, {"stdout": output})

    def edit(self, name):
        return self.after("Edit", {"file_path": self.path(name)})

    def tasks(self, done, pending):
        todos = [{"content": done, "status": "completed"}, {"content": pending, "status": "pending"}]
        return self.after("TodoWrite", {"todos": todos})

    def compact(self):
        super().compact()
        return self.send("start", source="compact")


class Codex(ClaudeCode):
    name, files = "codex", (".codex/hooks.json",)

    def shell(self, command, output, code=0):
        return self.after("Bash", {"command": command}, output)

    def edit(self, name):
        return self.after("apply_patch", {"command": f"*** Begin Patch\n*** Update File: {name}\n*** End Patch"})

    def tasks(self, done, pending):
        plan = [{"step": done, "status": "completed"}, {"step": pending, "status": "pending"}]
        return self.after("update_plan", {"plan": plan})


class GeminiCli(Player):
    name, files = "gemini-cli", (".gemini/settings.json",)
    events = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool")
    shell_tool, own_tools, summaries = "run_shell_command", "mcp_ctxbox_", 0

    def base(self, event):
        return super().base(event) | {"timestamp": "2026-01-01T00:00:00.000Z"}

    def understand(self, reply, event):
        assert reply is not None and reply.get("decision") in (None, "deny")
        context = (super().understand(reply, event)["context"] or "").replace("<", "&lt;").replace(">", "&gt;")
        return {"context": context, "output" if event == "AfterTool" else "denial": reply.get("reason")}

    def after(self, tool, given, result=""):
        return super().after(tool, given, {"llmContent": result, "returnDisplay": result})

    def shell(self, command, output, code=0):
        footer = f"\nExit Code: {code}" * bool(code) + "\nProcess Group PGID: 4242"
        content = f"<untrusted_context>\nOutput: {output}{footer}\n</untrusted_context>"
        return self.after(self.shell_tool, {"command": command}, content)

    def mcp(self, tool, output):
        return self.after(f"mcp_db_{tool}", {}, [{"text": output}])

    def reading(self, name, **lines):
        return self.before("read_file", {"file_path": name} | ({"start_line": 1, "end_line": 5} if lines else {}))

    def edit(self, name):
        return self.after("replace", {"file_path": name}, f"Successfully modified file: {name} (1 replacements).")

    def tasks(self, done, pending):
        todos = [{"description": done, "status": "completed"}, {"description": pending, "status": "pending"}]
        return self.after("write_todos", {"todos": todos})

    def request(self):
        """What happens before every request to the model."""
        summary = f"<state_snapshot>summary {self.summaries}</state_snapshot>"
        texts = ["<session_context/>", *([summary, "Got it."] if self.summaries else []), "Go on"]
        messages = [{"role": "model" if text == "Got it." else "user", "content": text} for text in texts]
        return self.send("PreCompress", trigger="auto") | self.send("BeforeModel", llm_request={"messages": messages})

    def compact(self):
        self.summaries += 1
        return self.request()


class Cursor(Player):
    name, files = "cursor", (".cursor/hooks.json", ".claude/settings.json")
    events = ("sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse")
    shell_tool, own_tools = "Shell", "MCP:"

    def base(self, event):
        ours = {"conversation_id": self.session, "hook_event_name": event, "workspace_roots": [str(self.project)]}
        return ours | {"cursor_version": "3.13.10", "user_email": "dev@example.com"}

    def commands(self, file, event, subject):
        if file.startswith(".claude"):
            event = "UserPromptSubmit" if event == "beforeSubmitPrompt" else event[0].upper() + event[1:]
            subject = {"Shell": "Bash"}.get(subject, subject)
        return super().commands(file, event, subject)

    def understand(self, reply, event):
        assert "hookSpecificOutput" not in reply and reply.get("permission") in (None, "deny")
        output = reply.get("updated_mcp_tool_output", {"content": [{}]})["content"][0].get("text")
        return {"context": reply.get("additional_context"), "denial": reply.get("agent_message"), "output": output}

    def after(self, tool, given, result=""):
        return self.send("after", tool_name=tool, tool_input=given, tool_output=json.dumps(result), duration=12.5)

    def shell(self, command, output, code=0):
        return self.after("Shell", {"command": command, "cwd": ""}, {"output": output, "exitCode": code})

    def mcp(self, tool, output):
        return self.after(f"MCP:{tool}", {}, {"content": [{"type": "text", "text": output}], "isError": False})

    def reading(self, name, **lines):
        return self.before("Read", {"file_path": self.path(name), **lines})

    def edit(self, name):
        return self.after("Write", {"file_path": self.path(name), "content": ""}, {"success": True})

    tasks = ClaudeCode.tasks

    def compact(self):
        return self.send("preCompact", trigger="auto", context_usage_percent=90)


class VsCode(Player):
    name, files = "vscode", (".github/hooks/ctxbox.json", ".claude/settings.json")
    shell_tool, own_tools = "run_in_terminal", "mcp_ctxbox_"

    def base(self, event):
        return super().base(event) | {"timestamp": "2026-01-01T00:00:00.000Z"}

    def commands(self, file, event, subject):
        return super().commands(file, event, "")  # matchers are ignored

    def shell(self, command, output, code=0):
        return self.after(self.shell_tool, {"command": command}, output + f"\nCommand exited with code {code}" * code)

    def mcp(self, tool, output):
        return self.after(f"mcp_db_{tool}", {}, output)

    def reading(self, name, limit=5000):
        return self.before("read_file", {"filePath": self.path(name), "startLine": 1, "endLine": limit})

    def edit(self, name):
        return self.after("multi_replace_string_in_file", {"replacements": [{"filePath": self.path(name)}] * 2})

    def tasks(self, done, pending):
        todos = [{"id": 1, "title": done, "status": "completed"}, {"id": 2, "title": pending, "status": "not-started"}]
        return self.after("manage_todo_list", {"todoList": todos})


class CopilotHarness(VsCode):
    """Copilot's own harness, in VS Code or its CLI. It reads only a reply's top level, and none to a prompt."""

    shell_tool, own_tools = "Bash", "ctxbox-"
    commands = Player.commands

    def understand(self, reply, event):
        reply = {} if event == "UserPromptSubmit" else reply or {}
        assert reply.get("permissionDecision") in (None, "deny")
        return {"context": reply.get("additionalContext"), "denial": reply.get("permissionDecisionReason")}

    def before(self, tool, given):
        return self.send("before", tool_name=tool, tool_input=given)

    def after(self, tool, given, result=""):
        result = {"result_type": "success", "text_result_for_llm": result}
        return self.send("after", tool_name=tool, tool_input=given, tool_result=result)

    def shell(self, command, output, code=0):
        return self.after("Bash", {"command": command}, f"{output}\n<shellId: 0 completed with exit code {code}>")

    def mcp(self, tool, output):
        return self.after(f"db-{tool}", {}, output)

    def reading(self, name, limit=None):
        return self.before("Read", {"path": self.path(name)} | ({"view_range": [1, limit]} if limit else {}))

    def edit(self, name):
        return self.after("Edit", {"path": self.path(name), "old_str": "a", "new_str": "b"})
