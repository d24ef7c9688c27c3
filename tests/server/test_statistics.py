import json
import re

import pytest

from tests.support.server import eventually, text_of

pytestmark = pytest.mark.anyio

LONG_RUN = {"language": "shell", "code": "seq 200000"}


def totals(run, wanted, times=1):
    """Each source's baseline and cost, once `wanted` has been counted this often."""

    def fetch():
        found = json.loads(run("stats", "--json").stdout)["totals"]
        is_there = any((total["source"], total["count"]) == (wanted, times) for total in found)
        return is_there and {total["source"]: (total["baseline_bytes"], total["spent_bytes"]) for total in found}

    return eventually(fetch)


async def cost_of(client, tool, arguments, **options):
    reply = text_of(await client.call_tool(tool, arguments, **options))
    return len((json.dumps(arguments, separators=(",", ":")) + reply).encode())


async def test_every_call_is_charged_and_only_what_would_have_been_shown_earns(user, project):
    def run(*words):
        return user.ctxbox(*words, cwd=project)

    async with user.bridge(project) as client:
        await client.list_tools()
        expected = {
            "ctx_execute": (2000, await cost_of(client, "ctx_execute", LONG_RUN)),
            "ctx_index": (0, await cost_of(client, "ctx_index", {"content": "many words " * 900, "source": "a"})),
            "ctx_read": (0, await cost_of(client, "ctx_read", {"handle": "out_missing"})),
            "ctx_note": (0, await cost_of(client, "ctx_note", {"kind": 7})),
            "ctx_search": (0, await cost_of(client, "ctx_search", {"queries": ["123456"]})),
        }
        counted = totals(run, "ctx_search")
        assert counted.items() >= expected.items() and counted["tool list and instructions"][1] > 0
        printed = run("stats").stdout.strip()
        assert re.match(r"(?s)Estimated net tokens [^\n]*: 0\n.*\nNet bytes saved [^\n]*: -\d", printed)
        assert text_of(await client.call_tool("ctx_stats")) == printed
    totals(run, "ctx_stats")
    run("purge", "--yes")
    assert "saved in this project in 30 days: 0\n" in run("stats").stdout


@pytest.mark.parametrize("way", ["bridge", "http"])
async def test_a_known_agent_earns_by_its_own_limits_and_for_each_file_once(developer, user, way):
    (developer.project / "a.log").write_text("line\n" * 1000)
    developer.hook("SessionStart", agent="codex", source="startup")
    from_codex = {"meta": {"sessionId": "s1"}}
    async with getattr(user, way)(developer.project) as client:
        await client.call_tool("ctx_execute", LONG_RUN, **from_codex)
        for _ in range(2):
            await client.call_tool(
                "ctx_execute_file", {"path": "a.log", "language": "shell", "code": ":"}, **from_codex
            )
    counted = totals(lambda *words: developer.run("ctxbox", *words), "ctx_execute_file", times=2)
    assert (counted["ctx_execute"][0], counted["ctx_execute_file"][0]) == (40_000, 5000)


async def test_output_that_the_agent_would_show_and_that_no_digest_shortens_arrives_whole(developer, user):
    source = "def total(rows):\n" + "".join(f"    part_{n} = sum(rows[{n}:])\n" for n in range(300))
    (developer.project / "handlers.py").write_text(source)
    developer.hook("SessionStart", agent="codex", source="startup")
    async with user.http(developer.project) as client:
        script = {"language": "shell", "code": "cat handlers.py"}
        reply = text_of(await client.call_tool("ctx_execute", script, meta={"sessionId": "s1"}))
        assert len(source) > 8192 and reply.startswith(source)
        assert len(text_of(await client.call_tool("ctx_execute", script))) <= 8192
