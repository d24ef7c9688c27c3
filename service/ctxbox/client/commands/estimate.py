"""`ctxbox estimate`."""

import json
import os
import signal
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import click

from ctxbox.base.errors import NotFoundError, UnavailableError
from ctxbox.base.text import counted
from ctxbox.client.estimate import report, sources
from ctxbox.client.estimate.replaying import Replayed, replay_transcript
from ctxbox.client.estimate.totals import Totals
from ctxbox.client.progress import say

_DEFAULT_DAYS = 30
_PROGRESS_SECONDS = 2
_MOST_PROCESSES = 4  # each holds a whole transcript in memory
_BYTES_PER_PROCESS = 16 * 2**20  # less is replayed in the time that a process takes to start


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, readable=False, path_type=Path))
@click.option(
    "--days",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help=f"Count the last N days. Default: {_DEFAULT_DAYS}, or all that PATHS hold.",
)
@click.option(
    "--price",
    type=click.FloatRange(0, 100_000, min_open=True),
    metavar="AMOUNT",
    help="What a million input tokens cost you, to show the bill as money.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def command(paths: tuple[Path, ...], days: int | None, price: float | None, as_json: bool) -> None:
    """Show what ctxbox would have done for your past sessions.

    It replays your Claude Code and Codex transcripts, or the files and folders in PATHS. It needs no server or login,
    and sends nothing.
    """
    days = days or (None if paths else _DEFAULT_DAYS)
    since = time.time() - days * 86_400 if days else 0
    totals = Totals(since)

    def skip(path: object, reason: str) -> None:
        name = click.format_filename(str(path))
        totals.skipped[name] = reason
        say(f"Skipped {name}: {reason}")

    def skip_for(error: OSError) -> None:
        skip(error.filename, error.strerror or str(error))

    sizes = {}
    for path in sources.transcripts_in(paths or filter(os.path.isdir, sources.usual_folders()), skip_for):
        try:
            status = path.stat()
        except OSError as error:
            skip_for(error)
        else:
            if status.st_mtime >= since:
                sizes[path] = status.st_size
    for path, replayed in _with_progress(sizes):
        totals.add(replayed)
        if replayed.fault:
            skip(path, replayed.fault)
        elif path in paths and not replayed.requests and not replayed.used_ctxbox:
            skip(path, "it holds no conversation of Claude Code or Codex")

    period = f" in the last {counted(days, 'day')}" if days else ""
    if not totals.agents:
        places = ", ".join(map(click.format_filename, paths or sources.usual_folders()))
        advice = report.omissions(totals) or "Give --days, or the path of your transcripts."
        raise NotFoundError(f"found no conversation to replay{period}, in {places}. {advice}")
    if as_json:
        click.echo(json.dumps({"days": days, **report.as_json(totals, price)}, indent=2))
    else:
        click.echo(report.as_text(totals, period, price))


def _with_progress(sizes: Mapping[Path, int]) -> Iterator[tuple[Path, Replayed]]:
    total_bytes = sum(sizes.values())
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(sizes), total_bytes // _BYTES_PER_PROCESS)
    if total_bytes > _BYTES_PER_PROCESS:
        say(f"Replaying {counted(len(sizes), 'transcript')}, {total_bytes / 2**20:,.0f} MiB in all")
    done_bytes = 0
    due = time.monotonic() + _PROGRESS_SECONDS
    for path, replayed in zip(sizes, _replay_all(list(sizes), processes), strict=True):
        yield path, replayed
        done_bytes += sizes[path]
        if time.monotonic() >= due and done_bytes < total_bytes:
            due = time.monotonic() + _PROGRESS_SECONDS
            say(f"Replayed {done_bytes / total_bytes:.0%}")


def _replay_all(paths: list[Path], processes: int) -> Iterator[Replayed]:
    if processes < 2:
        yield from map(replay_transcript, paths)
        return
    pool = ProcessPoolExecutor(processes, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL))
    try:
        yield from pool.map(replay_transcript, paths)
    except BrokenProcessPool:
        raise UnavailableError("a replay was killed, perhaps for want of memory; try fewer --days") from None
    finally:
        pool.shutdown(cancel_futures=True)
