import pytest

from ctxbox.config.project import ProjectConfig
from ctxbox.routing import replies
from ctxbox.routing.memory import Memory, after
from ctxbox.routing.results import shorter_result
from ctxbox.sessions import observations as seen
from ctxbox.sessions.events import Category, Event, State

LOG = "".join(f"step {number} compiled\n" for number in range(1000)) + "error: no such module\n"
CHATTY = "Great question! " + "Now let me look at the linter.\n\nThe cache is really cold.\n\n" * 8
HANDLE = "out_" + "0" * 16
HITS = "".join(f"src/shop/checkout/{name}.py:{n}:total = {name}({n})\n" for name in ("cart", "tax") for n in range(40))
GREP = seen.OtherTool("Grep")


def decide(action, output=LOG, shown_bytes=None, verbatim=True, full_prose=False, **config):
    call = seen.ToolFinished(seen.Shell(action) if isinstance(action, str) else action, output)
    options = {"verbatim": verbatim, "full_prose": full_prose}
    return shorter_result(call, shown_bytes or len(output), ProjectConfig(**config), **options)


@pytest.mark.parametrize(
    "action",
    [
        *("make", "make 2>&1 | tail -n 2000", "make | sed s/a/b/ | cat", "echo cat", "cat >a <<E\nx\nE\nmake"),
        *("bash -lc 'npm test'", "docker build .", 'make V="$(cat a)"', seen.CallMcp("ci", "get_log", "{}")),
    ],
)
def test_a_log_is_digested(action):
    digest = decide(action)
    assert not digest.lossless
    assert "error: no such module" in digest.text and len(digest.text) < len(LOG) / 2


@pytest.mark.parametrize("action", ["rg -n -C2 total", "git grep -n total", "ls | xargs grep -n total", GREP])
def test_a_search_is_grouped_by_file_and_never_loses_a_line(action):
    grouped = decide(action, HITS)
    assert grouped.lossless and grouped.text.count("cart.py") == 1
    assert all(hit.partition(":")[2] in grouped.text for hit in HITS.splitlines())
    assert decide(action, LOG) is None


def test_lines_that_differ_in_more_than_a_counter_are_no_log():
    assert decide("./report", "".join(f"order {number * 7} is overdue\n" for number in range(300))) is None


def test_hits_stay_as_they_are_if_any_was_redacted_or_the_agent_shows_only_a_preview():
    assert decide("rg total", HITS, verbatim=False) is None
    assert decide("rg total", HITS, shown_bytes=1000) is None
    assert decide("make", verbatim=False)


@pytest.mark.parametrize(
    "action",
    [
        *("cat a.py", "/bin/cat a.py", "nl -ba a.py | sed -n 1,900p", "make; tail -n 900 a.py", "bash -lc 'cat a.py'"),
        *("for f in *.py; do cat $f; done", "ls | xargs cat", "make | cat - a.py", "find . -exec cat {} +"),
        *("Get-Content a.py", "sudo cat a.py", "git diff", "git -C x show HEAD:a.py", "git log -p", "gh pr diff"),
        *("make 'oops", "ctxbox run -- make", seen.ReadFile("a.log"), seen.CallMcp("ctxbox", "ctx_execute", "{}")),
        *(seen.CallMcp("github", "get_file_contents", "{}"), seen.CallMcp("fs", "readText", "{}")),
    ],
)
def test_a_file_read_is_never_altered(action):
    assert decide(action) is None
    assert decide(action, HITS) is None


def test_a_small_dry_run_keeps_its_one_alarming_line():
    dry_run = "".join(f"INFO tenant {n}: would delete {48213 if n == 41 else 0} rows\n" for n in range(60))
    assert decide("./purge --dry-run", dry_run) is None


def test_small_excluded_and_switched_off_output_stays():
    assert decide("make", LOG[-8192:]) is None and decide("make", LOG[-8193:])
    assert decide("make", digest=False) is None
    for command in ("cd x && make all", "sudo make all"):
        assert decide(command, exclude_calls=("make all",)) is None
    assert decide("make test", exclude_calls=("make all",))
    call = seen.CallMcp("db", "query", "{}")
    assert [bool(decide(call, exclude_calls=(name,))) for name in ("db", "db.query", "db.other")] == [0, 0, 1]


def test_a_digest_with_its_handle_is_no_larger_than_the_preview_that_it_replaces():
    varied = LOG + "".join(f"unit_{n}.c:{n}: error E{n + 100}: a name is undefined\n" for n in range(800))
    assert len(decide("make", varied, shown_bytes=2000).with_handle(HANDLE).encode()) <= 2000
    assert len(decide("make", varied).text) > 2000


def test_a_subagents_report_is_tightened_only_where_that_pays_for_the_handle():
    subagent = seen.RunSubagent("general-purpose", "look")
    report = decide(subagent, CHATTY)
    assert "The cache is cold." in report.text and len(report.with_handle(HANDLE)) < len(CHATTY)
    assert decide(subagent, "Great question! The cache is cold.") is None
    for obstacle in ({"full_prose": True}, {"prose": False}, {"verbatim": False}):
        assert decide(subagent, CHATTY, **obstacle) is None


def test_confusion_stops_compression_until_the_next_prompt():
    confused = after(Memory(), seen.Prompted("I don't understand"), prose=True)
    assert confused.full_prose
    assert not after(confused, seen.Prompted("Go on"), prose=True).full_prose


def test_only_the_agents_own_words_are_tightened_for_the_snapshot():
    events = [Event(Category.PROMPT, CHATTY), Event(Category.PLAN, CHATTY, state=State.APPROVED)]
    events += [Event(Category.PLAN, CHATTY, state=State.REPLY), Event(Category.FINDING, CHATTY)]
    assert [event.text == CHATTY for event in replies.tightened(events)] == [True, True, False, False]
