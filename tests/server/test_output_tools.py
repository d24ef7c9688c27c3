"""Large output gets a handle, and the tools that read, search and index it."""

import asyncio
import re

import pytest

from ctxbox.sandbox.languages import LANGUAGES
from tests.support.projects import commit_all, write
from tests.support.server import text_of

pytestmark = pytest.mark.anyio

TOKEN = "ghp_" + "a1B2" * 9
LOG = f"""
rare = {{777: 'the walrus cache is kept in /var/zoo', 2500: 'fatal: disk gone', 3000: '{TOKEN}'}}
for n in range(1, 5001):
    print(rare.get(n, f'step {{n}} ok'))
"""
PRINT_THE_FILE = {
    "javascript": "console.log(FILE_PATH + FILE_CONTENT)",
    "typescript": "import os from 'os'\nconsole.log((FILE_PATH as string) + FILE_CONTENT)",
    "python": "print(FILE_PATH + FILE_CONTENT)",
    "shell": 'echo "$FILE_PATH$FILE_CONTENT"',
    "ruby": "puts FILE_PATH + FILE_CONTENT",
    "go": 'package main\nimport "fmt"\nfunc main() { fmt.Println(FILE_PATH + FILE_CONTENT) }',
    "rust": 'fn main() { println!("{FILE_PATH}{FILE_CONTENT}") }',
    "php": 'echo $FILE_PATH, FILE_CONTENT, "\\n";',
    "perl": 'use strict; print "$FILE_PATH$FILE_CONTENT\\n"',
    "r": 'cat(FILE_PATH, FILE_CONTENT, "\\n", sep = "")',
    "elixir": "IO.puts(FILE_PATH <> FILE_CONTENT)",
}


def handle_in(reply):
    return re.search(r"out_\w+", reply)[0]


async def say(user, tool, project, **arguments):
    result = await user.call(tool, project, **arguments)
    assert len(text_of(result).encode()) <= 8192
    return ("ERROR " if result.is_error else "") + text_of(result)


async def test_a_digest_keeps_the_error_and_its_handle_keeps_the_rest_redacted(server, user, project):
    reply = await say(user, "ctx_execute", project, language="python", code=LOG + "exit(1)")
    assert reply.startswith("ERROR") and "fatal: disk gone" in reply and reply.endswith("Exit code 1.")
    handle = handle_in(reply)
    assert "1234: step 1234 ok" in await say(user, "ctx_read", project, handle=handle, start_line=1234, end_line=1235)
    assert "2500: fatal" in await say(user, "ctx_read", project, handle=handle, pattern="^fat.l")
    assert "/var/zoo" in await say(user, "ctx_search", project, queries="walrus")
    count = "print(FILE_CONTENT.count('\\n'), open(FILE_PATH).read() == FILE_CONTENT)"
    counted = await say(user, "ctx_execute_file", project, path=handle, language="py", code=count)
    assert counted.startswith("5000 True\n")
    assert TOKEN not in reply + str(server.sql("SELECT text FROM passages UNION ALL SELECT source FROM documents"))
    for asker, folder in ((server.user(), project), (user, project.parent)):
        assert "rerun" in await say(asker, "ctx_read", folder, handle=handle)


async def test_search_hits_stand_under_their_file_and_other_small_output_is_untouched(user, project):
    hits = "seq 100 | sed 's|.*|packages/shop/src/checkout/cart.py:&:total = tax(&)|'"
    for reply in (
        await say(user, "ctx_execute", project, language="shell", code=hits),
        await say(user, "ctx_batch_execute", project, commands=[{"label": "hits", "command": hits}]),
    ):
        assert reply.count("cart.py") == 1 and all(f"\n{n}:total = tax({n})" in reply for n in range(1, 101))
    paths = await say(user, "ctx_execute", project, language="shell", code="seq -f 'packages/shop/src/%g.py' 100")
    assert paths.count("packages/shop/src/") == 100


async def test_a_read_fills_max_bytes_and_no_more(user, project):
    handle = handle_in(await say(user, "ctx_execute", project, language="python", code=LOG))
    for asked, limit in ((None, 8192), (1, 1024), (20_000, 20_000), (10**6, 32_768)):
        arguments = {"max_bytes": asked} if asked else {}
        for pattern in ("", "step"):
            reply = text_of(await user.call("ctx_read", project, handle=handle, pattern=pattern, **arguments))
            assert limit - 300 < len(reply.encode()) <= limit
            assert "omitted" not in reply and "continue from line" in reply


async def test_intent_returns_the_passage_and_small_output_is_untouched(user, project):
    reply = await say(user, "ctx_execute", project, language="python", code=LOG, intent="where is the cache kept?")
    assert "/var/zoo" in reply and "\nfatal" not in reply
    assert await say(user, "ctx_execute", project, language="sh", code="seq 3", intent="cache") == "1\n2\n3\n"


async def test_parallel_outputs_keep_their_own_handles_across_a_restart_until_they_expire(start_server, project):
    server = start_server(pool_size=0)
    user = server.user()
    code = "id=$RANDOM$RANDOM; for n in {1..2000}; do echo line of $id; done"
    replies = await asyncio.gather(*(user.output(project, "shell", code) for _ in range(4)))
    server.stop()
    server.start()
    for reply in replies:
        line = await say(user, "ctx_read", project, handle=handle_in(reply), start_line=999, end_line=999)
        assert re.search(r"line of \d+", reply)[0] in line
    server.sql("UPDATE documents SET stored_at = now() - interval '15 days'")
    assert "rerun" in await say(user, "ctx_read", project, handle=handle_in(replies[0]))


@pytest.mark.parametrize("language", LANGUAGES)
async def test_every_language_gets_the_files_text_as_it_is(user, project, language):
    content = "'单\" $x #{y} `z` \\n\r\nend"
    write(project, {"a b/数据.log": content.encode("utf-16")})
    arguments = {"path": f"{project}/a b/数据.log", "language": language, "code": PRINT_THE_FILE[language]}
    reply = await say(user, "ctx_execute_file", project, **arguments)
    assert reply.startswith(f"/workspace/a b/数据.log{content}\n\nThe file was not valid UTF-8, and read as utf-16,")


@pytest.mark.parametrize("tool", ["ctx_execute_file", "ctx_index"])
async def test_every_tool_that_takes_a_path_obeys_the_mounts_rules(user, project, tool):
    write(project.parent, {"canary": "forbidden", "project/.env": "forbidden", "project/open": "allowed"})
    (project / "out").symlink_to(project.parent / "canary")
    (project / "in").symlink_to(".env")
    script = {"language": "shell", "code": 'echo "$FILE_CONTENT"'}
    replies = {path: await say(user, tool, project, path=path, **script) for path in (".env", "../canary", "out", "in")}
    assert "hidden" in replies[".env"] and "outside the workspace" in replies["../canary"]
    assert replies["out"].startswith("ERROR") and "forbidden" not in str(replies)
    assert not (await say(user, tool, project, path="open", **script)).startswith("ERROR")
    assert "forbidden" not in (await say(user, "ctx_search", project, queries=["forbid"])).lower()


async def test_a_folder_and_given_text_become_searchable_and_reindexing_replaces(user, project):
    files = {
        "docs/部署.md": "# 部署\n\n数据库使用主从复制。\n".encode("gbk"),
        "docs/api.md": "# Retry\n\nCall it so:\n\n```py\nretry_with_backoff(3)\nprint('done')\n```\n",
        "docs/logo.png": bytes(range(256)),
        "docs/server.key": "marker",
        "docs/build/out.md": "marker",
        ".gitignore": "build/\n",
    }
    commit_all(write(project, files))
    assert re.match(r"Indexed 2 files.*\nLeft out 2", await say(user, "ctx_index", project, path="docs"))
    found = await say(user, "ctx_search", project, queries=["复制", "retryWithBackoff", "marker"])
    assert "docs/部署.md" in found and "```py\nretry_with_backoff(3)\nprint('done')\n```" in found
    assert found.count("No matches") == 1
    for port in (8001, 8002):
        await say(user, "ctx_index", project, content=f"the port is {port}", source="notes")
    found = await say(user, "ctx_search", project, queries=["port"], source="notes")
    assert "8002" in found and "8001" not in found
    assert "either content or path" in await say(user, "ctx_index", project)


async def test_a_batch_reports_each_command_and_answers_its_queries(user, project):
    commands = [
        {"label": "numbers", "command": "seq 20000; echo the walrus is here; seq 20000"},
        {"label": "small", "command": "echo tiny"},
        {"label": "broken", "command": "echo oops >&2; exit 3"},
    ]
    reply = await say(user, "ctx_batch_execute", project, commands=commands, queries=["walrus"])
    assert reply.startswith("ERROR # numbers") and "\ntiny\n" in reply and "Exit code 3.\nstderr:\noops" in reply
    assert "the walrus is here" in reply.partition("## walrus")[2]


async def test_commands_of_a_batch_that_spoil_a_sandbox_each_get_their_own_ending(server, user, project):
    commands = ["echo first", "echo mine > /tmp/a", "cat /tmp/a", "echo slow; sleep 60", "kill 0", "echo last"]
    reply = await say(user, "ctx_batch_execute", project, commands=commands, timeout=5000)
    first, _, reader, slow, killer, last = reply.split("\n\n")
    assert "No such file" in reader and "slow\nTimed out after 5000 ms" in slow and "SIGTERM" in killer
    for word, section in (("first", first), ("last", last)):
        assert section.endswith(f")\n{word}")
        assert word in await say(user, "ctx_read", project, handle=handle_in(section))


async def test_quick_commands_of_a_batch_use_one_container(start_server, project):
    server = start_server()
    reply = await say(server.user(), "ctx_batch_execute", project, commands=[f"echo {n}" for n in range(20)])
    assert len(set(re.findall(r"out_\w+", reply))) == 20
    assert len(server.spares()) == 1  # each container that was used is replaced


async def test_a_session_is_searched_only_from_its_own_conversation(server, developer, user):
    for session in ("s1", "s2"):
        developer.hook("SessionStart", session=session, source="startup")
        developer.hook("UserPromptSubmit", session=session, prompt=f"Rename the walrus module to zoo_{session}")
        tool = {"tool_name": "mcp__ctxbox__ctx_search", "tool_input": {}, "tool_use_id": f"call-{session}"}
        developer.hook("PreToolUse", session=session, **tool)
    async with user.bridge(developer.project) as client:

        async def search(queries, call_id):
            arguments = {"queries": queries, "source": "session"}
            return text_of(await client.call_tool("ctx_search", arguments, meta={"claudecode/toolUseId": call_id}))

        for reply in (await search(["walrus"], "call-s1"), await search([], "call-s1")):
            assert "zoo_s1" in reply and "zoo_s2" not in reply
        assert "ctxbox init" in await search(["walrus"], "unknown")
    developer.run("ctxbox", "purge", "--session", "s1", "--yes")
    assert server.sql("SELECT count(*) FROM passages WHERE text LIKE '%%zoo_s1%%'") == [(0,)]


@pytest.mark.parametrize(("name", "distinct", "is_redacted"), [("OBJECT_KEY", 500, False), ("API_TOKEN", 1, True)])
async def test_a_count_or_a_search_by_handle_is_right_or_says_that_values_were_redacted(
    user, project, name, distinct, is_redacted
):
    handle = handle_in(await user.output(project, "shell", f"seq -f '{name}=exports/2026-%04g.csv' 500"))
    count = {"language": "python", "code": "print(len(set(FILE_CONTENT.splitlines())), 'distinct')"}
    replies = [
        await say(user, "ctx_execute_file", project, path=handle, **count),
        await say(user, "ctx_read", project, handle=handle, pattern="0042"),
        await say(user, "ctx_search", project, source=handle, queries=["0042"]),
    ]
    assert replies[0].startswith(f"{distinct} distinct")
    assert ["looked like secrets" in reply for reply in replies] == [is_redacted] * 3
    assert ["2026-0042" in reply for reply in replies[1:]] == [not is_redacted] * 2
