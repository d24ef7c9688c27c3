"""Screens a conversation's exchanges before a fold stores them.

The hook's rules apply. But the hook sees a tool's own output, and a fold sees what the agent made of it.
"""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.file_printers import SEARCHERS
from ctxbox.base.paths import holds, way_down
from ctxbox.client.screening.calls import WITHHELD, screened_call, without_hits
from ctxbox.client.screening.folders import folders_after
from ctxbox.client.screening.names import SecretNames, may_change_folder
from ctxbox.client.screening.rough_parsing import rough_programs
from ctxbox.folding.archive import Exchange
from ctxbox.redaction import REDACTED, scrub

_LASTING_SHELLS = ("Bash", "PowerShell")  # Claude Code's tools; other agents start a new shell for each call
_COMPARERS = ("diff", "test", "[")
_NO_OUTPUT = re.compile(r"\s*(?:$|<system-reminder>|No matches|\(\w+ completed with no output)")
_FOLDER_RESET = re.compile(r"^Shell cwd was reset to ", re.MULTILINE)
_REMINDER_HEADING = re.compile(r"^<system-reminder>\n(.*)", re.MULTILINE)
# Claude Code saves a long output to a file in this folder, which the model may then read.
_COPY = re.compile(r"tool-results[/\\]+([\w.*-]+)")
_SAVED_OUTPUT = re.compile(rf"saved to:? [^\n]{{0,1000}}{_COPY.pattern}(?<!\.)")
_LINE_NUMBER = re.compile(r"^ {0,9}\d{1,9}[\t→]", re.MULTILINE)
_PRINTED_RUN = re.compile(r'^\{(?=.*"output":).*\}$', re.MULTILINE)


class ConversationScreen:
    """Screens the exchanges of one conversation, which must be given in order, since a `cd` outlasts its call.

    `folder` is where the agent was started. To go on after earlier exchanges, either `follow` each of them, or pass
    the `shell_folders` that the screen had after the last one. They are plain strings, so they can be saved.
    """

    def __init__(self, folder: str, shell_folders: Sequence[str] = ()) -> None:
        self._folder = folder
        self.shell_folders = tuple(shell_folders) or (folder,)
        self._secret_names = SecretNames(folder)  # it reads the rules once, for all exchanges
        self._harmless_copies: set[str] = set()  # the files in which the agent saved outputs that were not withheld

    def screen(self, exchange: Exchange) -> Exchange:
        """The exchange without what must not be stored. Its `omission` says what was taken out.

        Raises InvalidInputError while we cannot tell what is hidden: to withhold everything would lose it for good.
        """
        names = self._secret_names.at(self.shell_folders if exchange.tool in _LASTING_SHELLS else ())
        if fault := names.fault():
            raise InvalidInputError(fault)
        shown = _without_secret_reminders(exchange.result, self._folder, names)
        shown = _PRINTED_RUN.sub(lambda line: _safe_json(line[0], names), shown)
        # A copy whose command was in an earlier fold is withheld too, since we cannot tell what that printed.
        if copies := set(_COPY.findall(str(exchange.arguments))):
            is_harmless = copies <= self._harmless_copies or self._is_projects_own(exchange)
            shown = _safe_copy(shown, names) if is_harmless else WITHHELD
        arguments, result = screened_call(dict(exchange.arguments), shown, names)
        assert isinstance(arguments, dict)
        if result != WITHHELD:
            self._harmless_copies.update(_SAVED_OUTPUT.findall(exchange.result))
        self.follow(exchange)
        safe = replace(exchange, words=str(scrub(exchange.words)), arguments=arguments, result=str(result))
        return replace(safe, omission=_omission(exchange.text(), safe.text()) or exchange.omission)

    def follow(self, exchange: Exchange) -> None:
        """Notes where an exchange leaves the shell, without screening it."""
        if exchange.tool not in _LASTING_SHELLS:
            return
        command = str(exchange.arguments.get("command"))
        if _FOLDER_RESET.search(exchange.result):
            self.shell_folders = (self._folder,)
            return
        # Claude Code keeps a command's folder only if it ran in the foreground and exited with 0.
        if exchange.failed or exchange.arguments.get("run_in_background") or not may_change_folder(command):
            return
        reached = folders_after(command, self.shell_folders, failed=False)
        if _may_have_exited_with_1(command, exchange.result):
            reached = tuple(dict.fromkeys((*reached, *self.shell_folders)))
        self.shell_folders = reached

    def _is_projects_own(self, exchange: Exchange) -> bool:
        """Claude Code keeps its copies under `projects/` in its own folder, which may itself lie in the project."""
        path = os.path.normpath(str(exchange.arguments.get("file_path", "")))
        return holds(self._folder, path) and "projects" not in way_down(self._folder, path).split("/")


def _may_have_exited_with_1(command: str, result: str) -> bool:
    """Claude Code shows no error for a search that finds nothing, or for a comparison that says no."""
    last = "".join(program.name for program in rough_programs(command)[-1:])
    return last in _COMPARERS or (last in SEARCHERS and _NO_OUTPUT.match(result) is not None)


def _omission(before: str, after: str) -> str:
    if after.count(WITHHELD) > before.count(WITHHELD):
        return "secret or hidden text was withheld, and cannot be read back"
    if after.count(REDACTED) > before.count(REDACTED):
        return "secrets redacted"
    return ""


def _without_secret_reminders(result: str, folder: str, names: SecretNames) -> str:
    """Claude Code appends its reminders to any call's result, and they can quote a file that has changed."""
    for heading in _REMINDER_HEADING.finditer(result):
        if names.are_mentioned_in(heading[1].replace(folder + os.sep, "")):
            return result[: heading.start()] + WITHHELD
    return result


def _safe_copy(result: str, names: SecretNames) -> str:
    """A read of a saved output has line numbers, which hide the paths of a search's hits and of a diff."""
    plain = _LINE_NUMBER.sub("", result)
    safe = str(without_hits(plain, {}, names))
    return result if safe == plain else safe


def _safe_json(line: str, names: SecretNames) -> str:
    """A script in Codex's code mode prints a command's output as JSON, where a search's hits are not lines."""
    try:
        run = json.loads(line)
    except ValueError:
        return line
    _, safe = screened_call({}, run, names)
    return line if safe == run else json.dumps(safe, ensure_ascii=False)
