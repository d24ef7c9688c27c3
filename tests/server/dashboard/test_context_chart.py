import pytest

from ctxbox.client.http.connection import workspace_headers

pytestmark = pytest.mark.anyio


async def test_a_sessions_context_is_drawn_with_and_without_folding(visit, developer, user, server):
    developer.hook("UserPromptSubmit", prompt="Port the cart to useReducer", session="folded")
    developer.events("folded")
    ((session,),) = server.sql("SELECT id FROM sessions WHERE checkout = %s", [str(developer.project)])
    page = await visit(user, f"/dashboard/sessions/{session}")
    assert await page.locator("#context").count() == 0

    sizes = []
    for number in range(200):
        kept_out = max(number // 30 - 1, 0) * 45_000
        size = {"time": 1.7e9 + 40 * number, "sent_tokens": 20_000 + 1500 * number - kept_out}
        sizes.append(size | {"kept_out_tokens": kept_out, "is_fold": number % 30 == 0 and kept_out > 0})
    report = {"agent": "claude-code", "session": "folded", "sizes": sizes}
    for _ in range(2):  # a report that is sent again counts once
        user.request("POST", "/v1/folds/sizes", headers=workspace_headers(str(developer.project)), json=report)
    await page.goto(f"/dashboard/sessions/{session}")
    text = await page.inner_text("#context")
    assert "5 folds" in text and "93,500 in the latest request" in text and "about 318,500" in text
    folded = await page.locator("polyline.folded").bounding_box()
    unfolded = await page.locator("polyline.unfolded").bounding_box()
    assert unfolded["height"] > 2 * folded["height"] and await page.locator("#context circle").count() == 5
