"""Each agent's wiring, its hook, and the events that wait on this machine."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from ctxbox.agents.contract import ConfigFile, Programs
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.base.errors import CtxboxError
from ctxbox.client.credentials import Login
from ctxbox.client.doctor.results import CheckResult, failure, ok, warning
from ctxbox.client.hook import delivery
from ctxbox.client.hook.spool import LIMIT_AGE_SECONDS, LIMIT_EVENTS, Spool, spooled_files
from ctxbox.client.http.connection import Server
from ctxbox.client.init.ownership import is_wired, plan_agent
from ctxbox.client.init.programs import installations
from ctxbox.client.init.scopes import Scope, scopes
from ctxbox.client.init.switches import switched_off
from ctxbox.git.project import project_id
from ctxbox.protocol.hooks import PROBE_KEY

_HOOK_SECONDS = 30
_SHELL = ("powershell", "-NoProfile", "-Command") if os.name == "nt" else ("/bin/sh", "-c")


@dataclass(frozen=True)
class Wiring:
    agent: str
    scope: Scope
    finding: CheckResult
    programs: Programs | None = None  # as the files name them, if the files are sound


def find_wirings(root: Path) -> list[Wiring]:
    found = (_wiring(root, name, scope) for name in DIALECTS for scope in scopes(root, load_agent(name)))
    return [wiring for wiring in found if wiring]


def _rewire(name: str, scope: Scope) -> str:
    flag = " --global" if scope.is_global else ""
    return f"run `ctxbox init{flag} --agent {name}`"


def _wiring(root: Path, name: str, scope: Scope) -> Wiring | None:
    """A project's files are untrusted, so they are compared with what we would write, and only that is ever run."""
    agent = scope.agent
    rewire = _rewire(name, scope)
    try:
        if not is_wired(scope.root, agent):
            return None
        plans = {each: plan_agent(scope.root, agent, each, remove=False) for each in installations()}
    except CtxboxError as error:
        return Wiring(name, scope, failure(name, str(error), f"correct the file, then {rewire}"))
    stale = {each: [scope.shown(e.name) for e in edits if e.before != e.after] for each, edits in plans.items()}
    programs = min(stale, key=lambda each: len(stale[each]))
    if stale[programs]:
        fact = f"our entries in {', '.join(stale[programs])} are missing, outdated or name another installation"
        return Wiring(name, scope, failure(name, fact, rewire))
    if missing := [program for program in (programs.ctxbox, programs.hook) if not shutil.which(program)]:
        fact = f"its files name {' and '.join(missing)}, which your PATH lacks"
        return Wiring(name, scope, failure(name, fact, f"put ctxbox on your PATH, or {rewire}"))
    if switches := list(switched_off(root, agent.title, agent.off_switches)):
        return Wiring(name, scope, failure(name, "; ".join(switches), "remove that setting, and restart the agent"))
    if foreign := [f"{key} in {scope.shown(edit.name)}" for edit in plans[programs] for key in edit.foreign]:
        fact = f"{', '.join(foreign)} is your own entry, and is not checked"
        return Wiring(name, scope, warning(name, fact, f"to use the stdio bridge, delete it and {rewire}"), programs)
    files = ", ".join(scope.shown(edit.name) for edit in plans[programs])
    fact = f"wired for every project in {files}" if scope.is_global else f"wired in {files}"
    return Wiring(name, scope, ok(name, fact), programs)


def check_hook(server: Server, root: Path, name: str, scope: Scope, programs: Programs) -> CheckResult:
    """The server echoes a probe, and records nothing of it."""
    link, agent = f"{name} hook", scope.agent
    configs = (config for config in agent.configs(programs) if isinstance(config, ConfigFile))
    entries = [entry.value for config in configs for entry in config.entries]
    shell_lines = dict.fromkeys(line for line in _commands(entries) if "ctxbox-hook" in line)
    commands = [[*_SHELL, line] for line in shell_lines] or [[programs.hook, name]]  # a plugin uses no shell
    for command in commands:
        if problem := _fire(command, root, os.urandom(8).hex()):
            return failure(link, problem, f"reinstall ctxbox, then {_rewire(name, scope)}")
    try:
        listing = server.call("GET", f"/v1/sessions?{urlencode({'project': project_id(str(root)), 'limit': 1000})}")
    except CtxboxError as error:
        return failure(link, str(error), "try again")
    if fact := agent.awaits_trust(scope.root):
        return warning(link, f"reaches the server, but {fact}", agent.next_step)
    if seen := [session["last_seen_at"] for session in listing["sessions"] if session["agent"] == name]:
        return ok(link, f"reaches the server; {agent.title} last fired it on {seen[0][:10]}")
    return warning(link, f"reaches the server, but {agent.title} has recorded no session here", agent.next_step)


def _commands(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        if isinstance(command := value.get("command"), str):
            yield command
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _commands(item)


def _fire(command: list[str], root: Path, secret: str) -> str:
    """What went wrong, if anything. A hook always exits with 0, so only its answer can show that it works."""
    probe = json.dumps({PROBE_KEY: secret}).encode()
    try:
        done = subprocess.run(command, cwd=root, input=probe, capture_output=True, timeout=_HOOK_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if secret.encode() in done.stdout:
        return ""
    last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return f"`{subprocess.list2cmdline(command)}` brought no answer from the server. {last_words}".strip()


def check_spool(login: Login | None, *, deliver: bool) -> Iterator[CheckResult]:
    spool = Spool(login)
    try:
        tempfile.TemporaryFile(dir=spool.folder).close()
    except OSError as error:
        fact = f"cannot write in {spool.folder} ({error.strerror}), so events are lost while the server is away"
        yield failure("spool", fact, "make that folder writable, or set CTXBOX_HOME")
        return
    waiting, cause = len(spool.pending()), "the server cannot take them"
    if login and deliver:
        try:
            delivery.deliver(login, spool)
        except CtxboxError as error:
            cause = str(error)
    limits = f"{LIMIT_EVENTS:,} events are kept for {LIMIT_AGE_SECONDS // 86_400} days"
    if left := len(spool.pending()):
        fix = f"mend the way to the server, any proxy included, and they are sent; up to {limits}"
        report = failure if deliver else warning  # or else the cause has been reported already
        yield report("spool", f"events waiting: {left:,}; {cause}", fix)
    else:
        yield ok("spool", f"events that were waiting, now delivered: {waiting:,}" if waiting else "no event is waiting")
    if rejection := spool.rejection():
        yield warning("spool", rejection, "use the same version of ctxbox as the server")
    if others := sum(os.path.dirname(path) != spool.folder for path in spooled_files()):
        fix = f"use that login again to send them, or let them expire; {limits}"
        yield warning("spool", f"events waiting for another server or user: {others:,}", fix)
