import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.config.server import Settings
from ctxbox.server.rate_limit import RateLimit
from tests.support.developer import Developer
from tests.support.server import eventually, text_of


@given(st.lists(st.floats(0, 3), max_size=60))
def test_no_more_than_the_burst_and_the_rate_pass_and_the_wait_that_is_named_is_enough(pauses):
    now = 0.0
    limit = RateLimit(per_second=0.5, burst=3, clock=lambda: now)
    for passed, pause in enumerate(pauses):
        now += pause
        if wait := limit.take("user"):
            assert passed >= 3
            now += wait + 1e-6
            assert limit.take("user") == 0
        assert passed + 1 <= 3 + now * 0.5 + 1e-6


def test_the_defaults_admit_500_calls_at_one_instant_each_with_a_handshake_and_a_sync():
    defaults = Settings()
    limit = RateLimit(per_second=defaults.requests_per_second, burst=defaults.request_burst, clock=lambda: 0)
    assert not any(limit.take("user") for _ in range(500 * 8))


@pytest.mark.anyio
async def test_a_user_over_the_rate_is_told_so_and_loses_no_event_and_nobody_else_is_held_up(start_server, tmp_path):
    server = start_server(request_burst=4, requests_per_second=0.001)
    user = server.user()
    async with user.bridge(tmp_path, "legacy") as client:
        # The bridge has asked for the server's version, and has passed on `initialize`.
        assert [user.request("GET", "/v1/whoami").status_code for _ in range(3)] == [200, 200, 429]
        assert "request rate" in text_of(await client.call_tool("ctx_stats"))
    assert 0 < int(server.user(user.name).request("GET", "/v1/whoami").headers["Retry-After"]) <= 1000
    assert server.user().request("GET", "/v1/whoami").status_code == 200

    developer = Developer(tmp_path, user.url, user.token)
    assert [user.request("POST", "/v1/hooks").status_code for _ in range(5)] == [200, 200, 200, 200, 429]
    said = [developer.hook("UserPromptSubmit", prompt=f"Build the {name}").stdout for name in ("numbat", "quokka")]
    assert "request rate" in "".join(said) and "block" not in "".join(said)
    assert len(developer.spooled()) == 2 and not server.sql("SELECT * FROM events")
    server.stop()
    server.start()  # with full buckets
    assert "quokka" in developer.restore()
    assert server.sql("SELECT text FROM events WHERE category = 'prompt' ORDER BY id") == [
        ("Build the numbat",),
        ("Build the quokka",),
    ]
    eventually(lambda: not developer.spooled())
