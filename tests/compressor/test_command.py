import re

import pytest
from click.testing import CliRunner

from ctxbox.cli import main
from ctxbox.client.commands import compress

LOG = "step done\r\n" * 2000 + "error: 磁盘已满\r\n" + "step done\r\n" * 2000


def run(data, *options):
    return CliRunner().invoke(main, ["compress", "--kind", *options], input=data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_each_encoding_is_read_and_printed_as_utf8(encoding):
    digest = run(LOG.encode(encoding), "output").stdout_bytes.decode()
    assert "2001: error: 磁盘已满\n" in digest
    prose = run("Great question! It is the port.\r\n".encode(encoding), "prose")
    assert prose.stdout_bytes == b"It is the port.\r\n"


@pytest.mark.parametrize("kind", ["prose", "output"])
@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbfa\r\nb", b"caf\xe9 \0", "汉字".encode("utf-16")])
def test_input_with_nothing_to_remove_is_copied_byte_for_byte(kind, data):
    result = run(data, kind)
    assert (result.exit_code, result.stdout_bytes) == (0, data)


def test_a_guess_is_told_and_a_given_encoding_overrides_it():
    data = LOG.encode() + b"caf\xe9 au lait\n"
    assert re.search("not valid UTF-8.*a guess.*--encoding", run(data, "output").stderr)
    chosen = run(data, "output", "--encoding", "UTF8")
    assert "磁盘已满" in chosen.stdout and "caf\ufffd" in chosen.stdout and "guess" not in chosen.stderr
    refused = run(data, "output", "--encoding", "klingon")
    assert refused.exit_code == 2 and "not a text encoding" in refused.stderr


def test_the_level_reaches_the_compressor():
    text = "It is worth noting that the lock is held."
    assert run(text, "prose").stdout == text
    assert run(text, "prose", "--level", "tight").stdout == "The lock is held."


def test_input_over_the_limit_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(compress, "MAX_INPUT_BYTES", 1 << 20)
    assert run(b"a" * (1 << 20), "output").exit_code == 0
    refused = run(b"a" * ((1 << 20) + 1), "output")
    assert refused.exit_code == 1 and "over 1 MiB" in refused.stderr
