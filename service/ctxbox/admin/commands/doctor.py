import asyncio
import contextlib
import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from ctxbox.admin.server_packages import ClientOnlyError, server_packages
from ctxbox.base.errors import CtxboxError
from ctxbox.client.doctor.chain import examine
from ctxbox.client.doctor.results import CheckResult, Status, failure, ok, skipped
from ctxbox.git.project import checkout_root
from ctxbox.sandbox.languages import LANGUAGES, find_language

_COLOURS = {Status.OK: "green", Status.WARNING: "yellow", Status.FAILED: "red"}


@click.command("doctor")
@click.option("--language", "spellings", multiple=True, metavar="NAME", help="Try only this and shell. Repeatable.")
def command(spellings: tuple[str, ...]) -> None:
    """Check each link from this project's agents to the sandbox, and say how to fix what fails."""
    languages = list(dict.fromkeys(map(find_language, spellings or LANGUAGES)))
    counts: Counter[Status] = Counter()
    for finding in examine(Path(checkout_root(os.getcwd())), languages, _check_local_engine):
        counts[finding.status] += 1
        status = click.style(f"{finding.status:4}", fg=_COLOURS.get(finding.status))
        click.echo(f"{status}  {finding.link:17} {click.format_filename(' '.join(finding.fact.splitlines()))}")
        if finding.fix:
            click.echo(f"{'fix:':>23} {finding.fix}")
    click.echo(f"\nFailed: {counts[Status.FAILED]}. Warnings: {counts[Status.WARNING]}.")
    sys.exit(bool(counts[Status.FAILED]))


def _check_local_engine() -> Iterator[CheckResult]:
    """A server refuses to start on an engine that is away or drops limits, and then cannot be asked why."""
    try:
        with server_packages():
            from ctxbox.config.server import Settings
            from ctxbox.sandbox.docker.engine import Engine
            from ctxbox.sandbox.docker.fleet import Fleet

        with contextlib.closing(Engine()) as engine:
            asyncio.run(Fleet(engine, Settings.model_construct(), "").check_engine())
    except ClientOnlyError as error:
        yield skipped("docker", str(error))
    except CtxboxError as error:
        yield failure("docker", str(error), "if the server is to run on this machine, mend that first")
    else:
        yield ok("docker", f"{engine.endpoint} on this machine can enforce the limits")
