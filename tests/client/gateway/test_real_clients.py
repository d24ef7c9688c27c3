"""That the real Codex obeys `wrap` with its built-in provider. Every address is the mock's."""

import pytest

from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.real_agents import Codex, Say


class BuiltInProvider(Codex):
    """It tries a WebSocket first. Its flags follow the subcommand."""

    def _launch(self, url, prompt, resume):
        self.flags = ("-c", "model_provider=openai", "-c", f"openai_base_url={url}/v1")
        super()._launch(url, prompt, resume)

    def _start(self, *command, **env):
        return super()._start(*command, CODEX_API_KEY="dummy", **env)


@pytest.fixture
def developer(tmp_path):
    with http_stub(lambda *_: (503, "text/plain", b"")) as away:
        yield Developer(tmp_path, away)


def test_requests_go_through_the_gateway(developer):
    agent = BuiltInProvider(developer, wrapped=True)
    assert "total 42" in agent.run("Add up", agent.shell("echo total $((40 + 2))"), Say("Done."))[-1]
    assert "0 folds in 2 requests" in agent.stderr and "run `ctxbox init`" in agent.stderr
