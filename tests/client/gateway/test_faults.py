"""A fault at a fold never stops the work. The model is a mock, and the archive is in memory."""

import json
from types import SimpleNamespace

import httpx2
import pytest

from ctxbox.agents.codex.gateway import THREAD_HEADERS
from ctxbox.agents.wrapping import Route
from ctxbox.client.gateway.rewriting import Rewriter
from ctxbox.client.gateway.saved_folds import SavedFolds
from ctxbox.client.gateway.serving import serve
from ctxbox.client.gateway.tally import Tally
from ctxbox.folding.ledger import MemoryArchive
from tests.support.http_stub import http_stub
from tests.support.wrapping import long_history, work


@pytest.fixture
def gateway(tmp_path):
    archive = MemoryArchive()
    rewriter = Rewriter(SavedFolds(tmp_path), lambda thread: archive)
    statuses, were_folded = [], []

    def answer(request, body):
        were_folded.append(b"out_" in body)
        return statuses.pop(0), "application/json", b"{}"

    with http_stub(answer) as model:
        route = Route(launch=None, thread_headers=THREAD_HEADERS, upstream=lambda headers: model, notice="")
        with serve(route, rewriter, Tally()) as url, httpx2.Client(trust_env=False, timeout=60) as web:

            def send(history, *answers):
                statuses[:] = answers
                headers = {history.session_header: "s1"}
                return web.post(url + history.path, content=json.dumps(history.request), headers=headers).status_code

            yield SimpleNamespace(send=send, archive=archive, rewriter=rewriter, were_folded=were_folded)


def test_a_refused_fold_is_withdrawn_though_the_provider_was_overloaded_at_first(gateway):
    history = long_history()
    assert gateway.send(history, 529) == 529
    assert gateway.send(history, 400, 200) == 200
    assert gateway.were_folded == [True, True, False]


def test_a_fold_that_was_accepted_is_not_blamed_for_a_later_error(gateway):
    history = long_history()
    assert gateway.send(history, 200) == 200
    assert gateway.send(work(history, 1), 400, 200) == 400
    assert gateway.were_folded == [True, True]


def test_earlier_folds_apply_whatever_stops_a_new_one(gateway):
    history = long_history()
    gateway.send(history, 200)
    gateway.archive.screen = lambda exchange: {}["some private text"]
    gateway.send(work(history), 200)
    assert gateway.were_folded == [True, True] and gateway.rewriter.trouble == "a fold failed (KeyError)"
