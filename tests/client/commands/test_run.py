import io
import os
import re
import signal
import subprocess
import sys

import pytest

from ctxbox.client.capture import Capture
from ctxbox.client.redirection import stdout_by_lsof
from ctxbox.protocol.digests import MAX_RUN_OUTPUT_BYTES
from tests.support.projects import commit_all, write
from tests.support.real_agents import ClaudeCode, Codex, Say
from tests.support.server import eventually, free_port, text_of

BUILD = (
    "seq -f 'step %g compiled' 2000; echo 'error: no such module' > /dev/stderr; seq -f 'step %g linked' 900; exit 3"
)


def run(developer, *words, **options):
    return developer.run("ctxbox", "run", "--", *words, check=False, **options)


@pytest.mark.anyio
async def test_large_output_becomes_a_digest_with_a_handle_and_the_exit_code_stays(developer, user):
    done = run(developer, "sh", "-c", BUILD)
    assert (done.returncode, done.stderr) == (3, "") and "error: no such module" in done.stdout
    assert "step 777 compiled" not in done.stdout and len(done.stdout) < 8192
    async with user.bridge(developer.project) as client:
        arguments = {"handle": re.search(r"out_\w+", done.stdout)[0], "pattern": "777 compiled"}
        assert "step 777 compiled" in text_of(await client.call_tool("ctx_read", arguments))


@pytest.mark.parametrize(("agent", "is_whole"), [({"CLAUDECODE": "1"}, True), ({}, False)], ids=["known", "unknown"])
def test_a_digest_that_saves_little_gives_way_to_the_whole_for_an_agent_that_shows_it(developer, agent, is_whole):
    source = "def total(rows):\n" + "".join(f"    part_{n} = sum(rows[{n}:])\n" for n in range(300))
    (developer.project / "total.py").write_text(source)
    printed = run(developer, "cat", "total.py", **agent).stdout
    assert (source in printed) == is_whole and "part_299" in printed


def test_small_output_and_stdin_pass_byte_for_byte(developer):
    done = run(developer, "cat", "-", input="中\udcff\0")
    assert (done.returncode, done.stdout, done.stderr) == (0, "中\udcff\0", "")


@pytest.mark.parametrize("agent", [{}, {"CLAUDECODE": "1"}, {"CODEX_THREAD_ID": "1"}], ids=str)
def test_a_pipeline_or_a_file_gets_everything_and_the_shells_own_reader_a_digest(developer, agent):
    script = """
        ctxbox run -- seq 9000 2>&1 | wc -l
        timeout 99 ctxbox run -- seq 9000 | wc -l
        echo "$(ctxbox run -- seq 9000)" | wc -l
        ctxbox run -- seq 9000 > copy 2>&1; wc -l < copy
        (cd . && ctxbox run -- seq 9000; true) > copy; wc -l < copy
        ctxbox run -- seq 9000; true
    """
    *counts, digest = developer.run("bash", "-c", script, **agent).stdout.split("\n", 5)
    assert counts == ["9000"] * 5 and "out_" in digest and len(digest) < 8192


def test_without_proc_lsof_tells_a_shared_stdout_from_a_pipe():
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as sharing,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as piped,
    ):
        assert stdout_by_lsof(os.getpid()) == stdout_by_lsof(sharing.pid) != stdout_by_lsof(piped.pid)


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_a_real_agent_gets_a_digest_that_goes_with_its_session_but_its_pipeline_gets_everything(kind, developer):
    developer.run("ctxbox", "init", "--agent", kind.name)
    agent = kind(developer)
    agent.flags = ("-c", "sandbox_workspace_write.network_access=true")  # Codex's, to reach our server
    counting = "ctxbox run -- seq 9000 > copy 2>&1; echo lines $(wc -l < copy) $(ctxbox run -- seq 9000 2>&1 | wc -l)"
    *_, last = agent.run("Count", agent.shell(counting), agent.shell("ctxbox run -- seq 9000"), Say("Done."))
    assert "lines 9000 9000" in last and re.search(r"9,000 lines: out_\w+", last)
    assert "documents: 1" in developer.run("ctxbox", "purge", "--session", agent.session, "--yes").stdout


@pytest.mark.anyio
async def test_what_ran_in_a_submodule_is_read_from_the_project_but_by_no_other_user(developer, user, server):
    library = commit_all(write(developer.home / "library", {"a": "a"}))
    developer.run("git", "-c", "protocol.file.allow=always", "submodule", "add", str(library))
    handle = re.search(r"out_\w+", run(developer, "sh", "-c", BUILD, cwd=developer.project / "library").stdout)[0]
    async with user.bridge(developer.project) as client:
        assert "step 1 compiled" in text_of(await client.call_tool("ctx_read", {"handle": handle}))
        assert "such module" in text_of(await client.call_tool("ctx_search", {"source": handle, "queries": ["error"]}))
    assert "no stored output" in text_of(await server.user().call("ctx_read", developer.project, handle=handle))


def test_everything_is_printed_when_it_cannot_be_stored(developer):
    (developer.project / ".env").touch()
    whole = developer.run("sh", "-c", f"exec 2>&1; {BUILD}", check=False).stdout
    for done, cause in (
        (run(developer, "sh", "-c", BUILD, CTXBOX_URL=f"http://127.0.0.1:{free_port()}"), "cannot reach"),
        (run(developer, "sh", "-c", BUILD, CTXBOX_TOKEN=""), "not logged in"),
        (run(developer, "sh", "-c", f"cat .env; {BUILD}"), "secret file"),
    ):
        assert (done.returncode, done.stdout) == (3, whole) and cause in done.stderr


def test_a_command_that_cannot_start_exits_as_in_a_shell(developer):
    done = run(developer, "make | tail")
    assert done.returncode == 127 and "sh -c" in done.stderr
    assert run(developer, "./.git/HEAD").returncode == 126


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_command_and_its_output_survives(developer, number):
    script = "import time; print('so far', flush=True); open('up', 'w'); time.sleep(25)"
    script = f"import signal; signal.signal(2, signal.SIG_DFL); {script}"
    options = {"cwd": developer.project, "env": developer.env, "stdout": subprocess.PIPE, "start_new_session": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job's is ignored
    with subprocess.Popen(["ctxbox", "run", "--", sys.executable, "-c", script], **options) as process:
        eventually((developer.project / "up").exists)
        process.send_signal(number)
        assert (process.communicate(timeout=30)[0], process.returncode) == (b"so far\n", 128 + number)


def test_a_process_left_running_does_not_hold_the_result_back(developer):
    script = "(while [ ! -e over ]; do sleep 0.1; done) & echo started"
    assert run(developer, "sh", "-c", script).stdout == "started\n"
    (developer.project / "over").touch()


def test_of_vast_output_the_ends_are_stored_and_the_whole_stays_on_disk(developer):
    total = MAX_RUN_OUTPUT_BYTES + 100_000
    done = run(developer, "sh", "-c", f"yes {'again' * 40} | head -c {total}", TMPDIR=str(developer.home))
    (kept,) = developer.home.glob("ctxbox-run-*")
    assert "out_" in done.stdout and str(kept) in done.stdout and kept.stat().st_size == total


def test_output_that_is_not_utf8_stays_on_disk_as_it_was(developer):
    assert "bytes are in" not in run(developer, "seq", "9000", TMPDIR=str(developer.home)).stdout
    done = run(developer, "sh", "-c", r"seq 9000; printf 'caf\351'", TMPDIR=str(developer.home))
    (kept,) = developer.home.glob("ctxbox-run-*")
    assert "not UTF-8" in done.stdout and str(kept) in done.stdout and kept.read_bytes().endswith(b"caf\xe9")


def test_past_its_limit_a_capture_prints_everything_in_order():
    capture = Capture(outlet := io.BytesIO(), limit_bytes=4)
    capture.write(b"abcd")
    assert outlet.getvalue() == b""
    capture.write(b"e")
    capture.write(b"f")
    capture.close()
    assert outlet.getvalue() == b"abcdef"
