"""From a command line to the programs in it."""

import re
from dataclasses import dataclass, replace

from tree_sitter import Node

from ctxbox.shell import syntax
from ctxbox.shell.model import Command, Program

MAX_COMMAND_CHARS = 100_000  # of a longer command, only the first line is read

_LONG_WORD = re.compile(r"(?<!\S)(\S{512})\S+(\S{512})")  # takes quadratic time that cannot be interrupted
_MAX_GUESSED_WORDS = 200
_MAX_NESTED_SHELLS = 2
_SHELLS = ("sh", "bash", "zsh", "dash")
_RUNS_A_STRING = re.compile(r"-[a-z]{0,4}c")
_SIMPLE_COMMANDS = ("command", "declaration_command", "unset_command", "test_command")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_WRITING_SIGNS = (">", ">>", ">|", "&>", "&>>")


@dataclass(frozen=True)
class _Place:
    """A node, and what the nodes around it do to the programs in it."""

    node: Node
    piped: bool = False
    captured: bool = False
    redirects: tuple[Node, ...] = ()
    in_subshell: bool = False


def parse(line: str) -> Command:
    """Any text gives a command, in bounded time."""
    return _parse(line, _MAX_NESTED_SHELLS)


def _parse(line: str, shells_left: int) -> Command:
    readable = line if len(line) <= MAX_COMMAND_CHARS else line[:MAX_COMMAND_CHARS].partition("\n")[0]
    readable = _LONG_WORD.sub(r"\1\2", readable)
    root = syntax.tree_of(readable)
    if root is None:
        return _guess(readable)
    programs, conjunctions = _programs(root)
    if root.has_error and not programs:
        return _guess(readable)
    understood = readable == line and not root.has_error
    command = Command(
        tuple(programs),
        understood=understood,
        hides_status=sum(not program.captured for program in programs) > conjunctions + 1,
        plain=understood and len(programs) == conjunctions + 1 and syntax.is_plain(line, root),
    )
    return _with_inner_shells(command, shells_left)


def _guess(line: str) -> Command:
    words = tuple(line.split()[:_MAX_GUESSED_WORDS])
    return Command((Program(words),) if words else (), understood=False)


def _with_inner_shells(command: Command, shells_left: int) -> Command:
    """Puts the programs of each `sh -c SCRIPT` in its place."""
    programs: list[Program] = []
    for outer in command.programs:
        script = _script_of(outer)
        if script is None:
            programs.append(outer)
            continue
        inner = _parse(script, shells_left - 1) if shells_left else _guess(script)
        programs += [_run_by(outer, program) for program in inner.programs]
        command = replace(
            command,
            understood=command.understood and inner.understood,
            hides_status=command.hides_status or inner.hides_status,
            plain=False,
        )
    return replace(command, programs=tuple(programs))


def _script_of(program: Program) -> str | None:
    match program.arguments:
        case (option, script, *_) if program.name in _SHELLS and _RUNS_A_STRING.fullmatch(option):
            return script
        case _:
            return None


def _run_by(shell: Program, program: Program) -> Program:
    return replace(
        program,
        piped=program.piped or shell.piped,
        captured=program.captured or shell.captured,
        reads=program.reads or shell.reads,
        writes=program.writes or shell.writes,
        in_subshell=True,
    )


def _programs(root: Node) -> tuple[list[Program], int]:
    """The programs, and how many `&&` stand between those that are not captured."""
    programs = []
    conjunctions = 0
    waiting = [_Place(root)]  # a list, since a command can nest deeper than Python may recurse
    while waiting:
        place = waiting.pop()
        if place.node.type in _SIMPLE_COMMANDS:
            programs += _program(place)
        if place.node.type in ("list", "heredoc_redirect") and not place.captured:
            conjunctions += sum(child.type == "&&" for child in place.node.children)
        waiting += reversed(_inside(place))
    return programs, conjunctions


def _inside(place: _Place) -> list[_Place]:
    node = place.node
    parts = [child for child in node.named_children if child.type != "comment"]
    if node.type in _SUBSTITUTIONS:
        return [_Place(part, captured=True) for part in parts]
    if node.type in _SIMPLE_COMMANDS:
        return [_Place(part, captured=place.captured) for part in parts if part.named_child_count]
    in_subshell = place.in_subshell or node.type == "subshell"
    places = [replace(place, node=part, in_subshell=in_subshell) for part in parts]
    if node.type == "redirected_statement":
        own = tuple(part for part in parts if part.type in _REDIRECTS)
        return [replace(each, redirects=() if each.node in own else own + each.redirects) for each in places]
    if node.type in ("list", "pipeline"):  # the grammar gives the whole a redirection that belongs to its last part
        places[:-1] = [replace(each, redirects=()) for each in places[:-1]]
    if node.type == "pipeline":  # after a here-document, it begins with its `|`
        return [replace(each, piped=each.piped or each.node != node.children[0]) for each in places]
    return places


def _program(place: _Place) -> list[Program]:
    """Empty for a command that only sets variables."""
    words = _words(place.node)
    reads: list[str] = []
    writes: list[str] = []
    stdin = ""
    for redirect in _redirects(place):
        targets = [syntax.word(target) for target in redirect.children_by_field_name("destination")]
        signs = [child.type for child in redirect.children]
        descriptor = redirect.child_by_field_name("descriptor")
        words += targets[1:]  # the grammar takes every word after the sign for a target
        if "<" in signs:
            reads += targets[:1]
        elif any(sign in signs for sign in _WRITING_SIGNS) and (descriptor is None or descriptor.text == b"1"):
            writes += targets[:1]
        stdin += "".join(syntax.source(child) for child in redirect.children if child.type == "heredoc_body")
    if not words or not words[0]:
        return []
    return [Program(tuple(words), place.piped, place.captured, tuple(reads), tuple(writes), stdin, place.in_subshell)]


def _words(node: Node) -> list[str]:
    if node.type == "test_command":
        return ["[", *syntax.source(node).split()[1:]]
    if node.type != "command":
        return [syntax.word(child) for child in node.children]
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    return [syntax.word(part) for part in parts]


def _redirects(place: _Place) -> list[Node]:
    """A here-document holds those that follow it on its line."""
    outer = [*place.redirects, *place.node.children_by_field_name("redirect")]
    return [each for redirect in outer for each in (redirect, *redirect.children_by_field_name("redirect"))]
