"""`ctx_fetch_and_index`. The server never connects or parses: a sandbox does (images/fetch), through the proxy."""

import asyncio
import hashlib
import json
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from ctxbox.app.admission import Admission
from ctxbox.app.call import Call
from ctxbox.app.offload import Offload, label
from ctxbox.app.runs.endings import Run, ending_of
from ctxbox.app.runs.execute import Executor
from ctxbox.app.tools.reply import Reply
from ctxbox.app.tools.script_request import Script
from ctxbox.base import text
from ctxbox.base.documents import Document, Stored
from ctxbox.config.server import Settings
from ctxbox.network import squid
from ctxbox.network.page import normal_url, outline
from ctxbox.network.policy import Policy
from ctxbox.outputs.output_store import OutputStore
from ctxbox.outputs.rendering import age
from ctxbox.sandbox import report
from ctxbox.sandbox.recipes import FETCH
from ctxbox.sandbox.runner import Outcome

_SECONDS = 30
_GROWTH = 4  # whole links, spread JSON and UTF-8 can make the text larger than the body


class FetchRequest(BaseModel):
    url: Annotated[str, AfterValidator(normal_url)]
    source: str | None = Field(None, description="A label")
    force: bool | None = Field(None, description="Skip the cache")


class Fetching:
    def __init__(
        self,
        executor: Executor,
        offload: Offload,
        output_store: OutputStore,
        admission: Admission,
        settings: Settings,
    ) -> None:
        self._executor = executor
        self._offload = offload
        self._output_store = output_store
        self._admission = admission
        self._max_mib = settings.fetch_max_mib
        self._cache_seconds = settings.fetch_cache_hours * 3600

    async def fetch(self, call: Call, given: FetchRequest) -> Reply:
        self._executor.permit(Policy.FETCH)
        owner = await call.storing_owner()
        source = _source(given)
        cached = None if given.force else await self._output_store.find(owner, source)
        if cached and cached.age_seconds < self._cache_seconds:
            when = f"Cached {age(cached.age_seconds)} (`force` fetches anew):"
            async with self._admission.holding_output(owner.user_id, cached.size_bytes):
                return Reply(await _summary(when, cached, await self._output_store.text(owner, cached.handle)))

        request = json.dumps({"url": given.url, "max_mib": self._max_mib})
        script = Script(language=FETCH, code=request, timeout=_SECONDS * 1000)
        async with self._executor.execute(
            call, script, tool="ctx_fetch_and_index", policy=Policy.FETCH, output_mib=self._max_mib * _GROWTH
        ) as run:
            if run.result.outcome is not Outcome.SUCCEEDED:
                return Reply(f"Could not fetch {label(given.url)}. {_cause(run)}", is_error=True)
            page = await self._offload.redact(text.clean(run.result.stdout.decode(errors="replace")))
            (stored,) = await self._output_store.index(owner, [Document(source, page)])
            remark = report.stderr_excerpt(run.result.stderr)  # on how the page was decoded
            summary = f"{await _summary('Indexed', stored, page)}\n{remark}".rstrip()
            run.returned_bytes = text.size(summary)
            return Reply(summary)


def _source(given: FetchRequest) -> str:
    """Also the cache's key, so URLs that redacting or shortening makes alike must still differ."""
    shown = label(given.url)
    if shown != given.url:
        shown += f" ({hashlib.sha256(given.url.encode()).hexdigest()[:8]})"
    return f"{label(given.source)}: {shown}" if given.source else shown


def _cause(run: Run) -> str:
    match run.result.outcome:
        case Outcome.EXITED:
            return squid.explain(run.result.proxy_notes) or report.stderr_excerpt(run.result.stderr)
        case Outcome.TIMED_OUT:
            return f"It took over {_SECONDS} seconds."
        case Outcome.OUTPUT_CAP | Outcome.OUT_OF_MEMORY:
            return "It is too large to convert."
    return ending_of(run)


async def _summary(opening: str, stored: Stored, page: str) -> str:
    return (
        f"{opening} {stored.source} ({stored.handle}), {stored.size_bytes:,} bytes, {stored.line_count:,} lines. "
        f"Ask with ctx_search, or read lines with ctx_read.\n{await asyncio.to_thread(outline, page)}"
    )
