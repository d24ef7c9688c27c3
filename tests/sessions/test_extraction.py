import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.text import size
from ctxbox.sessions import observations as seen
from ctxbox.sessions.events import KEY_LIMIT_BYTES, TEXT_LIMIT_BYTES, Category, State
from ctxbox.sessions.extraction import note
from ctxbox.sessions.search_entries import search_entry
from tests.support.conversation import edited, events_of, ran

FAILING = ran("pytest", "FAILED test_cart.py::test_total - assert 3 == 4", failed=True)
EXAMPLES = {
    Category.FILE: ([edited("src/App.tsx")], "src/App.tsx"),
    Category.TASK: ([seen.ToolFinished(seen.UpdateTasks((seen.Task("1", "Write the reducer"),)))], "Write the reducer"),
    Category.PLAN: ([seen.ToolFinished(seen.SubmitPlan("1. Parse\n2. Print"))], "2. Print"),
    Category.RULE: ([seen.ToolFinished(seen.ReadFile("web/AGENTS.md"))], "web/AGENTS.md"),
    Category.PROMPT: (["Add a cart"], "Add a cart"),
    Category.DECISION: ([seen.ToolFinished(seen.AskUser((("Which port?", "8080"),)))], "8080 (asked: Which port?)"),
    Category.GIT: ([ran("git add . && git commit -m x", "[main 1a2b3c4] Add a cart\n 1 file")], "1a2b3c4] Add a cart"),
    Category.ERROR: ([FAILING], "assert 3 == 4"),
    Category.CONSTRAINT: (["不要改公共接口"], "不要改公共接口"),
    Category.BLOCKER: (["We're blocked on the DNS change."], "DNS change"),
    Category.REJECTED: ([ran("npm ci", "The user doesn't want to proceed. So the user said: pnpm", True)], "ci: pnpm"),
    Category.RESOLUTION: ([FAILING, edited("cart.py"), ran("pytest -q")], "succeeded after changes to cart.py"),
    Category.ENVIRONMENT: ([ran("cd api && uv add httpx")], "uv add httpx"),
    Category.FINDING: ([seen.SubagentFinished("Explore", "Totals are cached in cart.py")], "Totals are cached"),
    Category.REPEAT: ([FAILING] * 3, "failed 3 times"),
    Category.MCP: ([seen.ToolFinished(seen.CallMcp("jira", "get", '{"id": 7}'))], 'jira.get {"id": 7}'),
    Category.SUBAGENT: ([seen.ToolFinished(seen.RunSubagent("Explore", "find totals"))], "Explore: find totals"),
    Category.SKILL: ([seen.ToolFinished(seen.UseSkill("pdf"))], "pdf"),
    Category.REFERENCE: (["参考https://example.com/spec，然后实现"], "https://example.com/spec"),
    Category.SLOW: ([seen.ToolFinished(seen.Shell("make"), duration_ms=42_000)], "42 s: make"),
    Category.INTENT: (["Please review the diff"], "review"),
    Category.ROLE: (["You are a senior Go engineer."], "senior Go engineer"),
    Category.DATA: (["分析一下data/sales.csv"], "data/sales.csv"),
}


def texts(category, *steps):
    return [event.text for event in events_of(*steps) if event.category == category and event.state != State.RAN]


@pytest.mark.parametrize("category", Category)
def test_every_category_is_extracted(category):
    steps, expected = EXAMPLES[category]
    assert any(expected in text for text in texts(category, *steps))


def test_a_narration_is_recorded_once_and_never_beside_the_same_reply():
    cause = seen.Narrated("The lock is stale.")
    steps = cause, ran("ls"), cause, seen.Replied("Fixed."), seen.Narrated("Fixed.")
    assert texts(Category.PLAN, *steps) == ["The lock is stale.", "Fixed."]


@pytest.mark.parametrize(
    ("command", "output", "is_error"),
    [
        ("pytest", "=== 1 failed, 11 passed in 0.3s ===", True),
        ("pytest", "12 passed, 0 failed", False),
        ("pytest -s", "ValueError: bad input\n12 passed in 0.1s", False),
        ("python a.py", "Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'id'", True),
        ("cat old.log", "Traceback (most recent call last):\nKeyError: 'id'", False),
        ("cat old.log", "cat: old.log: No such file or directory", True),
        ("git log", "commit 1\n\n    error: handle 3 failed uploads", False),
        ("git push", "fatal: no upstream branch", True),
        ("tsc", "a.ts(3,1): error TS2322: wrong type", True),
        ("tsc", "Found 0 errors.", False),
        ("cargo test", "\x1b[31merror[E0308]\x1b[0m: mismatched types", True),
        ("cargo test", "test result: ok. 4 passed; 0 failed; 0 ignored", False),
        ("go test ./...", "--- FAIL: TestSum (0.00s)\nFAIL", True),
        ("go build", "./main.go:4:2: undefined: x", True),
        ("mvn test", "Tests run: 5, Failures: 2, Errors: 0", True),
        ("mvn test", "Tests run: 5, Failures: 0, Errors: 0", False),
        ("eslint .", "✖ 3 problems (3 errors, 0 warnings)", True),
        ("eslint .", "✖ 3 problems (0 errors, 3 warnings)", False),
        ("ruff check --fix", "Found 2 errors (2 fixed, 0 remaining).", False),
        ("node --test", "# pass 3\n# fail 1", True),
        ("frob", "zsh: command not found: frob", True),
        ("make", "compiling error_handler.c\nwarning: unused variable", False),
        ("make", "Exit code: 2\nOutput:\nnope", True),
    ],
)
def test_a_failure_is_recognised_without_an_exit_code(command, output, is_error):
    assert bool(texts(Category.ERROR, ran(command, output, failed=None))) == is_error


def test_a_reported_success_is_believed_unless_a_pipe_hid_the_status():
    assert not texts(Category.ERROR, ran("pytest", "2 failed in 1s"))
    assert texts(Category.ERROR, ran("pytest 2>&1 | tail -5", "2 failed in 1s"))


def test_an_empty_search_and_an_interrupted_command_are_not_errors():
    assert not texts(Category.ERROR, ran("grep x a.py", "Exit code 1", True), ran("make", "Command aborted", True))
    assert texts(Category.ERROR, ran("make", "Exit code 1", True))


def test_a_success_with_no_failure_before_it_resolves_nothing():
    assert len(texts(Category.RESOLUTION, ran("pytest"), FAILING, ran("pytest"), ran("pytest"))) == 1


def test_a_failed_edit_changes_no_file():
    failed = seen.ToolFinished(seen.ChangeFiles((("a.py", seen.Change.EDITED),)), "no match", failed=True)
    assert [event.category for event in events_of(failed)] == [Category.ERROR]


def test_git_is_recorded_when_it_is_run_and_changes_something():
    assert texts(Category.GIT, ran("git -C . checkout -b cart")) == ["git checkout -b cart", "cart"]
    assert not texts(Category.GIT, ran("git status"), ran("echo 'git push'"), ran("cat <<EOF\ngit push\nEOF"))


def test_files_changed_through_the_shell_are_recorded():
    steps = ran("sed -i 's/a/b/' a.py && rm './my b.py' *.tmp"), ran("cat > c.py <<'EOF'\nrm d.py\nEOF")
    assert texts(Category.FILE, *steps, ran("echo x > /dev/null"), ran("cd /tmp && rm e")) == [
        "a.py",
        "my b.py",
        "c.py",
    ]


def test_a_long_error_keeps_its_text_for_search():
    output = "noise\n" * 3000 + "needle\n" + "noise\n" * 3000
    assert output.strip() in texts(Category.ERROR, ran("make", output, True))[0]


def test_a_note_is_checked():
    assert note("plan", " ship it ").text == "ship it"
    for kind, text, cause in [("file", "x", "unknown kind"), ("plan", " ", "empty"), ("plan", "x" * 70_000, "65,536")]:
        with pytest.raises(InvalidInputError, match=cause):
            note(kind, text)


@given(st.text("ab =|&;<>()'\"\\\n#-2/字"), st.sampled_from(["", "git ", "sed -i ", "sudo ", "bash -c ", "git rm "]))
def test_any_command_line_gives_flat_events(tail, start):
    for failed in (True, False, None):
        events = events_of(ran(start + tail, tail, failed))
        assert all(type(e.text) is type(e.key) is type(e.state) is str for e in events)


@pytest.mark.parametrize("unit", [" ", "a", "字", "no ", "<ide_a>", "1 ", "a.", "use x, ", "please ", '"', "a\n"])
def test_huge_input_is_bounded(unit):
    text = "x" + unit * (300_000 // len(unit))
    events = events_of(text, seen.Replied(text), ran(text, text, True), ran("make", text, None))
    assert events
    assert all(size(event.text) <= TEXT_LIMIT_BYTES and size(event.key) <= KEY_LIMIT_BYTES for event in events)


def test_a_search_names_the_speaker_and_holds_no_guessed_statement():
    events = events_of("Never use Redux.", seen.Narrated("It is stale."), note("decision", "Cents"), edited("a.py"))
    assert Category.CONSTRAINT in [event.category for event in events]
    assert list(filter(None, map(search_entry, events))) == [
        ("user", "Never use Redux."),
        ("agent", "It is stale."),
        ("decision", "Cents (noted)"),
        ("file", "a.py (edited)"),
    ]
