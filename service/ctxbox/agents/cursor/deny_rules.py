"""The paths that Cursor is told not to read."""

from ctxbox.agents.deny_rules import DenyRules, parse_ignore_file

DENY_RULES = DenyRules(parse=parse_ignore_file, project_files=(".cursorignore",))
