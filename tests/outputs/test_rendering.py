from hypothesis import given
from hypothesis import strategies as st

from ctxbox.base.documents import Hit, Passage, Result
from ctxbox.base.text import size
from ctxbox.outputs.rendering import render


def hit(text, match="", *, handle="out_1", source="build"):
    return Hit(handle, source, 7300, Passage(text, "", 10, 1), 1, text.index(match))


def test_a_hit_names_its_source_handle_lines_and_age():
    assert render([Result("two", (hit("one\ntwo\n"),))]) == "## two\n--- build (out_1, lines 10-11, 2 h ago)\none\ntwo"


def test_a_cut_hit_shows_the_matching_lines_and_their_numbers():
    text = "".join(f"row {number}\n" for number in range(10, 400))
    _, title, *rows = render([Result("q", (hit(text, "row 300"),))], 400).split("\n")
    assert "row 300" in rows and f"lines {rows[0][4:]}-{rows[-1][4:]}," in title


def test_a_hit_inside_a_long_line_names_its_column():
    text = "a" * 3000 + "needle" + "b" * 3000
    _, title, body = render([Result("q", (hit(text, "needle"),))], 400).split("\n")
    assert f"from column {3001 - body.index('needle') + 1}," in title


def test_a_code_block_comes_whole_even_if_it_takes_more_than_its_share():
    block = "```py\n" + "step()\n" * 300 + "needle()\n" + "step()\n" * 300 + "```"
    others = [hit(f"{number} prose\n" * 200) for number in range(2)]
    assert block in render([Result("q", (hit(f"intro\n{block}\nafter\n", "needle"), *others))], 6000)


def test_every_query_keeps_its_best_match_when_many_share_the_budget():
    texts = [
        ["filler\n" * 100 + f"needle{query}-{rank}\n" + "filler\n" * 100 for rank in range(3)] for query in range(20)
    ]
    rendered = render([Result("q", tuple(hit(text, "needle") for text in three)) for three in texts])
    assert all(f"needle{query}-0" in rendered for query in range(20)) and "more not shown" in rendered


def test_a_passage_that_answers_two_queries_is_shown_once():
    assert render([Result(query, (hit("the answer\n"),)) for query in "ab"]).count("the answer") == 1


TEXTS = st.lists(st.sampled_from(["\n", "```\n", "汉" * 300, "word " * 50]), min_size=1, max_size=12).map("".join)


@given(st.lists(st.lists(TEXTS, max_size=4), max_size=6), st.integers(0, 20_000))
def test_the_result_never_exceeds_the_budget(texts, limit_bytes):
    results = [Result("问" * 99, tuple(hit(text, text[-1], source="源" * 99) for text in some), "n") for some in texts]
    assert size(render(results, limit_bytes)) <= min(limit_bytes, 8192)
