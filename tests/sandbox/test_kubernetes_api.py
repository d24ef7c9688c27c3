"""The API's client, against a server of our own that throttles it."""

import contextlib
import json

import pytest

from ctxbox.base.errors import UnavailableError
from ctxbox.sandbox.kubernetes.api import Api
from tests.support.http_stub import http_stub

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("refusals", [2, 100])
async def test_a_throttled_request_is_sent_again_a_few_times(refusals, tmp_path, monkeypatch):
    bodies = []

    def answer(request, body):
        bodies.append(body)
        if len(bodies) > refusals:
            return 201, "application/json", body
        status = json.dumps({"kind": "Status", "code": 429, "message": "too many requests"}).encode()
        head = "HTTP/1.0 429 -\r\nRetry-After: 0\r\nContent-Type: application/json\r\n\r\n"
        request.wfile.write(head.encode() + status)
        return None

    with http_stub(answer) as url:
        config = {
            "clusters": [{"name": "c", "cluster": {"server": url}}],
            "users": [{"name": "u", "user": {"token": "test"}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (tmp_path / "config").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        async with contextlib.aclosing(Api()) as api:
            fails = pytest.raises(UnavailableError, match="too many") if refusals > 5 else contextlib.nullcontext()
            with fails:
                await api.create({"metadata": {"name": "sandbox"}})
    assert len(bodies) == min(refusals + 1, 6) and len(set(bodies)) == 1
