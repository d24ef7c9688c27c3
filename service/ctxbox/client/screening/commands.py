"""Whether a command or a script that mentions a secret file may print its contents, or holds them itself.

To name such a file is not to show it: `jq .key a.json`, `git commit -m "ignore .env"` and `source .env && npm test`
show nothing. In doubt, the answer is yes.
"""

import re
from collections.abc import Iterator

from ctxbox import shell
from ctxbox.base.file_printers import FILE_PRINTERS, PATTERN_FIRST
from ctxbox.client.screening.folders import destinations
from ctxbox.client.screening.names import FOLDER_CHANGERS, SecretNames, loose_words
from ctxbox.redaction.judging import word_set

_SHOW_NO_CONTENTS = word_set(
    "ls tree stat file test [ wc du touch rm mkdir chmod chown cd pushd popd pwd echo printf export source . "
    "find fd realpath basename dirname md5sum shasum sha256sum gh scp ssh-add ssh-keygen direnv"
)
_COPIERS = word_set("cp mv ln install rsync")
_EDITORS = word_set("tee sponge")
_GIT_PRINTERS = word_set("show diff log blame cat-file grep")
_INTERPRETERS = word_set("python node deno bun ruby perl php pwsh powershell")
_ENVIRONMENT_PRINTERS = word_set("env printenv config inspect")
_PATTERN_OPTIONS = ("-e", "--regexp")
_NO_FILE_OPTIONS = word_set("-A -B -C -m -t -T --exclude --exclude-dir --max-count --context --type")
_LOADING_OPTIONS = word_set("--env-file --env_file --dotenv --key --cert --cacert --kubeconfig --keyfile -key -i")
_RUNS_COMMANDS = word_set("ssh su sudo eval watch docker podman kubectl tmux screen parallel cmd git")
_PROSE_WORDS = word_set("the an is are was be not no never don't should must to of for in on from and or when with")
_CODE_MARK = r"\w\([\"'\w]|\$\(|&&|[|<>]|; *[a-z]+ +\S*[./]| from '"
_MIN_PROSE_WORDS = 3
_STRING = re.compile(r"\"([^\"\n]{1,1000})\"|'([^'\n]{1,1000})'|`([^`\n]{1,1000})`")
_MAX_NESTING = 2


def command_exposes(line: str, names: SecretNames, depth: int = 0) -> bool:
    command = shell.parse(line)
    is_named = any(map(names.is_secret, loose_words(line)))
    if not command.understood or depth > _MAX_NESTING:
        return is_named or names.in_hidden_folder()
    is_loaded = False  # into variables
    receiver = ""  # the program that is given what a captured one prints, as in `export $(cat .env)`
    copies: set[str] = set()
    for program, here in _with_folders(command, names):
        if _changed_secret(program, here) or (is_named and _prints_computed_paths(program)):
            return True
        receiver = receiver if program.captured else program.name
        prints_secret = _prints_secret(program, here, depth) or not copies.isdisjoint(program.operands)
        if prints_secret and receiver != "export":
            return True
        is_loaded = is_loaded or prints_secret or _loads_secret(program, here)
        if is_loaded and _prints_variables(program):
            return True
        if program.name in _COPIERS and any(map(here.is_secret, program.operands[:-1])):
            copies.add(program.operands[-1])
    return False


def code_exposes(code: str, names: SecretNames, depth: int = 0) -> bool:
    """For any language: a string is a path or a command, and another word counts only if there is such a file."""
    code = _STRING.sub(lambda string: '""' if _is_prose(string[0][1:-1]) else string[0], code)
    strings = ("".join(found) for found in _STRING.findall(code))
    for string in filter(names.are_mentioned_in, strings):
        if command_exposes(string, names, depth + 1) if " " in string else names.is_secret(string):
            return True
    return any(names.by_name(word) and names.on_disk(word) for word in loose_words(code))


def outline(line: str, names: SecretNames, mark: str) -> str:
    """What may be kept of a command that exposes a secret file. One that changes the file holds its new contents."""
    for program, here in _with_folders(shell.parse(line), names):
        if path := _changed_secret(program, here):
            return f"{program.name} {mark} > {path}"
    return line.partition("\n")[0]  # later lines may be a script with the file's text


def _with_folders(command: shell.Command, names: SecretNames) -> Iterator[tuple[shell.Program, SecretNames]]:
    for program in command.programs:
        yield program, names
        if program.name in FOLDER_CHANGERS:
            left = names.folders if program.in_subshell or program.captured else ()
            names = names.at((*left, *destinations(program, names.folders)))


def _changed_secret(program: shell.Program, names: SecretNames) -> str:
    paths = list(program.writes)
    if program.name in _EDITORS:
        paths += program.operands
    if program.name in ("sed", "perl") and any(re.match(r"-[a-z]{0,3}i", word) for word in program.arguments):
        paths += _files_after_pattern(program)
    return next(filter(names.is_secret, paths), "")


def _prints_secret(program: shell.Program, names: SecretNames, depth: int) -> bool:
    name = program.name
    if name in _COPIERS:
        return any(word.startswith("/dev/") for word in program.operands) and any(
            map(names.is_secret, program.operands)
        )
    if name in _SHOW_NO_CONTENTS:
        return False
    if names.in_hidden_folder() or any(map(names.is_secret, program.reads)) or names.on_disk(program.words[0]):
        return True
    if name in PATTERN_FIRST:
        return any(map(names.is_secret, _files_after_pattern(program)))
    if name in FILE_PRINTERS:
        return any(names.is_secret(word.removeprefix("if=")) for word in program.operands)
    if name == "git":
        is_printer = not _GIT_PRINTERS.isdisjoint(program.arguments[:1]) or "-p" in program.arguments
        return is_printer and any(_is_secret_in_git(word, program, names) for word in program.operands)
    if name in _INTERPRETERS:
        scripts = [program.stdin, *_arguments_not_loaded(program)]
        return any(code_exposes(script, names, depth) for script in scripts)
    return _unknown_program_prints(program, names)


def _unknown_program_prints(program: shell.Program, names: SecretNames) -> bool:
    """It may print any file, also elsewhere, as `ssh` does. Only a bare word such as `api.key` may be no file."""
    arguments = _arguments_not_loaded(program)
    if program.name not in _RUNS_COMMANDS:
        arguments = [word for word in arguments if not _is_prose(word) or names.on_disk(word)]
    if any(names.on_disk(word.rpartition("=")[2].removeprefix("@")) for word in arguments):
        return True
    words = loose_words(" ".join([*arguments, program.stdin]))
    runs_printer = any(word in FILE_PRINTERS for word in words)
    return any(names.by_name(word) for word in words if runs_printer or "/" in word or word.startswith("."))


def _is_prose(argument: str) -> bool:
    """Whether an argument is a sentence, such as a ticket's title, and not a command or a line of code."""
    text = re.sub(r"^--[\w-]+=", "", argument)
    words = text.split()
    if len(words) < _MIN_PROSE_WORDS or re.search(_CODE_MARK, text) or words[0] in FILE_PRINTERS:
        return False
    if re.fullmatch("[A-Z][a-z']*[,:]?", words[0]) and words[0].lower() not in FILE_PRINTERS:
        return True
    return words[0] not in _RUNS_COMMANDS | _INTERPRETERS and not _PROSE_WORDS.isdisjoint(map(str.lower, words))


def _is_secret_in_git(word: str, program: shell.Program, names: SecretNames) -> bool:
    is_pattern = program.arguments[0] == "grep" and (word,) == program.operands[1:2]
    return not is_pattern and names.is_secret(word.rpartition(":")[2])


def _files_after_pattern(program: shell.Program) -> list[str]:
    files = []
    has_pattern = any(word in (*_PATTERN_OPTIONS, "-f") for word in program.arguments)
    for previous, word in zip(program.words, program.arguments, strict=False):
        is_value = previous in _PATTERN_OPTIONS or previous in _NO_FILE_OPTIONS
        if word.startswith(("--include=", "--glob=")):
            files.append(word.partition("=")[2])
        elif previous in ("-g", "--glob", "--include") and not word.startswith("!"):
            files.append(word)
        elif word and not word.startswith(("-", "!")) and not is_value:
            files += [word] if has_pattern else []
            has_pattern = True
    return files


def _prints_computed_paths(program: shell.Program) -> bool:
    """As in `for f in .env*; do cat $f; done` and `find -name .env | xargs cat`."""
    if program.name in ("xargs", "find", "fd"):
        return any(word in FILE_PRINTERS for word in loose_words(" ".join(program.arguments)))
    files = _files_after_pattern(program) if program.name in PATTERN_FIRST else program.operands
    is_printer = program.name in FILE_PRINTERS
    return is_printer and any(mark in word for word in files for mark in "$`{")


def _arguments_not_loaded(program: shell.Program) -> list[str]:
    """Without the files that an option gives to be used, such as a key to log in with."""
    pairs = zip(program.words, program.arguments, strict=False)
    return [word for previous, word in pairs if _LOADING_OPTIONS.isdisjoint((previous, word.partition("=")[0]))]


def _loads_secret(program: shell.Program, names: SecretNames) -> bool:
    if program.name in ("source", "."):
        return any(map(names.is_secret, program.operands))
    return any(word.startswith("--env-file") for word in program.typed)


def _prints_variables(program: shell.Program) -> bool:
    if program.name in ("echo", "printf"):
        return any("$" in word for word in program.arguments)
    if program.name in ("set", "export", "declare"):
        return program.arguments in ((), ("-p",), ("-x",))
    return not _ENVIRONMENT_PRINTERS.isdisjoint(program.words)
