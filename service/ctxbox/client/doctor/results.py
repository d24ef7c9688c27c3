"""What a check reports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    WARNING = "warn"
    FAILED = "FAIL"
    SKIPPED = "skip"


@dataclass(frozen=True)
class CheckResult:
    status: Status
    link: str
    fact: str
    fix: str = ""


Check = Callable[[], Iterator[CheckResult]]


def ok(link: str, fact: str) -> CheckResult:
    return CheckResult(Status.OK, link, fact)


def warning(link: str, fact: str, fix: str) -> CheckResult:
    return CheckResult(Status.WARNING, link, fact, fix)


def failure(link: str, fact: str, fix: str) -> CheckResult:
    return CheckResult(Status.FAILED, link, fact, fix)


def skipped(link: str, reason: str) -> CheckResult:
    return CheckResult(Status.SKIPPED, link, reason)
