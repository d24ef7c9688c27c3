import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.base import text
from ctxbox.network.page import normal_url, outline


def test_a_url_loses_its_fragment():
    assert normal_url(" https://a.test/x y?q=1#part\n") == "https://a.test/x%20y?q=1"


@pytest.mark.parametrize(
    "url",
    ["file:///a", "a.test", "-o x", "http://", "http://a.test:x", "http://a.test/\r\nA:b", "http://a/" + "x" * 2000],
)
def test_other_urls_are_refused(url):
    with pytest.raises(ValueError):
        normal_url(url)


def test_an_outline_gives_lines_and_skips_code():
    page = "# Title\n````\n```\n# comment\n````\n## [Use](http://a.test/)\n" + "text\n" * 100
    assert outline(page) == "1: # Title\n6: ## Use"


@given(st.lists(st.sampled_from(["# ", "### ", "\n", "\n## ", "```", "字" * 60, "[a](", ")"]), max_size=200))
def test_an_outline_is_always_short(parts):
    assert text.size(outline("".join(parts))) < 1000
