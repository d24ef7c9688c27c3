"""Starts a Windows batch file, such as `codex.cmd`, without letting cmd act on `&` or `%` in its arguments."""

import errno
import os
import re
import shutil
from collections.abc import Sequence

from ctxbox.base.small_files import read_bytes

_SHIM_BYTES = 4096
# The last line of a shim that npm writes for a Node script, or for a program.
_SHIM_TARGET = re.compile(r'(?:^|(?P<node>"%_prog%") +)"%dp0%\\(?P<path>[^"%]+)" +%\*\s*\Z', re.MULTILINE)
_PLAIN_WORD = re.compile(r"[\w#$*+\-./:?@\\]+")
_PERCENT = "%%cd:~,%"  # a percent sign, and then an empty part of a variable, so that no other variable's name begins


def batch_command(batch_file: str, arguments: Sequence[str]) -> list[str] | str:
    """The program behind an npm shim, with the arguments. For any other batch file, a quoted command line."""
    if target := _behind_npm_shim(batch_file):
        return [*target, *arguments]
    if any("\n" in argument or "\r" in argument for argument in arguments):
        raise OSError(errno.EINVAL, "a batch file cannot be given an argument that has a line break")
    cmd = os.environ.get("COMSPEC", "cmd.exe")
    return f'"{cmd}" /d /e:on /v:off /s /c "{" ".join(map(_quoted, [batch_file, *arguments]))}"'


def _behind_npm_shim(batch_file: str) -> list[str] | None:
    text = read_bytes(batch_file, _SHIM_BYTES).decode(errors="replace")
    found = _SHIM_TARGET.search(text)
    if not found or "@SET " in text:  # such a shim also sets variables for its script
        return None
    folder = os.path.dirname(batch_file)
    target = os.path.join(folder, *found["path"].split("\\"))
    if not found["node"]:
        return [target] if target.lower().endswith(".exe") else None
    node = shutil.which(os.path.join(folder, "node.exe")) or shutil.which("node")
    return [node, target] if node and 'SET "_prog=node"' in text else None


def _quoted(word: str) -> str:
    """Within double quotes cmd acts only on `%`. A doubled quote stays within them, and arrives as one."""
    if _PLAIN_WORD.fullmatch(word):
        return word
    backslashes_doubled = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)
    return '"' + backslashes_doubled.replace('"', '""').replace("%", _PERCENT) + '"'
