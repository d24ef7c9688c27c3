"""A call that is a little off still works, or is told exactly what happened."""

import gzip
import json
import os
import re
import sqlite3
from contextlib import closing

import pytest

from ctxbox.server.tools import TOOLS
from tests.support.projects import commit_all, write
from tests.support.server import text_of

pytestmark = pytest.mark.anyio

SHOW = {"language": "python", "code": "print(ascii(FILE_CONTENT))"}


async def say(user, tool, project, **arguments):
    result = await user.call(tool, project, **arguments)
    return ("ERROR " if result.is_error else "") + text_of(result)


async def shell(user, project, code, **arguments):
    return await say(user, "ctx_execute", project, language="shell", code=code, **arguments)


async def test_a_successful_runs_stderr_is_shown_if_short_and_else_gets_a_handle(user, project):
    assert await shell(user, project, "echo 0; echo >&2") == "0\n"
    assert await shell(user, project, "echo 0; echo careful >&2") == "0\n\n[Exit 0, but stderr had: careful]"
    code = "cat nosuchfile{1..3} | wc -l"
    replies = [
        await shell(user, project, code),
        await say(user, "ctx_batch_execute", project, commands=[{"label": "count", "command": code}]),
    ]
    for reply in replies:
        handle = re.search(r"\n0\n+\[Exit 0, but stderr had \d+ bytes: ctx_read (out_\w+)\]$", f"\n{reply}")[1]
        assert "nosuchfile1" not in reply and not reply.startswith("ERROR")
        assert "nosuchfile1: No such file" in await say(user, "ctx_read", project, handle=handle)
    done = user.ctxbox("exec", "shell", cwd=project, input=code)
    assert (done.returncode, done.stdout) == (0, "0\n") and "stderr had" in done.stderr


@pytest.mark.parametrize(
    ("language", "code", "advice"),
    [
        ("shell", "javac -version", r"no program `javac`.*\[packages\] apt"),
        ("python", "import scipy.stats", r"`scipy` is not installed.*\[packages\] python"),
        ("python", "import subprocess; subprocess.run(['ffmpeg'])", "no program `ffmpeg`"),
        ("javascript", "require('papaparse')", "`papaparse` is not installed.*Installed: d3-dsv"),
    ],
)
async def test_what_is_missing_is_named_with_how_to_add_it_and_the_mirror_is_not_blamed(
    server, project, language, code, advice
):
    done = server.user(roots=[]).ctxbox("exec", language, cwd=commit_all(write(project, {"a": ""})), input=code)
    assert re.search(advice, done.stderr) and "CTXBOX_PACKAGES" in done.stderr and "mirror" not in done.stderr


async def test_a_database_in_wal_mode_gets_advice_that_finds_every_row(user, project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.executescript("CREATE TABLE t AS SELECT 1; PRAGMA journal_mode = WAL; INSERT INTO t VALUES (2)")
        write(project, {name: (tmp_path / name).read_bytes() for name in ("a.db", "a.db-wal")})
    count = "'select count(*) from t'"
    advice = await shell(user, project, f"sqlite3 a.db {count}")
    assert advice.index("cp NAME* /tmp") < advice.index("immutable")
    assert "skips the rows in the WAL" in await shell(user, project, f"sqlite3 'file:a.db?immutable=1' {count}")
    assert await shell(user, project, f"cp a.db* /tmp; sqlite3 /tmp/a.db {count}") == "2\n"


async def test_parquet_gets_advice_that_works(user, project):
    saving = """import duckdb, pandas; duckdb.sql("copy (select 7 n) to '/tmp/NAME.parquet'")\n"""
    reply = text_of(await user.execute(project, "python", saving + "pandas.read_parquet('/tmp/NAME.parquet')"))
    advised = re.search("`(duckdb.*)`", reply)[1].replace("NAME", "/tmp/NAME")
    assert await user.output(project, "python", f"{saving}print({advised}.n[0])") == "7\n"


@pytest.mark.parametrize("content", ["a\nb\n", "a\n\n\n"])
async def test_every_usual_way_to_print_the_files_text_in_shell_gives_its_lines(user, project, content):
    ways = ('printf %s "$FILE_CONTENT"', 'echo "$FILE_CONTENT"', 'cat <<< "$FILE_CONTENT"', "printf %s abc")
    script = {"language": "shell", "code": "; printf '|'; ".join(ways)}
    reply = await say(user, "ctx_execute_file", write(project, {"f": content}), path="f", **script)
    assert reply.split("|") == [content, content, content, "abc"]


async def test_indexing_a_folder_takes_dot_folders_but_not_git_or_hidden_files(user, project):
    commit_all(write(project, {".github/workflows/ci.yml": "run: walrus", ".env": "walrus=1"}))
    assert (await say(user, "ctx_index", project, path=".")).startswith("Indexed .github/workflows/ci.yml")
    found = await say(user, "ctx_search", project, queries=["walrus"])
    assert "run: walrus" in found and ".env" not in found


async def test_reading_a_path_as_a_handle_names_what_reads_a_file(user, project):
    assert "ctx_execute_file" in await say(user, "ctx_read", write(project, {"a.py": ""}), handle="a.py")
    assert "rerun the command" in await say(user, "ctx_read", project, handle="out_" + "0" * 16)


async def test_indexing_past_the_quota_spares_recent_outputs_and_says_what_went(start_server, project):
    user = start_server(pool_size=0, max_outputs_mib_per_user=1).user()
    other = write(project.parent / "other", {"a": "a"})
    handle = re.search(r"out_\w+", await shell(user, other, "seq 9000"))[0]
    write(project, {f"{number}.txt": f"word{number} " * 10_000 for number in range(10)})
    assert "erased" not in await say(user, "ctx_index", project, path=".", source="first")
    reply = await say(user, "ctx_index", project, path=".", source="second")
    assert re.search(r"erased: \d documents of this project, such as first: \d.txt\.$", reply)
    assert "9000" in await say(user, "ctx_read", other, handle=handle, start_line=9000)


async def test_an_unknown_argument_is_named_as_ignored(user, project):
    assert (
        await shell(user, project, "pwd", cwd="src") == "/workspace\n[Ignored, as this tool has no such argument: cwd]"
    )
    reply = await say(user, "ctx_batch_execute", project, commands=[{"command": "pwd", "cwd": "src"}])
    assert reply.endswith("no such argument: commands[].cwd]")


@pytest.mark.parametrize(
    "commands",
    [["expr 6 + 1"], '["expr 6 + 1"]', json.dumps([{"command": "expr 6 + 1"}]), "[ -d . ] && expr 6 + 1"],
)
async def test_a_batch_takes_its_commands_in_looser_forms(user, project, commands):
    reply = await say(user, "ctx_batch_execute", project, commands=commands)
    assert re.fullmatch(r"# .*expr 6 \+ 1 \(out_\w+\)\n7", reply)


async def test_broken_json_is_not_run_as_a_command(user, project):
    assert "starts as JSON" in await say(user, "ctx_batch_execute", project, commands='[{"command": "ls"')


@pytest.mark.parametrize(
    ("name", "content", "text", "remark"),
    [
        ("f", "name,城市\n".encode("utf-8-sig"), "name,城市\n", ""),
        ("f", b"", "", ""),
        ("f", b"INFO start\nWARN odd \0 byte\n", "INFO start\nWARN odd \0 byte\n", ""),
        (
            "f",
            "姓名,城市\r\n张三,北京\r\n".encode("gbk"),
            "姓名,城市\r\n张三,北京\r\n",
            "so part of it reads '姓名,城市'",
        ),
        ("f", "连接失败".encode()[:-1], "连接失\ufffd", "read as utf-8, with invalid bytes replaced"),
        ("f.log.gz", gzip.compress("é\n".encode(), mtime=0), "é\n", ""),
    ],
    ids=["mark", "empty", "nul", "gbk", "cut", "gzip"],
)
async def test_a_file_is_read_and_anything_but_sound_utf8_is_remarked(user, project, name, content, text, remark):
    reply = await say(user, "ctx_execute_file", write(project, {name: content}), path=name, **SHOW)
    printed, _, ending = reply.partition("\n")
    assert printed == ascii(text) and remark in ending and bool(ending) == bool(remark) and "stderr" not in ending


async def test_a_given_encoding_is_used_and_a_wrong_name_is_refused(user, project):
    write(project, {"f": "Ошибка сервера".encode("cp1251")})
    reply = await say(user, "ctx_execute_file", project, path="f", encoding="Windows-1251", **SHOW)
    assert reply.startswith(ascii("Ошибка сервера"))
    assert "guess" not in reply + await say(user, "ctx_index", project, path="f", encoding="windows-1251")
    assert "Ошибка сервера" in await say(user, "ctx_search", project, queries=["ошибки"])
    for name in ("klingon", "hex"):
        assert "not a text encoding" in await say(user, "ctx_index", project, path="f", encoding=name)


async def test_a_binary_file_can_be_opened_by_its_path_and_an_archive_has_a_limit(user, project):
    zeros = gzip.compress(bytes(2**20), mtime=0)
    write(project, {"a.bin": bytes(range(256)) * 4, "bomb.gz": zeros * 300, "cut.gz": zeros[:50]})
    script = {"language": "python", "code": "import os; print(os.path.getsize(FILE_PATH))"}
    assert re.match(r"1024\n+The file is binary", await say(user, "ctx_execute_file", project, path="a.bin", **script))
    assert "MiB of scratch space" in await say(user, "ctx_execute_file", project, path="bomb.gz", **script)
    assert "cannot load /workspace/cut.gz" in await say(user, "ctx_execute_file", project, path="cut.gz", **script)


async def test_indexing_a_folder_again_removes_only_its_own_files_that_have_gone(user, project):
    names = ("docs/gone.md", "docs/kept.md", "logs/ignored.log", ".named")
    commit_all(write(project, dict.fromkeys(names, "") | {".gitignore": "logs/\n.named\n"}))
    write(project, {name: f"walrus of {name}" for name in names})
    for path in ("docs", "logs", ".named"):
        await say(user, "ctx_index", project, path=path)
    await say(user, "ctx_index", project, content="walrus of a note", source="docs/note")
    (project / "docs/gone.md").unlink()
    assert "Removed 1 " in await say(user, "ctx_index", project, path=".")
    found = await say(user, "ctx_search", project, queries=["walrus"], limit=9)
    assert set(re.findall("walrus of (.*)", found)) == {*names[1:], "a note"}
    (project / "docs/kept.md").unlink()
    assert "no text to index. Removed 1 " in await say(user, "ctx_index", project, path="docs")


async def test_indexing_again_keeps_only_what_is_unchanged_and_still_shown(server, user, project):
    names = ("same", "edited", "deleted", "hidden", "evicted", "deep/same")
    write(project, {f"{name}.txt": f"walrus one {name}" for name in names} | {"old.txt": "café crème".encode("cp1252")})

    def handles():
        query = "SELECT source, handle FROM documents JOIN users ON users.id = user_id WHERE name = %s"
        return dict(server.sql(query, (user.name,)))

    await say(user, "ctx_index", project, path=".")
    before = handles()
    edited = project / "edited.txt"
    times = edited.stat()
    edited.write_text("walrus two edited")
    os.utime(edited, ns=(times.st_atime_ns, times.st_mtime_ns))
    (project / "deleted.txt").unlink()
    write(project, {".ctxbox.toml": 'hide = ["hidden.txt"]'})
    server.sql("DELETE FROM documents WHERE handle = %s", (before["evicted.txt"],))
    server.sql("UPDATE documents SET stored_at = now() - interval '20 days' WHERE handle = %s", (before["same.txt"],))

    reply = await say(user, "ctx_index", project, path=".")
    assert "Indexed 6 files" in reply and "Removed 2" in reply and "which is a guess" in reply
    after = handles()
    assert {name for name in after if after[name] == before.get(name)} == {"same.txt", "deep/same.txt"}
    found = await say(user, "ctx_search", project, queries=["walrus"], limit=10)
    assert sorted(re.findall(r"walrus (\w+ \S+)", found)) == ["one deep/same", "one evicted", "one same", "two edited"]
    assert "same.txt" in await say(user, "ctx_index", project, path="same.txt", source="copy")
    assert handles().keys() - after.keys() == {"copy: same.txt"}


async def test_indexing_names_the_size_limit_and_reads_a_log_with_a_nul(user, project):
    write(project, {"nul.log": b"INFO start\nWARN odd \0 byte\nERROR payment refused\n"})
    with open(project / "huge.log", "wb") as file:
        file.truncate(500 * 2**20)
    assert re.match("ERROR .*over the limit of 64 MiB", await say(user, "ctx_index", project, path="huge.log"))
    reply = await say(user, "ctx_index", project, path=".")
    assert reply.startswith("Indexed nul.log") and "64 MiB: huge.log" in reply and "bytes replaced" in reply


async def test_a_tool_is_read_only_unless_it_adds_to_the_store_or_may_reach_a_host(user):
    async with user.http() as client:
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
    assert {name for name, hint in hints.items() if not hint.read_only_hint} == {
        "ctx_index",
        "ctx_note",
        "ctx_fetch_and_index",
    }
    assert {name for name, hint in hints.items() if hint.open_world_hint is not False} == {"ctx_fetch_and_index"}
    assert hints["ctx_index"].destructive_hint is hints["ctx_note"].destructive_hint is False
    (changed,) = [tool for tool in TOOLS if tool.hints(has_network=True) != tool.hints(has_network=False)]
    assert changed.name == "ctx_execute"
    assert changed.hints(has_network=True) == {"readOnlyHint": False, "openWorldHint": True}
