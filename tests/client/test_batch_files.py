"""There is no cmd here, so a command line is read by the documented rules of cmd and of the C runtime."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.client.batch_files import batch_command
from tests.support.projects import write

ARGUMENTS = ["a & b", "100%PATH%", 'say "hi"', "two\nlines"]
SHIM_START = "@ECHO off\r\nGOTO start\r\n:find_dp0\r\nSET dp0=%~dp0\r\nEXIT /b\r\n:start\r\nCALL :find_dp0\r\n"
NODE_SHIM = (
    f'{SHIM_START}IF EXIST "%dp0%\\node.exe" (\r\n  SET "_prog=%dp0%\\node.exe"\r\n'
    ') ELSE (\r\n  SET "_prog=node"\r\n)\r\n'
    'endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\\node_modules\\@a\\b.js" %*\r\n'
)
PROGRAM_SHIM = f'{SHIM_START}"%dp0%\\node_modules\\b.exe"   %*\r\n'


def test_npms_shims_are_passed_by(tmp_path):
    folder = write(tmp_path / "我的 npm", {"a.cmd": NODE_SHIM, "b.cmd": PROGRAM_SHIM, "node.exe": ""})
    (folder / "node.exe").chmod(0o755)
    script = [f"{folder}/node.exe", f"{folder}/node_modules/@a/b.js"]
    assert batch_command(f"{folder}/a.cmd", ARGUMENTS) == [*script, *ARGUMENTS]
    assert batch_command(f"{folder}/b.cmd", ARGUMENTS) == [f"{folder}/node_modules/b.exe", *ARGUMENTS]


def test_another_batch_file_cannot_take_a_line_break():
    with pytest.raises(OSError, match="line break"):
        batch_command("mvn.cmd", ARGUMENTS)


def unquoted(word):
    if not word.startswith('"'):
        return word
    halved = re.sub(r'(\\+)\1(?=")', r"\1", word[1:])
    return halved[:-1].replace('""', '"')


@given(st.lists(st.text('a 我"\\%&|<>^()!,;=', max_size=8), max_size=4))
def test_cmd_finds_nothing_to_act_on_and_the_program_gets_each_argument(arguments):
    line = batch_command("C:\\My Tools\\mvn.cmd", arguments).partition(' /c "')[2].removesuffix('"')
    assert "%" not in line.replace("%%cd:~,%", "")
    assert not set("&|<>^()") & set("".join(line.split('"')[::2]))
    words = re.findall(r'(?:"[^"]*")+|\S+', line.replace("%%cd:~,%", "%"))
    assert list(map(unquoted, words)) == ["C:\\My Tools\\mvn.cmd", *arguments]
