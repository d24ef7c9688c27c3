import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.shell import Program, parse


def lines(command):
    return [" ".join(program.words) for program in parse(command).programs]


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("if make; then echo ok; else exit 1; fi", ["make", "echo ok", "exit 1"]),
        ('for f in *.py; do ruff "$f"; done', ["ruff $f"]),
        ("CI=1 sudo -u app env A=b timeout 30s /usr/bin/make -j4", ["make -j4"]),
        ("ctxbox run -- uv run --with rich python3.12 -m pytest -q", ["pytest -q"]),
        ("git -C api --no-pager log -1", ["git log -1"]),
        ("/bin/zsh -lc 'cd a && ./gradlew test'", ["cd a", "./gradlew test"]),
        ("export A='b c'; X=1", ["export A=b c"]),
        ("env", ["env"]),
        ("cat <<'EOF'\nrm -rf x\nEOF\nls # rm y", ["cat", "ls"]),
        ("make \\\n  all", ["make all"]),
        ("echo a > out b", ["echo a b"]),
        ("( " * 2000 + "make" + " )" * 2000, ["make"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_programs_that_do_the_work_are_found(command, programs):
    assert lines(command) == programs
    assert parse(command).understood


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("a && b >f 2>g", [Program(("a",)), Program(("b",), writes=("f",))]),
        ("a <f 2>&1 | b >>g", [Program(("a",), reads=("f",)), Program(("b",), piped=True, writes=("g",))]),
        ("{ a; b; } >f", [Program(("a",), writes=("f",)), Program(("b",), writes=("f",))]),
        ("a <<E >f\ntext\nE", [Program(("a",), writes=("f",), stdin="text\n")]),
        ("a <<E | b\ntext\nE", [Program(("a",), stdin="text\n"), Program(("b",), piped=True)]),
        ('a "$(b)" >f', [Program(("a", '"$(b)"'), writes=("f",)), Program(("b",), captured=True)]),
        ("a | sh -c b", [Program(("a",)), Program(("b",), piped=True, in_subshell=True)]),
    ],
)
def test_each_program_has_its_own_input_and_output(command, programs):
    assert list(parse(command).programs) == programs


def test_only_a_chain_of_ands_keeps_a_failure_in_the_exit_code():
    assert not any(parse(line).hides_status for line in ("a", "a && b && c", "a $(b; c)", "a;"))
    assert all(parse(line).hides_status for line in ("a | b", "a; b", "a\nb", "a && b || c", "sh -c 'a; b'"))


@pytest.mark.parametrize(
    "rest", ["'oops", "x" * 5000, "<<E\n" + "line\n" * 30_000 + "E"], ids=["quote", "word", "long"]
)
def test_what_cannot_be_read_in_full_says_so_and_still_names_its_program(rest):
    command = parse(f"make {rest}")
    assert not command.understood
    assert command.programs[0].name == "make"


@given(st.lists(st.text("a中 '\"`$();|&\n<>{}#*", min_size=1, max_size=8), max_size=4))
def test_quoted_words_come_back_as_they_were(words):
    assert parse(shlex.join(["make", *words])).programs == (Program(("make", *words)),)


@given(st.text() | st.text("($`'\"{<\n\0 |&a", max_size=300))
def test_any_text_gives_programs_with_names(text):
    assert all(program.typed[0] and program.words for program in parse(text).programs)
