"""The paths, commands and MCP tools that a project wants left alone."""

from ctxbox import shell
from ctxbox.config.project import ProjectConfig
from ctxbox.sessions import observations as seen
from ctxbox.workspace.hidden import HiddenRules


def excludes_path(config: ProjectConfig, path: str) -> bool:
    """The sandbox cannot read a hidden path, so those are excluded too."""
    return path.startswith(".git/") or HiddenRules((), config.hide, config.exclude_paths).hides(path)


def excludes_call(config: ProjectConfig, action: seen.Action) -> bool:
    """An entry gives the first words of a program anywhere in the command, an MCP server, or `server.tool`."""
    match action:
        case seen.Shell(command) if config.exclude_calls:
            starts = [tuple(entry.split()) for entry in config.exclude_calls if entry.strip()]
            spellings = [words for each in shell.parse(command).programs for words in (each.typed, each.words)]
            return any(words[: len(start)] == start for words in spellings for start in starts)
        case seen.CallMcp(server, tool):
            return server in config.exclude_calls or f"{server}.{tool}" in config.exclude_calls
        case _:
            return False
