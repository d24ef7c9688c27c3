"""A command line, and the programs in it."""

import re
from dataclasses import dataclass
from functools import cached_property

# Words that only start another program, each with those of its options that take a value.
_WRAPPERS: dict[tuple[str, ...], tuple[str, ...]] = {
    ("sudo",): ("-u", "-g"),
    ("env",): ("-u", "-C"),
    ("time",): (),
    ("nice",): ("-n",),
    ("nohup",): (),
    ("exec",): (),
    ("timeout",): ("-s", "-k"),
    ("npx",): ("-p",),
    ("bunx",): (),
    ("uv", "run"): ("--with", "--python", "--project", "--group", "--extra", "--env-file"),
    ("poetry", "run"): (),
    ("pipenv", "run"): (),
    ("bundle", "exec"): (),
    ("pnpm", "exec"): (),
    ("python", "-m"): (),
    ("ctxbox", "run"): (),
}
_MAX_WRAPPERS = 8
_SETTING = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?", re.DOTALL)  # an option, a variable or a time limit
_PYTHON = re.compile(r"python[\d.]*")
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree")


@dataclass(frozen=True)
class Program:
    """One simple command. Quotes are removed; a word that the shell would compute stays as it was typed."""

    typed: tuple[str, ...]  # never empty
    piped: bool = False  # it reads another program's output
    captured: bool = False  # it runs inside `$(...)` or `<(...)`, so its output is not printed
    reads: tuple[str, ...] = ()  # files after `<`
    writes: tuple[str, ...] = ()  # files that take its stdout, after `>` or `>>`
    stdin: str = ""  # the text of a here-document
    in_subshell: bool = False  # it runs inside `(...)` or `sh -c`, so a `cd` does not outlast the command

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The program that does the work, and its arguments.

        Wrappers such as `sudo`, `uv run` and `ctxbox run --` are left out, as are git's options before its verb.
        An installed program loses its folder, and every version of Python is `python`.
        """
        words = _with_plain_name(self.typed)
        for _ in range(_MAX_WRAPPERS):
            inner = _wrapped(words)
            if not inner:
                break
            words = _with_plain_name(inner)
        if words[0] == "git":
            return ("git", *_after_options(words[1:], _GIT_OPTIONS_WITH_VALUE))
        return words

    @property
    def name(self) -> str:
        """In lower case, and without any folder."""
        return self.words[0].rpartition("/")[2].lower()

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]

    @property
    def operands(self) -> tuple[str, ...]:
        """The arguments that do not begin with a dash. An option's value may be among them."""
        return tuple(word for word in self.arguments if not word.startswith("-"))


@dataclass(frozen=True)
class Command:
    programs: tuple[Program, ...]  # in the order written, from loops, branches and `sh -c` too
    understood: bool = True  # if not, it has a syntax error or is over a limit, and the programs are a best guess
    hides_status: bool = False  # a pipe, `;`, `||` or a loop can turn a failure into exit code 0
    plain: bool = False  # only literal words and `&&`, with nothing redirected but stderr


def _with_plain_name(words: tuple[str, ...]) -> tuple[str, ...]:
    name = words[0].rpartition("/bin/")[2] or words[0]
    return ("python" if _PYTHON.fullmatch(name) else name, *words[1:])


def _wrapped(words: tuple[str, ...]) -> tuple[str, ...]:
    """The words of the program that these start; none, if they are no wrapper."""
    for start in (words[:1], words[:2]):
        if start in _WRAPPERS:
            return _after_options(words[len(start) :], _WRAPPERS[start])
    return ()


def _after_options(words: tuple[str, ...], with_value: tuple[str, ...]) -> tuple[str, ...]:
    at = 0
    while at < len(words) and _SETTING.fullmatch(words[at]):
        at += 2 if words[at] in with_value else 1
    return words[at:]
