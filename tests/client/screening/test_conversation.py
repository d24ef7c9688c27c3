"""Secret files in the forms that only the gateway meets."""

import json

import pytest

from ctxbox.client.screening.conversation import ConversationScreen
from ctxbox.folding.archive import Exchange
from tests.support.projects import write


def with_reminder(folder, name):
    reminder = f"Note: {folder / name} was modified. Here are the relevant changes:\n1\tDATABASE=quokka"
    return f"3 passed\n\n<system-reminder>\n{reminder}\n</system-reminder>"


def printed_by_a_script(folder, name):
    run = {"exit_code": 0, "output": f"3 passed\n{name}:1:DATABASE=quokka\n"}
    return f"Script completed\n{json.dumps(run, separators=(',', ':'))}"


@pytest.mark.parametrize("result", [with_reminder, printed_by_a_script])
def test_a_secret_file_is_withheld_from_another_calls_result_and_any_other_file_is_untouched(result, tmp_path):
    folder = tmp_path / "我的 shop"
    folder.mkdir()
    secret, ordinary = (Exchange("", "Bash", {"command": "make"}, result(folder, name)) for name in (".env", "a.py"))
    safe = ConversationScreen(str(folder)).screen(secret)
    assert "quokka" not in safe.text() and "3 passed" in safe.text() and "withheld" in safe.omission
    assert ConversationScreen(str(folder)).screen(ordinary) == ordinary


@pytest.fixture
def shop(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".ctxbox.toml").write_text('hide = ["customers/"]')
    for folder in ("customers", "src"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.csv").write_text("quokka")
    (tmp_path / "b.csv").write_text("quokka")
    return tmp_path


def last_result(folder, commands, tool="Bash"):
    """Each command is screened anew from the saved folders, as after a fold. One that ends in `# fails` failed."""
    saved = ()
    for command in commands:
        screen = ConversationScreen(str(folder), saved)
        safe = screen.screen(Exchange("", tool, {"command": command}, "quokka", failed=command.endswith("# fails")))
        saved = json.loads(json.dumps(screen.shell_folders))
    return safe.result


@pytest.mark.parametrize(
    "commands",
    [
        ["cd customers", "cat a.csv"],
        ["cd customers", "ls", "grep -r q ."],
        ["cd customers", "python report.py"],
        ["cd src", "cd ../customers", "cat a.csv; cd .."],
        ["cd customers", "make && cd .. # fails", "cat a.csv"],
        ["cd customers", "cd nowhere/../../nothing # fails", "cat a.csv"],
        ["cd customers", "(cd .. && ls)", "cat a.csv"],
        ["cd customers", "cd ..; false # fails", "cat a.csv"],
        ["cd customers", "cd .. && test -f nothing", "cat a.csv"],
        ["pushd customers", "cat a.csv"],
        ['cd "$DATA"', "cat a.csv"],
        ["cat */a.csv"],
    ],
)
def test_a_read_in_a_hidden_folder_is_withheld_however_the_shell_got_there(shop, commands):
    assert "quokka" not in last_result(shop, commands)


@pytest.mark.parametrize(
    "commands",
    [
        ["cd src", "cat a.csv"],
        ["cd customers", "cd ..", "cat b.csv"],
        ["cd customers", "cd ../src && cat a.csv"],
        ["(cd customers && ls)", "cat b.csv"],
        ["cd customers", "cd -", "cat b.csv"],
        ["cd customers && false # fails", "cat b.csv"],
        ["cat /etc/hosts"],
    ],
)
def test_a_read_of_an_ordinary_file_is_kept(shop, commands):
    assert last_result(shop, commands) == "quokka"


def test_a_cd_does_not_outlast_the_call_of_an_agent_that_starts_each_shell_anew(shop):
    assert last_result(shop, ["cd customers", "cat b.csv"], tool="shell") == "quokka"


@pytest.mark.parametrize(("config", "is_withheld"), [("enabled = false", True), ("enabled = true", False)])
def test_a_file_of_another_project_is_withheld_if_that_has_opted_out(shop, tmp_path_factory, config, is_withheld):
    other = write(tmp_path_factory.mktemp("other"), {".ctxbox.toml": config, "src/a.py": "quokka"})
    read = Exchange("", "Read", {"file_path": str(other / "src/a.py")}, "quokka")
    assert ("quokka" not in ConversationScreen(str(shop)).screen(read).result) == is_withheld


SAVED = "/home/ann/.claude/projects/shop/s1/tool-results/b7x2.txt"


@pytest.mark.parametrize(("command", "is_withheld"), [("cat customers/a.csv", True), ("cat src/a.csv", False)])
@pytest.mark.parametrize(
    ("tool", "arguments"), [("Read", {"file_path": SAVED}), ("Bash", {"command": f"tail {SAVED}"})]
)
def test_a_withheld_output_stays_so_when_it_is_read_from_the_agents_copy(shop, command, is_withheld, tool, arguments):
    screen = ConversationScreen(str(shop))
    preview = f"<persisted-output>\nOutput too large (41KB). Full output saved to: {SAVED}\n\nPreview"
    screen.screen(Exchange("", "Bash", {"command": command}, preview))
    assert ("quokka" not in screen.screen(Exchange("", tool, arguments, "1\tquokka")).text()) == is_withheld


def test_a_projects_own_file_is_not_taken_for_the_agents_copy(shop):
    read = Exchange("", "Read", {"file_path": str(shop / "src/tool-results/view.py")}, "1\tquokka")
    assert ConversationScreen(str(shop)).screen(read) == read
    copy = Exchange("", "Read", {"file_path": str(shop / "claude/projects/shop/s1/tool-results/b.txt")}, "1\tquokka")
    assert "quokka" not in ConversationScreen(str(shop)).screen(copy).result


@pytest.mark.parametrize("lines", ["1\t{0}:3:quokka\n2\tdone", "1\tdiff --git a/{0} b/{0}\n2\t+quokka\n3\tdone"])
def test_the_agents_copy_of_a_search_or_a_diff_is_screened_behind_its_line_numbers(shop, lines):
    hidden, visible = (
        Exchange("", "Read", {"file_path": SAVED}, lines.format(f"{folder}/a.csv")) for folder in ("customers", "src")
    )
    screen = ConversationScreen(str(shop))
    assert "done" not in screen.screen(visible).result  # its command is unknown
    screen.screen(Exchange("", "Bash", {"command": "make report"}, f"Full output saved to: {SAVED}\n"))
    safe = screen.screen(hidden).result
    assert "quokka" not in safe and "done" in safe
    assert screen.screen(visible) == visible
