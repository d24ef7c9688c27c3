import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.outputs.terms import respellings, terms, words


@pytest.mark.parametrize("spelling", ["parseHTTPHeader", "ParseHttpHeader", "PARSE_HTTP_HEADER", "parse-http-header"])
def test_case_styles_give_the_same_terms(spelling):
    assert terms(spelling) == terms("parse_http_header") == ["pars", "http", "header", "parsehttphead"]


def test_chinese_is_cut_into_pairs_and_apart_from_latin_text():
    assert terms("用Redis做缓存层") == ["用", "redi", "做缓", "缓存", "存层"]


def test_accents_and_full_width_letters_are_folded():
    assert terms("Café ＡＰＩ") == terms("cafe api")


@pytest.mark.parametrize(
    ("one", "other"),
    [("ｶﾀｶﾅ", "カタカナ"), ("ﾃﾞｰﾀﾍﾞｰｽ", "データベース"), ("Новый сервер", "нового сервера"), ("λόγος", "λόγου")],
)
def test_widths_of_kana_and_cases_of_a_noun_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != terms("другое")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(("ışık", "IŞIK"), ("İstanbul", "istanbul"), ("Połączenie", "polaczenie"), ("Đà Nẵng", "da nang")),
        *(("SMØRREBRØD", "smorrebrod"), ("cœur", "coeur"), ("Straße", "STRASSE"), ("re\u0301sume\u0301", "résumé")),
    ],
)
def test_case_and_every_kind_of_accent_are_folded(one, other):
    assert terms(one) == terms(other) != terms(f"x{other}")


def test_a_language_with_a_sign_is_a_term_beside_its_letter():
    assert terms("C#, C++17 or C") == ["c", "c#", "c", "c++", "17", "c"]
    assert "c#" in terms("用C#写") and terms("page#top") == ["page", "top"]


@given(st.text())
def test_any_text_gives_terms_that_are_not_empty(text):
    assert all(terms(text))


def test_a_flag_is_a_term_beside_its_word():
    assert terms("push --force") == ["push", "forc", "--force"]


@pytest.mark.parametrize("typo", ["conection", "connnection", "connetcion", "conmection"])
def test_each_kind_of_slip_is_mended(typo):
    assert "connect" in respellings(typo) and "collect" not in respellings(typo)


@given(st.text("aB1_- .#+\n"))
def test_the_quick_path_for_ascii_agrees_with_the_general_one(text):
    assert words(text + " é") == [*words(text), "é"]
