import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from ctxbox.base.decoding import decode
from ctxbox.base.errors import InvalidInputError
from ctxbox.config.project import parse_project_config

PLAIN = "2024-01-01 INFO request served in 12 ms\n"

LEGACY = [
    ("ERROR Größe ungleich\nERROR configuração errada\n", "latin-1", "cp1252"),
    ("name,city\nRenée,Zürich\nJosé,Málaga\n", "cp1252", "cp1252"),
    ("名前,都市\n山田太郎,東京\n", "shift_jis", "cp932"),
    ("設定ファイルが見つかりません\n", "euc_jp", "euc_jis_2004"),
    ("설정 파일을 찾을 수 없습니다\n", "euc_kr", "cp949"),
    ("無法開啟設定檔，請檢查權限\n", "big5", "big5hkscs"),
    ("姓名,城市\r\n张三,北京\r\n", "gbk", "gb18030"),
    (PLAIN * 9000 + "ERROR 数据库连接失败\n" + PLAIN * 50, "gbk", "gb18030"),
    ("\x1b[31m数据库连接失败\x1b[0m\n" * 3, "gbk", "gb18030"),
    ("name,城市\n", "utf-16", "utf-16"),
    ("name,城市\n", "utf-16-le", "utf-16-le"),
    ("name,城市\n", "utf-16-be", "utf-16-be"),
    ("name,城市\n", "utf-32", "utf-32"),
]


@pytest.mark.parametrize(("text", "saved_as", "named"), LEGACY, ids=[saved_as for _, saved_as, _ in LEGACY])
def test_another_encoding_is_read_and_named(text, saved_as, named):
    decoded = decode(text.encode(saved_as))
    assert (decoded.text, decoded.remark, decoded.is_binary) == (text, f"read as {named}", False)


@pytest.mark.parametrize("mark", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    "text",
    ["", "é", "a +AGE- ~{ab~}", "\x1b(B\x1b[m ok\n", "# coding: latin-1\n", "INFO start\nWARN odd \0 byte\n", "%PDF-1"],
)
def test_utf8_is_read_without_a_remark_whatever_it_resembles(text, mark):
    decoded = decode(text.encode(mark))
    assert (decoded.text, decoded.remark) == (text, "")


@pytest.mark.parametrize(
    "content",
    [
        "数据库连接失败，请重试\n".encode() + b"odd \xff byte\n",
        "déjà vu ✓\n".encode() * 100 + b"odd \xff byte\n",
        "数据库连接失败".encode()[:-1],
    ],
)
def test_a_stray_byte_or_a_cut_character_costs_only_itself(content):
    decoded = decode(content)
    assert decoded.text == content.decode(errors="replace")
    assert decoded.remark == "read as utf-8, with invalid bytes replaced by U+FFFD"


def test_a_given_encoding_outranks_detection():
    content = "Привет, мир".encode("cp1251")
    assert decode(content, "Windows-1251").text == "Привет, мир" != decode(content).text


def test_without_a_guess_only_a_mark_changes_the_encoding():
    assert decode("数据".encode("utf-16"), guess=False).text == "数据"
    assert decode(b"a\0b\0c\0d\0e\0f\0", guess=False).text == "a\0b\0c\0d\0e\0f\0"
    assert decode(b"caf\xe9 au lait", guess=False).text == "caf\ufffd au lait"


def test_a_stray_byte_in_a_config_is_refused_only_where_it_would_spoil_a_pattern():
    assert parse_project_config(b'# caf\xe9\nhide = ["a"]').hide == ("a",)
    with pytest.raises(InvalidInputError, match="save the file as UTF-8"):
        parse_project_config(b'hide = ["caf\xe9"]')


@seed(1)
@given(st.binary(), st.booleans())
def test_any_bytes_become_text_and_a_loss_is_always_remarked(content, guess):
    decoded = decode(content, guess=guess)
    assert decoded.remark or decoded.text.encode() == content.removeprefix(b"\xef\xbb\xbf")


@seed(1)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()).text == text


@seed(1)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.sampled_from(["utf-16-le", "utf-16-be"]))
def test_utf16_with_its_mark_is_read_however_it_starts(rest, order):
    for text in (rest, "无法读取远程仓库的配置文件\n%s failed: see the log\n参与者退出" + rest):
        content = f"\ufeff{text}".encode(order)
        assert decode(content).text == decode(content, guess=False).text == text.removeprefix("\ufeff")
