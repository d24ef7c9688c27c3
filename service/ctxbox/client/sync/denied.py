"""The paths that the agents' own settings deny reading, as gitignore patterns for one folder."""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence

from ctxbox.base.path_patterns import rebased
from ctxbox.base.stamps import read_text
from ctxbox.git.project import checkout_root

_IGNORE_FILES = (".cursorignore", ".geminiignore")
_MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}
_STRING_OR_END = re.compile(r'"((?:[^"\\\n]|\\.)*+)"?|\]')


def denied_patterns(folder: str, projects: Sequence[str]) -> list[str]:
    """`projects` are the folders whose settings apply. One in another checkout is a worktree of the same project."""
    patterns: list[str] = []
    for project in dict.fromkeys(projects):
        base = project if project == folder or project == checkout_root(folder) else folder
        for name in _IGNORE_FILES:
            lines = [line.rstrip() for line in read_text(f"{project}/{name}").splitlines()]
            # A `!` may undo only the lines of its own file.
            may_undo = not patterns
            for line in lines:
                sign = "!" * line.startswith("!")
                if line.removeprefix("!").strip("/") and not line.startswith("#") and (may_undo or not sign):
                    patterns += (sign + found for found in rebased(line.removeprefix("!"), base, folder))
        for name in ("settings.json", "settings.local.json"):
            patterns += _claude_patterns(f"{project}/.claude/{name}", base, base, folder)
    user = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    patterns += _claude_patterns(f"{user}/settings.json", user, folder, folder)
    managed = _MANAGED.get(sys.platform, "/etc/claude-code")
    drop_ins = os.listdir(f"{managed}/managed-settings.d") if os.path.isdir(f"{managed}/managed-settings.d") else []
    for name in ("managed-settings.json", *(f"managed-settings.d/{name}" for name in sorted(drop_ins))):
        patterns += _claude_patterns(f"{managed}/{name}", folder, folder, folder)
    return patterns


def _claude_patterns(settings: str, source: str, start: str, folder: str) -> Iterator[str]:
    """`//x` is absolute, `~/x` is under the home folder, `/x` under the settings' `source`, the rest under `start`."""
    for rule in _deny_rules(read_text(settings)):
        if not (rule.startswith("Read(") and rule.endswith(")")) or rule.startswith("Read(!"):
            continue
        pattern = rule[5:-1].strip()
        # The folder is hidden whole, and so takes one cover, however many files it has.
        pattern = pattern[:-2] if pattern.endswith("/**") and not pattern.endswith("*/**") else pattern
        if pattern.startswith("//"):
            yield from rebased(pattern[1:], "/", folder)
        elif pattern.startswith("~/"):
            yield from rebased(pattern[1:], os.path.expanduser("~"), folder)
        elif pattern.startswith("/"):
            yield from rebased(pattern, source, folder)
        elif pattern:
            yield from rebased(pattern.removeprefix("./") or "/", start, folder)


def _deny_rules(text: str) -> list[str]:
    if not text:
        return []
    try:
        return [rule.strip() for rule in json.loads(text)["permissions"]["deny"] if isinstance(rule, str)]
    except (LookupError, TypeError):
        return []
    except (ValueError, RecursionError):  # a comment or a stray comma must not expose what the rules protect
        rules = []
        for found in _STRING_OR_END.finditer(text.partition('"deny"')[2]):
            if found[1] is None:
                break
            rules.append(found[1])
        return rules
