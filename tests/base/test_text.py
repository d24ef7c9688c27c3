import re

from hypothesis import given
from hypothesis import strategies as st

from ctxbox.base import text

any_text = st.text(st.characters() | st.sampled_from("\n\0😀€\ud83d\ude00"))
limits = st.integers(-2, 300)


@given(any_text)
def test_cleaned_text_is_utf8_without_nul_and_stays_clean(raw):
    cleaned = text.clean(raw)
    assert b"\0" not in cleaned.encode()
    assert text.clean(cleaned) == cleaned


@given(any_text.map(text.clean), limits)
def test_head_and_tail_are_the_longest_pieces_that_fit(whole, limit):
    start, end = text.head(whole, limit), text.tail(whole, limit)
    assert whole.startswith(start) and whole.endswith(end)
    assert max(text.size(start), text.size(end)) <= max(limit, 0)
    assert start == whole or text.size(whole[: len(start) + 1]) > limit
    assert end == whole or text.size(whole[-len(end) - 1 :]) > limit


@given(any_text.map(text.clean), st.integers(1, 30), st.integers(0, 300))
def test_cutting_fits_the_limit_and_leaves_small_text_alone(piece, times, limit):
    whole = piece * times
    for cut in (text.shorten, text.head_and_tail):
        result = cut(whole, limit)
        assert text.size(result) <= limit
        assert (result == whole) == (text.size(whole) <= limit)


def test_the_marker_names_exactly_the_lines_left_out():
    result = text.head_and_tail("".join(f"{n}\n" for n in range(1, 3001)), 500)
    before, first, last, after = re.search(r"(\d+)\n\[… .* lines (\d+)-(\d+) …\]\n(\d+)\n", result).groups()
    assert (int(first), int(last)) == (int(before) + 1, int(after) - 1)
