"""Whether a command prints the text of a folder's files without their names, and one of them is hidden.

The lines of `grep -r` say which file they come from, and are withheld one by one. Those of `grep -rh` do not.
"""

import os
import re

from ctxbox.client.screening.names import SecretNames

_MAX_ENTRIES = 5000  # a larger folder is taken to hold a hidden file
_SWEEPS = ("grep", "rg ", "find ", "ls-files", "*/")
_DROPS_NAMES = (
    r"\bgrep\b[^\n|;&]{0,200} -[a-zA-Z]{0,9}h|\brg\b[^\n|;&]{0,200} -[a-zA-Z]{0,9}I|--no-filename"
    r"|(?:\bxargs|-exec(?:dir)?)\s[^\n|;&]{0,40}?\b(?:cat|head|tail|sed|awk|cut|sort|jq)\b"
    r"|\b(?:cat|head|tail)\b[^\n|;&]{0,20}\$\((?:find|grep|rg|git ls-files)\b"
)
_DEEP_GLOB = (
    r"\b(?:cat|jq|sed|awk|cut|sort)\b[^\n|;&]{0,200} "
    r"([^\s*]{0,200})\*(?:\*|\S{0,80}/\S{0,80}\*)\S{0,80}/([\w*.]+)"
)


def sweeps_hidden_file(command: str, names: SecretNames) -> bool:
    if not any(word in command for word in _SWEEPS):
        return False
    # Git's list of files, and a glob that spans folders, cover what these commands of `find` would.
    sweeps = [f"find {start or '.'} -name '{name}'" for start, name in re.findall(_DEEP_GLOB, command)]
    if re.search(_DROPS_NAMES, command):
        sweeps.append(command.replace("git ls-files", "find"))
    return bool(sweeps) and _meets_hidden_file("\n".join(sweeps), names)


def _meets_hidden_file(command: str, names: SecretNames) -> bool:
    from ctxbox.workspace.walks import walks_of  # few commands get here

    seen = 0
    for folder in filter(None, names.folders):
        for walk in walks_of(command, folder, [folder]):
            for root in walk.roots:
                for top, folders, files in os.walk(root):
                    folders[:] = [name for name in folders if name != ".git" and walk.enters(name)]
                    seen += len(folders) + len(files)
                    paths = (os.path.join(top, name) for name in files if walk.reads(name))
                    if seen > _MAX_ENTRIES or any(map(names.by_name, paths)):
                        return True
    return False
