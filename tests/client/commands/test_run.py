import io
import re
import signal
import subprocess
import sys

import pytest

from ctxbox.client.capture import Capture
from ctxbox.protocol.digests import MAX_RUN_OUTPUT_BYTES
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


def test_small_output_and_stdin_pass_byte_for_byte(developer):
    done = run(developer, "cat", "-", input="中\udcff\0")
    assert (done.returncode, done.stdout, done.stderr) == (0, "中\udcff\0", "")


def test_a_short_log_is_digested_only_for_an_agent_and_a_list_or_a_file_never(developer):
    build = "seq -f 'step %g compiled' 300; echo 'error: no such module'"
    log = run(developer, "sh", "-c", build).stdout
    digest = run(developer, "sh", "-c", build, CLAUDECODE="1").stdout
    assert log.count("\n") == 301
    assert "error: no such module" in digest and "out_" in digest and len(digest) < 2000
    (developer.project / "build.log").write_text(log)
    for command in ("cat build.log", "grep -Hn step build.log | head -200"):
        whole = developer.run("sh", "-c", command).stdout
        assert run(developer, "sh", "-c", command, CLAUDECODE="1").stdout == whole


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


def test_past_its_limit_a_capture_prints_everything_in_order():
    capture = Capture(outlet := io.BytesIO(), limit_bytes=4)
    capture.write(b"abcd")
    assert outlet.getvalue() == b""
    capture.write(b"e")
    capture.write(b"f")
    capture.close()
    assert outlet.getvalue() == b"abcdef"
