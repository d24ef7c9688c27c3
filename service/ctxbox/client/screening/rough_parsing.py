"""Splits a command line into programs roughly, because the shell parser takes longer to load than a hook to run."""

import re

_TOKEN = r"""\d?>&\d|&>|[|&;\n()]+|(?:"[^"]*"|'[^']*'|\\.|[^\s|&;()"'\\])+"""
_HERE_DOCUMENT = r"(?ms)^([^\n]{0,500}?)<<-? ?['\"]?(\w++)['\"]?([^\n]*)\n.*?(?:^\t*\2$|\Z)"
_LEADERS = ("sudo", "time", "nohup", "npx", "command", "do", "then", "else", "if", "{", "!")
_MAX_CHARS = 20_000
_MAX_HERE_DOCUMENT_CHARS = 400_000


class RoughProgram:
    def __init__(self, words: list[str], *, piped: bool) -> None:
        self.words = words  # without their quotes
        self.name = words[0].rpartition("/")[2].lower().removesuffix(".exe")
        self.piped = piped  # it reads another program's output
        self.writes = any(word.startswith((">", "&>")) and "/dev/" not in word and word[1:2] != "&" for word in words)


def rough_programs(line: str) -> list[RoughProgram]:
    """The programs in the order written. A here-document is left out, unless a shell reads it."""
    groups: list[tuple[list[str], bool]] = [([], False)]
    if "<<" in line:
        line = re.sub(_HERE_DOCUMENT, _without_body, line[:_MAX_HERE_DOCUMENT_CHARS])
    for token in re.findall(_TOKEN, line[:_MAX_CHARS]):
        words = groups[-1][0]
        if token[0] in "|&;\n()" and token != "&>":
            groups.append(([], bool(words) and token.strip() == "|"))
        elif words or not (token in _LEADERS or re.match(r"\w+=", token)):
            words.append(_unquoted(token))
    return [RoughProgram(words, piped=piped) for words, piped in groups if words]


def _without_body(document: re.Match[str]) -> str:
    is_script = not {"sh", "bash", "zsh", "ssh"}.isdisjoint(document[1].split())
    return document[0] if is_script else document[1] + document[3]


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "\"'":
        return token[1:-1]
    return token.replace('"', "").replace("'", "").replace("\\ ", " ")
