"""A real run in each language, and the limits as a script finds them."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ctxbox.base.errors import BusyError, CtxboxError, NotFoundError, UnavailableError
from ctxbox.client.doctor.results import CheckResult, failure, ok, warning
from ctxbox.client.doctor.service import SERVER_LOG
from ctxbox.client.http.connection import Server

# Each prints 42.
SCRIPTS = {
    "javascript": "console.log(6 * 7)",
    "typescript": "const n: number = 6 * 7; console.log(n)",
    "python": "print(6 * 7)",
    "shell": "echo $((6 * 7))",
    "ruby": "puts 6 * 7",
    "go": 'package main\nimport "fmt"\nfunc main() { fmt.Println(6 * 7) }',
    "rust": 'fn main() { println!("{}", 6 * 7); }',
    "php": "echo 6 * 7;",
    "perl": "print 6 * 7;",
    "r": "cat(6 * 7)",
    "elixir": "IO.puts(6 * 7)",
}

# Cgroup v2's file, or else v1's.
_READ_LIMITS = r"""
show() { echo "$1" $(cd /sys/fs/cgroup && { cat $2 || cat $3; }); }
show memory memory.max memory/memory.limit_in_bytes
show processes pids.max pids/pids.max
echo user-processes $(ulimit -Hu)
show cpu cpu.max 'cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us'
echo scratch $(df -B1 --output=size /tmp | tail -1)
echo user $(id -u)
echo root $(awk '$2 == "/" { flags = $4 } END { print substr(flags, 1, 2) }' /proc/mounts)
echo routes $(tail -n +2 /proc/net/route | wc -l)
"""
_MIB = 2**20
_PARALLEL_RUNS = 3
_TIMEOUT_MS = 60_000


def check_languages(server: Server, languages: Sequence[str]) -> Iterator[CheckResult]:
    with ThreadPoolExecutor(_PARALLEL_RUNS) as threads:
        yield from threads.map(partial(check_language, server), languages)


def check_limits(server: Server, limits: Mapping[str, float]) -> CheckResult:
    try:
        return judge_limits(_run(server, "shell", _READ_LIMITS), limits)
    except CtxboxError as error:
        return failure("limits", str(error), _fix(error, "shell"))


def judge_limits(printed: str, limits: Mapping[str, float]) -> CheckResult:
    """A limit may be tighter than its setting: an engine gives no more CPUs than it has."""
    found = {name: words for name, *words in filter(None, map(str.split, printed.splitlines()))}
    period = _amount(found.get("cpu", [])[1:], 1) or 1
    amounts = {
        "MiB of memory": (_amount(found.get("memory"), _MIB), limits["memory_mib"]),
        "CPUs": (_amount(found.get("cpu"), period), limits["cpus"]),
        "processes": (_fewest_processes(found), limits["max_processes"]),
        "MiB in /tmp": (_amount(found.get("scratch"), _MIB), limits["scratch_mib"]),
    }
    faults = [f"over {limit:g} {unit}" for unit, (amount, limit) in amounts.items() if (amount or 0) > limit * 1.001]
    faults += ["root's rights"] * (found.get("user") == ["0"])
    faults += ["a writable image"] * (found.get("root") == ["rw"])
    faults += ["a network"] * (found.get("routes", ["0"]) != ["0"])
    if faults:
        fix = "Docker is not applying the server's settings: see the warnings of `docker info` on the server's host"
        return failure("limits", f"a script has {', '.join(faults)}", fix)
    if unknown := [unit for unit, (amount, _) in amounts.items() if amount is None]:
        fix = "some runtimes hide their cgroups; compare `docker stats` on the server's host with the settings"
        return warning("limits", f"a script cannot see how many {' or '.join(unknown)} it may use", fix)
    listed = ", ".join(f"{amount:g} {unit}" for unit, (amount, _) in amounts.items())
    return ok("limits", f"{listed}; not root, read-only, no network")


def _fewest_processes(found: Mapping[str, Sequence[str]]) -> float | None:
    """Docker limits the container's processes, and a pod those of its own user."""
    of_cgroup = _amount(found.get("processes"), 1)
    return of_cgroup and min(of_cgroup, _amount(found.get("user-processes"), 1) or of_cgroup)


def _amount(words: Sequence[str] | None, unit: float) -> float | None:
    """The kernel writes `max` or -1 for no limit."""
    if not words:
        return None
    return int(words[0]) / unit if words[0].isdigit() else float("inf")


def check_language(server: Server, language: str) -> CheckResult:
    try:
        if (printed := _run(server, language, SCRIPTS[language]).strip()) != "42":
            raise CtxboxError(f"printed {printed[:80]!r} instead of 42")
    except NotFoundError:
        return ok(language, "left out by the server's administrator")
    except CtxboxError as error:
        return failure(language, str(error), _fix(error, language))
    return ok(language, "ran a script")


def _run(server: Server, language: str, code: str) -> str:
    """With no workspace, so that a fault in one is not blamed on every language."""
    script = {"language": language, "code": code, "timeout": _TIMEOUT_MS}
    result = server.call("POST", "/v1/exec", script, seconds=_TIMEOUT_MS / 1000 + 30)
    if result["outcome"] != "succeeded":
        kind = {"busy": BusyError, "fault": UnavailableError}.get(result["outcome"], CtxboxError)
        raise kind(f"{result['cause']} {result['stderr']}".strip())
    return base64.b64decode(result["stdout_base64"]).decode(errors="replace")


def _fix(error: CtxboxError, language: str) -> str:
    if isinstance(error, BusyError):
        return "try again when fewer scripts are running, or raise CTXBOX_MAX_RUNS"
    if isinstance(error, UnavailableError):
        return f"mend that on the server's host, and any image named in CTXBOX_IMAGES; see {SERVER_LOG}"
    return f"on the server, check the limits and CTXBOX_IMAGES, then run `ctxbox images build {language} --force`"
