import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ctxbox.base.markdown import Heading, block_end, fenced, headings

LINES = ["```", "````", "```py", "~~~", "~~~~ a`b", "``` a`b", "  ```", "```  ", "``", "text", "", "# Title", "#no"]


@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_fences_and_headings_agree_with_a_commonmark_parser(lines):
    tokens = MarkdownIt().parse("".join(f"{line}\n" for line in lines))
    code = {index for token in tokens if token.type == "fence" for index in range(*token.map)}
    assert list(fenced(lines)) == [index in code for index in range(len(lines))]
    assert [found.line for found in headings(lines)] == [t.map[1] for t in tokens if t.type == "heading_open"]


@pytest.mark.parametrize(("opening", "inner"), [("1. ", "   "), ("> ", "> "), (" " * 10, " " * 10), ("\t", "\t")])
def test_a_fence_is_found_in_a_list_or_a_quotation(opening, inner):
    lines = [f"{opening}```sh\r", f"{inner}ls\r", f"{inner}```\r", "## After\r"]
    assert list(fenced(lines)) == [True, True, True, False]
    assert list(headings(lines)) == [Heading(4, 2, "After")]


def test_a_limit_that_cuts_a_line_does_not_make_it_a_closing_fence():
    assert block_end("a\n```py\n```\n", "```", 0, 5) == 0
    assert block_end("a\n```py\n```\n", "```", 0, 12) == 12
