import ast
import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxbox.config.project import ProjectConfig
from ctxbox.routing import printing, redirects
from ctxbox.routing.memory import Memory, after
from ctxbox.sessions import observations as seen
from tests.support.payloads import SHOP

BIG = 1_000_000
SIZES = dict.fromkeys(["big.log", "logs/a.log", "logs/b.log", "我的 data.csv", "`id`.log", "big.py", "a.png"], BIG) | {
    "edge.log": redirects.FLOOD_BYTES,
    "over.log": redirects.FLOOD_BYTES + 1,
    ".env.json": BIG,
    ".git/gc.log": BIG,
}


def flooded(action, sizes=SIZES, **config):
    action = seen.Shell(action) if isinstance(action, str) else action
    files = redirects.files_read_whole(action, sizes, SHOP.relative)
    return list(files) if redirects.would_flood(action, files, ProjectConfig(**config)) else []


def ready_call(reason):
    tool, _, arguments = reason.split("\n")[1].partition(" ")
    return tool, json.loads(arguments)


@pytest.mark.parametrize(
    ("action", "files"),
    [
        (seen.ReadFile("big.log"), ["big.log"]),
        ("cat over.log", ["over.log"]),
        ("cat -n ./big.log 2>&1  # all of it", ["big.log"]),
        ("cat /home/dev/shop/big.log 2>/dev/null", ["big.log"]),
        ("cd logs && cat a.log", ["logs/a.log"]),
        ("cat logs/*.log", ["logs/a.log", "logs/b.log"]),
        ('cat "我的 data.csv"', ["我的 data.csv"]),
        ("cat '`id`.log'", ["`id`.log"]),
    ],
)
def test_a_whole_read_of_large_data_is_redirected(action, files):
    assert flooded(action) == files


@pytest.mark.parametrize(
    "action",
    [
        *(seen.ReadFile("big.log", ranged=True), seen.ReadFile("big.py"), seen.ReadFile("a.png")),
        *("cat edge.log", "cat big.py", "cat big.log big.py", "cat big.log missing.log", "cat /var/log/big.log"),
        *("cat .env.json", "cat .git/gc.log", "cat ../big.log", "cat 'logs/*.log'", "cat ~/big.log"),
        *("cat big.log | wc -l", "cat big.log > copy", "cat big.log >&2", "cd . && cat big.log >> x", "cat big.log &"),
        *("head -20 big.log", "sed -n 1,20p big.log", "less +G big.log", "cat --help big.log", "git diff > x.patch"),
        *("which cat", "git commit -m 'cat big.log'", "echo cat big.log", "x=$(cat big.log)", "cat `id`.log"),
        *("make && cat big.log", "cat big.log; make", "cd $X && cat big.log", "cat big.log 'oops", "cat", ""),
        "cat <<EOF\ncat big.log\nEOF",
    ],
)
def test_every_other_call_passes(action):
    assert flooded(action) == []


@pytest.mark.parametrize(
    "config", [{"hide": ("logs/",)}, {"exclude_paths": ("logs/",)}, {"exclude_calls": ("cat logs/a.log",)}]
)
def test_a_project_can_exclude_a_read(config):
    assert (flooded("cat logs/a.log", **config), flooded("cat big.log", **config)) == ([], ["big.log"])


def test_each_file_is_redirected_once():
    memory, reason = redirects.redirect(Memory(), {"big.log": BIG})
    assert ready_call(reason)[0] == "ctx_execute_file" and "1,000,000 bytes" in reason
    assert redirects.redirect(memory, {"big.log": BIG + 1}) == (memory, "")
    assert redirects.redirect(memory, {"other.log": BIG})[1]


def test_a_long_run_of_reads_earns_one_reminder_until_a_compaction():
    def read(memory, names):
        said = []
        for name in names:
            memory, words = redirects.count_reads(memory, {str(name): 1})
            said.append(bool(words))
        return memory, said.count(True)

    almost, reminders = read(Memory(), [*range(redirects.LONG_RUN_FILES - 1), 0, 0])
    assert reminders == 0
    assert read(after(almost, seen.ToolFinished(seen.ChangeFiles(())), prose=True), ["next"])[1] == 0
    reminded, reminders = read(almost, range(100, 150))
    assert reminders == 1
    assert read(after(reminded, seen.SessionStarted(seen.Start.COMPACTED), prose=True), range(50))[1] == 1


NAMES = st.text("a中 '\"`$();|&\\\n<>{}#", max_size=8).map(lambda name: f"x{name}.log")


@given(st.lists(NAMES, min_size=1, max_size=3, unique=True))
def test_any_name_reaches_the_ready_call_as_data(names):
    assert flooded(shlex.join(["cat", *names]), dict.fromkeys(names, BIG)) in (names, [])
    _, arguments = ready_call(redirects.redirect(Memory(), dict.fromkeys(names, BIG))[1])
    script = ast.parse(arguments["code"])
    assert ([arguments["path"]] if "path" in arguments else ast.literal_eval(script.body[0].iter)) == names


PARTS = [
    "cat",
    "big.log",
    "cd",
    "-n",
    "|",
    ">",
    "<",
    "&&",
    ";",
    "&",
    "$(",
    ")",
    "`",
    "'",
    '"',
    "\n",
    "2>&1",
    "wc",
    "\\",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PARTS), max_size=4), st.lists(st.sampled_from(PARTS), max_size=4))
def test_a_redirected_command_is_a_plain_read_by_a_second_reading(before, behind):
    command = " ".join([*before, "cat", "big.log", *behind])
    if flooded(command):
        words = [word for word in command.replace("\\ \n", " ").split() if word not in ("2>&1", "-n")]
        assert words[0] == "cat" and set(words[1:]) - {";"} == {"big.log"} and ";" not in words[:-1]


@given(st.text() | st.text("($`'\"{<\n\0", max_size=300))
def test_any_text_is_classified_without_an_error(command):
    assert flooded(command) == []


def test_a_character_is_read_whole_wherever_it_falls_in_a_long_command():
    for padding in range(240, 262):
        name = "x" * padding + "数据" * 90 + ".log"
        assert printing.whole_files(f"cat {name} '{name}'") == (name, name)
