import json
import time

import pytest
from playwright.async_api import expect

from ctxbox.client.http.connection import workspace_headers
from ctxbox.server.dashboard.history import PAGE_EVENTS
from tests.support.developer import Developer
from tests.support.server import eventually

pytestmark = pytest.mark.anyio

MARKUP = "</pre></title>\"'><script>alert(1)</script><img src=/planted onerror=alert(2)>{{7*7}}&amp; 中文"


def numbers(texts):
    return [int(text.replace(",", "").replace("\N{MINUS SIGN}", "-")) for text in texts]


async def column(page, selector):
    return numbers(await page.locator(selector).all_inner_texts())


async def follow(page, name):
    async with page.expect_navigation():
        await page.get_by_role("link", name=name, exact=True).first.click()


async def test_a_new_user_is_told_how_to_begin_and_can_sign_out_all_without_script(visit, user):
    page = await visit(user, "/", java_script_enabled=False)
    assert await page.locator("#net").inner_text() == "0" == await page.locator("#gain").inner_text()
    assert await page.locator(".empty").count() == 3 and "ctxbox init" in await page.inner_text("main")
    assert await page.get_by_role("link", name="Team").count() == 0
    async with page.expect_navigation():
        await page.get_by_role("button", name="Sign out").click()
    assert await page.context.cookies() == []
    assert (await page.goto("/dashboard")).status == 401


async def test_figures_agree_with_the_stats_command_whether_a_loss_or_a_gain(visit, server, user, project):
    def stats(*arguments):
        return json.loads(user.ctxbox("stats", "--json", *arguments, cwd=project).stdout)["totals"]

    async def check(totals):
        net = [total["baseline_bytes"] - total["spent_bytes"] for total in totals]
        assert await column(page, "#sources td:last-child") == net
        assert await column(page, "#net") == [sum(net)]
        assert sum(numbers(await page.locator("#intervals td.number").all_text_contents())) == sum(net)
        return sum(net)

    def counted(source):
        query = "SELECT 1 FROM savings JOIN users u ON u.id = user_id WHERE name = %s AND source = %s"
        eventually(lambda: server.sql(query, [user.name, source]))

    async with user.http(project) as client:
        await client.list_tools()
        counted("tool list and instructions")
        page = await visit(user)
        assert await check(stats("--all")) < 0
        assert "added more than it kept out" in await page.inner_text("#tools .lead")
        bar, zero = await page.locator("rect.loss").first.bounding_box(), await page.locator(".zero").bounding_box()
        assert bar["y"] >= zero["y"] - 1 and bar["height"] > 20 and await page.locator("rect.gain").count() == 0

        await client.call_tool("ctx_execute", {"language": "shell", "code": "seq 100000; exit 0"})
        counted("ctx_execute")
    server.sql(
        "INSERT INTO savings SELECT gen_random_uuid(), id, 'other', now() - age, 'old', 50000, 1 FROM users,"
        " unnest('{29 days 23 hours, 30 days 1 minute}'::interval[]) AS age WHERE name = %s",
        [user.name],
    )
    await page.reload()
    assert await check(stats("--all")) > 0
    await expect(page.locator("#executions tbody tr")).to_contain_text(["succeeded"])
    await follow(page, "90d")
    everywhere = await check(stats("--all", "--days", 90))
    await follow(page, "project")
    assert await check(stats("--days", 90)) == everywhere - 2 * 49999


async def test_the_first_figure_is_the_gain_from_folding_as_the_stats_command_gives_it(visit, user, developer):
    start = time.time() - 100

    def report(first, last):
        sizes = [
            {"time": start + number, "sent_tokens": 50_000, "kept_out_tokens": 40_000, "is_fold": not number}
            for number in range(first, last)
        ]
        body = {"agent": "codex", "session": "s1", "sizes": sizes}
        user.request("POST", "/v1/folds/sizes", headers=workspace_headers(str(developer.project)), json=body)

    page = await visit(user)
    for first, last, net in ((0, 2, -380_000), (2, 20, 340_000)):
        report(first, last)
        await page.reload()
        assert numbers([await page.locator(".figure").first.inner_text()]) == [net]
        assert "an estimate" in await page.inner_text("#folding")
        assert developer.run("ctxbox", "stats").stdout.splitlines()[0].endswith(f": {net:,}")


@pytest.mark.parametrize("policy", ["enforced", "ignored"])
async def test_stored_markup_stays_text_and_the_snapshot_is_the_agents(visit, server, project, policy):
    """With the policy ignored, escaping alone has to hold."""
    user = server.user(f"<img src=/planted>{policy}", is_admin=True)
    developer = Developer(project / "<img src=planted>", user.url, user.token)
    prompt = f"Fix {MARKUP}\r\n\tthen  this {'long ' * 200}end"
    developer.hook("UserPromptSubmit", prompt=prompt, session=MARKUP)
    restored = "".join(developer.restore(session=MARKUP).partition("</session_knowledge>")[:2])  # rules may follow
    await user.output(developer.project, "shell", "true")
    assert "alert(1)" in restored

    page = await visit(user, "/dashboard/sessions", bypass_csp=policy == "ignored")
    await page.locator(".sessions a").click()
    assert await page.text_content("#snapshot") == restored
    await expect(page.locator(".event.prompt .text")).to_contain_text(MARKUP)
    session = page.url
    for address in (session, "/dashboard", "/dashboard/sessions", "/dashboard/executions", "/dashboard/team"):
        await page.goto(address)
        assert await page.locator("script, img").count() == 0
        assert await page.inner_text("header bdi") == user.name
    await page.goto(f"/dashboard?project={MARKUP}")
    assert await page.locator("script, img").count() == 0 and "<script>" in await page.inner_text("h1")

    assert await (await page.goto(f"{session}/snapshot")).body() == restored.encode()
    await page.goto(session)
    await follow(page, "Full text")
    assert await page.locator("script, img").count() == 0
    assert (await page.text_content("body")).split() == prompt.split()


async def test_a_timeline_of_100000_events_is_paged_without_gap_or_overlap(visit, server, user, developer):
    developer.hook("UserPromptSubmit", prompt="0")
    developer.restore()
    ((session,),) = server.sql("SELECT s.id FROM sessions s JOIN users u ON u.id = user_id AND name = %s", [user.name])
    server.sql("DELETE FROM events WHERE session_id = %s", [session])
    server.sql(
        "INSERT INTO events (session_id, created_at, category, text, key, state) SELECT %s, now(),"
        " CASE WHEN mod(n, 25000) = 0 THEN 'error' ELSE 'data' END, n, '', '' FROM generate_series(1, 100000) AS n",
        [session],
    )
    page = await visit(user, f"/dashboard/sessions/{session}")
    assert len(await page.content()) < 100_000
    last = 100_000
    for link, first in ((None, last), ("Older", last - PAGE_EVENTS), ("Oldest", 100), ("Newer", 200), ("Newest", last)):
        if link:
            await follow(page, link)
        assert await column(page, ".event .text") == list(range(first, first - PAGE_EVENTS, -1))
        assert bool(await page.get_by_text("Older", exact=True).count()) == (first != 100)
        assert bool(await page.get_by_text("Newer", exact=True).count()) == (first != last)
    await follow(page, "error 4")
    assert await column(page, ".event .text") == [100_000, 75_000, 50_000, 25_000]
    server.sql("DELETE FROM sessions WHERE id = %s", [session])


async def test_every_page_fits_a_phone_and_is_legible_in_light_and_dark(visit, server, project):
    user = server.user("w" * 64, is_admin=True)
    developer = Developer(project, user.url, user.token)
    developer.hook("UserPromptSubmit", prompt="Never edit " + "x" * 500)
    developer.restore()
    await user.execute(developer.project, "shell", "exit 3")
    page = await visit(user, viewport={"width": 360, "height": 700})
    session, backgrounds = await page.get_attribute(".sessions a", "href"), set()
    for address in ("/dashboard", "/dashboard/sessions", session, "/dashboard/executions", "/dashboard/team"):
        await page.goto(address)
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, address
        for scheme in ("light", "dark"):
            await page.emulate_media(color_scheme=scheme)
            backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert await page.evaluate(LEAST_CONTRAST) >= 4.5, (address, scheme)  # WCAG's level AA
    assert len(backgrounds) == 2


LEAST_CONTRAST = """() => {
    const luminance = color => color.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
    const behind = element => {
        const color = getComputedStyle(element).backgroundColor;
        return color === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : color;
    };
    return Math.min(...[...document.querySelectorAll("body *")].filter(element => element.innerText).map(element => {
        const ratio = luminance(getComputedStyle(element).color) / luminance(behind(element));
        return Math.max(ratio, 1 / ratio);
    }));
}"""
