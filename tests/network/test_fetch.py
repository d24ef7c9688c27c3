"""`ctx_fetch_and_index`, through the real proxy."""

import ipaddress
import re

import pytest

from tests.support.server import text_of

pytestmark = pytest.mark.anyio


async def fetch(user, url, workspace=None, **arguments):
    result = await user.call("ctx_fetch_and_index", workspace, url=url, **arguments)
    assert not result.is_error, text_of(result)
    return text_of(result)


async def failure(user, url):
    result = await user.call("ctx_fetch_and_index", url=url)
    assert result.is_error, text_of(result)
    return text_of(result)


def handle_in(reply):
    return re.search(r"out_[0-9a-f]{16}", reply)[0]


async def test_a_public_page_becomes_searchable_markdown_with_its_code_whole(online, project):
    reply = await fetch(online, "http://other.test/redirect?https://other.test/docs/guide", project, source="widgets")
    assert "Widget guide" in reply
    code = "print(FILE_CONTENT)"
    page = text_of(await online.call("ctx_execute_file", project, path=handle_in(reply), language="py", code=code))
    assert (
        '````python\ndef spin(a_b, *rest):\n\n    # not a heading\n    return "```" if a_b < 2 else None\n````' in page
    )
    assert "`max_retry_count`, then see [the rest](https://other.test/more)" in page
    assert not re.search("Sidebar|trackVisitor|color", page)
    found = await online.call("ctx_search", project, queries=["sprockets"], source="widgets")
    assert "| sprockets | 12 |" in text_of(found)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("gbk", "# 安装指南\n\n先配置数据库。"),
        ("latin", "café <b>"),
        ("unnamed", "read as cp1251, which is a guess"),
        ("json", '{\n "price": 1.10,\n "tags": [],\n "city": [\n  "北京, [x]"\n ]\n}'),
        ("deep", "the bottom"),
        ("outline", "more headings"),
    ],
)
async def test_other_kinds_of_page_are_read(online, path, expected):
    reply = await fetch(online, f"http://other.test/{path}")
    assert expected in reply and len(reply) < 1300


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("gone", "HTTP 404"),
        ("image", "not text"),
        ("app", "JavaScript"),
        ("bomb", "CTXBOX_FETCH_MAX_MIB"),
        ("redirect", "redirects"),
    ],
)
async def test_a_failure_names_its_cause(online, path, cause):
    assert cause in await failure(online, f"http://other.test/{path}")


async def test_a_page_is_cached_for_its_user_until_forced(online, online_server):
    def body(reply):
        return re.search(r"\b[0-9a-f]{32}\b", reply)[0]

    first = await fetch(online, "http://other.test/fresh")
    again = await fetch(online, "http://other.test/fresh#part")
    assert (body(again), handle_in(again)) == (body(first), handle_in(first)) and "force" in again
    assert body(await fetch(online_server.user(), "http://other.test/fresh")) != body(first)
    assert body(await fetch(online, "http://other.test/fresh", force=True)) != body(first)


async def test_a_private_host_is_reached_only_if_listed_whatever_leads_to_it(online, internet):
    assert "hello" in await fetch(online, "https://intranet.test/")
    assert "hello" in await fetch(online, f"http://[::ffff:{internet.public}]/")
    for url in (
        "https://secret.test/",
        f"http://{internet.private}/",
        f"http://[::ffff:{internet.private}]/",
        f"http://{int(ipaddress.ip_address(internet.private))}/",
        "http://other.test/redirect?http://secret.test/",
        "http://other.test:8080/",
    ):
        assert "CTXBOX_NETWORK_ALLOW" in await failure(online, url), url
