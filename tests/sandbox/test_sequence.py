"""Whatever one command of a shared sandbox does, another has the result that it would have alone, or none."""

import uuid
from dataclasses import replace

import pytest

from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.backend import open_docker
from ctxbox.sandbox.pooled_runner import PooledRunner
from ctxbox.sandbox.runner import Outcome
from ctxbox.sandbox.sequence import CommandSequence
from ctxbox.scheduling.start_queue import StartQueue
from tests.support.jobs import job

pytestmark = [pytest.mark.anyio, pytest.mark.docker]

WITNESS = """
ls -A /tmp /dev/shm; ls /tmp/.ctxbox/hidden; pwd; umask; ulimit -n; echo "$? $# ${LEFT-} $-"; alias; jobs
grep flags /proc/self/fdinfo/1 | grep -c '4...$'; echo warning >&2
"""
ORDINARY = [
    "echo 'it'\\''s' \"a\\tb\" $'c\\nd' \\\\ 数据\r\n\n",
    "printf 'no line break\\0'; printf ' nor here' >&2",
    "cat <<'END'\n$HOME\nEND\n\nmissing-program",
    "if then",
    "echo # a comment )",
    "trap 'echo leaving' EXIT; exit 3",
    "set -e; false; echo never",
    "cd /; export LEFT=over; umask 077; ulimit -n 64; set -f; alias ls=false; exec > /dev/null",
    'exec echo "$0"',
    "cat; git log",
    "python3 -c 'import os; os.set_blocking(1, False)'",
    "echo x > /tmp/a; rm /tmp/a; sleep 0.01 & wait",
    "",
]


@pytest.fixture(scope="module")
async def runner(root):
    settings = Settings(state_dir=root / uuid.uuid4().hex[:8], memory_mib=128, max_processes=64, pool_size=0)
    async with open_docker(settings, uuid.uuid4().hex) as backend:
        runner = PooledRunner(backend, StartQueue(slots=3), settings)
        yield runner
        await runner.close()


@pytest.fixture(scope="module")
async def witnessed(runner):
    return seen(await runner.run(job(WITNESS)))


def seen(result):
    return result.outcome, result.number, result.stdout, result.stderr


async def together(runner, commands, **limits):
    sequence = CommandSequence(commands)
    whole = await runner.run(replace(job(sequence.script()), **limits))
    return {number: seen(result) for number, result in sequence.results(whole).items()}


async def test_ordinary_commands_share_a_sandbox_and_each_has_the_result_that_it_has_alone(runner):
    commands = [*ORDINARY, WITNESS]
    alone = [seen(await runner.run(job(command))) for command in commands]
    assert await together(runner, commands) == dict(enumerate(alone))


@pytest.mark.parametrize(
    ("spoiler", "with_results"),
    [
        ("kill 0", [0]),
        ("kill -9 -1; echo survived", [0]),
        ("kill -INT $$; echo survived", [0]),
        ("(sleep 5; echo late) &", [0]),
        ("for _ in {1..50}; do setsid sleep 60 & done", [0]),
        ("yes", [0]),
        ("yes >&2", [0]),
        ("echo left > /tmp/result", [0, 1]),
        ("echo left > ~/.profile", [0, 1]),
        ("echo left > /dev/shm/result", [0, 1]),
        ("find /tmp -type f -delete", [0, 1]),
        ("bash -c 'kill -SEGV $$'", [0, 2]),
        ("python3 -c 'b\"x\" * 2**28'; exit 1", [0, 2]),
    ],
)
async def test_a_command_cannot_spoil_the_result_of_another(runner, witnessed, spoiler, with_results):
    results = await together(runner, [WITNESS, spoiler, WITNESS])
    assert list(results) == with_results
    assert results[0] == results.get(2, witnessed) == witnessed


async def test_what_has_not_ended_in_time_has_no_result(runner):
    results = await together(runner, ["echo 1", "echo 2; sleep 60", "echo 3"], longest_seconds=1)
    assert results == {0: (Outcome.SUCCEEDED, 0, b"1\n", b"")}


async def test_a_command_that_prints_the_whole_script_does_not_end_itself_early(runner):
    results = await together(runner, ["cat /tmp/.ctxbox/script; set; echo the end", "echo 2"])
    assert results[0][2].endswith(b"the end\n") and results[1][2] == b"2\n"
