"""A sandbox as an image and a view, and what a job needs to know of that view."""

from dataclasses import dataclass, replace

from ctxbox.config.packages import Packages
from ctxbox.sandbox.backend import Setup
from ctxbox.sandbox.mounts.paths import place_in, size_at
from ctxbox.sandbox.mounts.view import View
from ctxbox.sandbox.runner import InputPath, Job, Visibility
from ctxbox.workspace.mirror.placeholders import watch_list
from ctxbox.workspace.ref import Mirror


@dataclass(frozen=True)
class Mounted:
    language: str
    image: str
    view: View


def packages_for(job: Job, view: View) -> Packages:
    is_ours = isinstance(job.input, InputPath) and not job.input.load  # the reader of ctx_index needs no packages
    return Packages() if is_ours else view.packages


def without_packages(reason: str) -> str:
    return f"This ran without the project's [packages]: {reason}."


def setup_of(job: Job, image: str, view: View, warning: str) -> Setup[Mounted]:
    input = job.input
    input_bytes = 0
    if isinstance(input, InputPath):
        input = replace(input, path=place_in(view, input.path))
        input_bytes = size_at(view, input.path)
    placeholders = job.workspace.placeholders if isinstance(job.workspace, Mirror) else None
    return Setup(
        blueprint=Mounted(job.language, image, view),
        visibility=Visibility(
            hidden=view.hidden,
            git_gaps=view.git_gaps,
            checkout=view.top if view.subfolder else None,
            local=view.local or "",
            links_out=view.links_out,
            faults=view.faults,
        ),
        watched=watch_list(placeholders, view.top) if placeholders else {},
        files=view.job_files,
        input=input,
        input_bytes=input_bytes,
        notice=view.notice,
        warning=warning,
    )
