"""The order of the checks. One that needs a broken link is skipped, so that a fault is reported once."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from ctxbox.base.errors import CtxboxError
from ctxbox.client.credentials import load_login
from ctxbox.client.doctor import hooks, sandboxes
from ctxbox.client.doctor.gateway import check_gateway
from ctxbox.client.doctor.mod import check_mod
from ctxbox.client.doctor.results import Check, CheckResult, Status, failure, skipped, warning
from ctxbox.client.doctor.service import check_service
from ctxbox.client.doctor.workspace import check_workspace
from ctxbox.client.http.connection import Server, require_login
from ctxbox.client.init.programs import find_programs
from ctxbox.config.opting_out import opt_out_file
from ctxbox.git.project import is_project


def examine(root: Path, languages: Sequence[str], check_local_engine: Check) -> Iterator[CheckResult]:
    if path := opt_out_file(str(root)):
        yield skipped("project", f"ctxbox is off here, because of `enabled` in {path}; check it from another folder")
        return
    wirings = hooks.find_wirings(root)
    with contextlib.ExitStack() as stack:
        try:
            server = stack.enter_context(contextlib.closing(Server(require_login())))
        except CtxboxError as error:
            yield failure("login", str(error), "run `ctxbox login URL`, with a token from the server's administrator")
            account = None
        else:
            account = yield from check_service(server, check_local_engine)
        if account is None:
            yield skipped("sandbox", "languages, limits, the workspace and hooks need the server")
        else:
            yield (shell := sandboxes.check_language(server, "shell"))
            yield from sandboxes.check_languages(server, [name for name in languages if name != "shell"])
            if shell.status is Status.OK:
                yield sandboxes.check_limits(server, account["limits"])
                yield _workspace(root, any(not wiring.scope.is_global for wiring in wirings))
            else:
                yield skipped("sandbox", "limits and the workspace are checked from a shell")
            yield check_gateway()
        yield from hooks.check_spool(load_login(), deliver=account is not None)
        if not wirings:
            yield warning("agents", f"none is wired in {root}", "run `ctxbox init` in your project, or add --global")
        for wiring in wirings:
            yield wiring.finding
            agent = wiring.scope.agent
            if agent.mod and wiring.programs:
                yield check_mod(root, agent, agent.mod)
            if account and wiring.programs:
                yield hooks.check_hook(server, root, wiring.agent, wiring.scope, wiring.programs)


def _workspace(root: Path, is_wired: bool) -> CheckResult:
    if not is_wired and not is_project(str(root)):  # a home folder must not be uploaded by accident
        return skipped("workspace", f"{root} is neither a checkout nor wired")
    try:
        return check_workspace(root, find_programs().ctxbox)
    except CtxboxError as error:
        return failure("workspace", str(error), "reinstall ctxbox")
