from pathlib import Path

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from ctxbox.base.decoding import decode
from ctxbox.base.errors import InvalidInputError
from ctxbox.config.project import parse_project_config

LOGS = Path(__file__).with_name("encodings")
PLAIN = "2024-01-01 INFO request served in 12 ms\n"

LEGACY = [
    ("ERROR Größe ungleich\nERROR configuração errada\n", "latin-1"),
    ("名前,都市\n山田太郎,東京\n", "shift_jis"),
    ("設定ファイルが見つかりません\n", "euc_jp"),
    ("설정 파일을 찾을 수 없습니다\n", "euc_kr"),
    ("無法開啟設定檔，請檢查權限\n", "big5"),
    ("姓名,城市\r\n张三,北京\r\n", "gbk"),
    ("Не удается найти указанный файл.\r\n", "cp866"),
    *(("name,城市\n", wide) for wide in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")),
]


@pytest.mark.parametrize(("text", "saved_as"), LEGACY, ids=[saved_as for _, saved_as in LEGACY])
def test_another_encoding_is_read_and_told_as_a_guess(text, saved_as):
    decoded = decode(text.encode(saved_as))
    assert (decoded.text, decoded.is_binary) == (text, False)
    assert f"read as {decoded.encoding}, which is a guess" in decoded.remark("--encoding")


@pytest.mark.parametrize("name", ["ru-cp1251", "el-cp1253", "tr-cp1254", "pl-cp1250", "th-cp874"])
def test_a_windows_log_is_read_in_its_own_code_page(name):
    content = (LOGS / f"log-{name}.log").read_bytes()
    assert decode(content).text == content.decode(name[3:])


@pytest.mark.parametrize("mark", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "é",
        "a +AGE- ~{ab~}",
        "x+ZeVnLIqe-y",
        "# coding: cp037\n",
        "\x1b(B\x1b[m ok\n",
        "# coding: latin-1\n",
        "INFO start\nWARN odd \0 byte\n",
        "%PDF-1",
    ],
)
def test_utf8_is_read_without_a_remark_whatever_it_resembles(text, mark):
    decoded = decode(text.encode(mark))
    assert (decoded.text, decoded.remark("")) == (text, "")


def test_utf8_is_recognised_however_late_its_first_accent_comes():
    text = PLAIN * 50_000 + "déjà vu\n"
    assert decode(text.encode()).text == text


def test_a_stray_byte_is_told_with_how_to_choose_and_then_costs_only_itself():
    content = (LOGS / "log-fr-one-stray-byte.log").read_bytes()
    remark = decode(content).remark("--encoding")
    assert "not valid UTF-8" in remark and "set --encoding to utf-8" in remark
    chosen = decode(content, "utf-8")
    assert chosen.text.count("\ufffd") == 1 and "expédiée" in chosen.text
    assert chosen.remark("").startswith("read as utf-8, with invalid bytes replaced by U+FFFD")


def test_a_given_encoding_outranks_detection_and_is_no_guess():
    decoded = decode("Привет, мир".encode(), "Windows-1251")
    assert (decoded.text[:2], decoded.remark("")) == ("Рџ", "")


def test_a_stray_byte_in_a_config_is_refused_only_where_it_would_spoil_a_pattern():
    assert parse_project_config(b'# caf\xe9\nhide = ["a"]').hide == ("a",)
    with pytest.raises(InvalidInputError, match="save the file as UTF-8"):
        parse_project_config(b'hide = ["caf\xe9"]')


@seed(1)
@given(st.binary())
def test_any_bytes_become_text_and_a_loss_is_always_remarked(content):
    decoded = decode(content)
    assert decoded.remark("") or decoded.text.encode() == content.removeprefix(b"\xef\xbb\xbf")


@seed(1)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()).text == text


@seed(1)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.sampled_from(["utf-16-le", "utf-16-be"]))
def test_utf16_with_its_mark_is_read_however_it_starts(rest, order):
    for text in (rest, "无法读取远程仓库的配置文件\n%s failed: see the log\n参与者退出" + rest):
        content = f"\ufeff{text}".encode(order)
        assert decode(content).text == text.removeprefix("\ufeff")
