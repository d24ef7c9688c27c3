"""A conversation's first call finds its workspace ready and a container waiting: real hooks, bridges and sandboxes."""

import asyncio
import json

import pytest

from tests.support.developer import Developer
from tests.support.mirrors import mirrors_of
from tests.support.postgres import scratch_database
from tests.support.projects import commit_all, write
from tests.support.server import Server, text_of, until

pytestmark = pytest.mark.anyio

FILES = {
    "a.txt": "one\n",
    "private/plan.txt": "hunter2",
    ".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(./private/**)"]}}),
    ".gitignore": ".env\n*.log\nprivate/\n",
    ".env": "hunter2",
    "app.log": "hunter2",
}


@pytest.fixture(scope="module")
def server(postgres_url, template, root, tmp_path_factory):
    with (
        scratch_database(postgres_url, template) as (_, url),
        Server(url, tmp_path_factory.mktemp("warming"), root) as server,
    ):
        yield server
    assert "Traceback" not in server.log.read_text()


class Desk:
    """One user's laptop, and the containers that the server starts from now on."""

    def __init__(self, server, folder, **grant):
        self.server = server
        self.user = server.user(**grant)
        self.laptop = Developer(folder, self.user.url, self.user.token)
        self.project = commit_all(write(self.laptop.project, FILES))
        self._earlier = set(server.containers())

    async def hook(self, event, **fields):
        done = await asyncio.to_thread(self.laptop.hook, event, prompt="Count the files", **fields)
        assert done.stderr == ""

    def spares(self, language=None, *, hiding=""):
        """Those that are running, and have a mask over the path in `hiding`."""
        filters = ["status=running", *([f"label=ctxbox.language={language}"] if language else [])]
        filters += [f"volume=/workspace/{hiding}"] if hiding else []
        return set(self.server.containers(*filters)) - self._earlier

    def mirrored(self, name):
        return [path.read_text() for path in mirrors_of(self.server, self.user).glob(f"*/tree/{name}")]

    async def is_served_by(self, spares, client, language, code):
        """What the script printed, which must have run in one of those."""
        result = await client.call_tool("ctx_execute", {"language": language, "code": code})
        await until(lambda: not spares <= self.spares(), seconds=15)
        return text_of(result)


async def test_a_direct_client_gets_python_and_shell_until_its_last_conversation_ends(server, project):
    desk = Desk(server, project)
    await desk.hook("SessionStart", session="first")
    await desk.hook("SessionStart", session="second")
    python = await until(lambda: desk.spares("python"))
    shell = await until(lambda: desk.spares("shell"))

    await desk.hook("SessionEnd", session="first")
    await desk.hook("SessionEnd", session="second", reason="clear")
    await desk.hook("SessionStart", session="third", source="clear")
    await asyncio.sleep(4)
    assert desk.spares() == python | shell

    async with desk.user.http(desk.project) as client:
        assert await desk.is_served_by(shell, client, "shell", "cat a.txt") == "one\n"
    refill = await until(lambda: desk.spares("shell"))
    await desk.hook("SessionEnd", session="third")
    await until(lambda: desk.spares() == refill)


async def test_a_bridge_on_a_host_folder_gets_spares_that_hide_what_its_agent_denies(server, project):
    desk = Desk(server, project)
    await desk.hook("SessionStart")  # before the agent has started its bridge
    async with desk.laptop.bridge() as client:
        spare = await until(lambda: desk.spares("shell", hiding="private"))
        await desk.hook("UserPromptSubmit")
        assert await desk.is_served_by(spare, client, "shell", "ls | wc -l") == "3\n"
        write(desk.project, {".env.local": "hunter2"})
        await desk.hook("UserPromptSubmit")
        spare = await until(lambda: desk.spares("python", hiding=".env.local"))
        assert await desk.is_served_by(spare, client, "python", "print(1)") == "1\n"


async def test_each_prompt_syncs_a_mirror_as_a_call_would(server, project):
    desk = Desk(server, project, roots=[])
    desk.laptop.run("ctxbox", "init", "--agent", "other")
    async with desk.laptop.bridge() as client:
        await desk.hook("SessionStart")
        spare = await until(lambda: desk.spares("shell"))
        assert desk.mirrored("a.txt") == ["one\n"]
        files = [path for path in mirrors_of(server, desk.user).rglob("*") if path.is_file()]
        assert not any(b"hunter2" in path.read_bytes() for path in files)

        write(desk.project, {"a.txt": "two\n"})
        await desk.hook("UserPromptSubmit", session="after a /clear")
        await until(lambda: desk.mirrored("a.txt") == ["two\n"])
        assert await desk.is_served_by(spare, client, "shell", "cat a.txt") == "two\n"


async def test_the_languages_are_those_that_the_user_has_used(server, project):
    desk = Desk(server, project)
    server.sql(
        """INSERT INTO executions (id, user_id, started_at, tool, language, outcome, warm, duration_ms, script_bytes,
            output_bytes, returned_bytes)
        SELECT gen_random_uuid(), id, now(), 'exec', language, 'succeeded', false, 0, 0, 0, 0
        FROM users, unnest(%s::text[]) AS language WHERE name = %s""",
        [["perl"] * 30 + ["ruby", "fetch", "fetch"], desk.user.name],
    )
    await desk.hook("UserPromptSubmit")
    spare = await until(lambda: desk.spares("perl"))
    async with desk.user.http(desk.project) as client:
        assert await desk.is_served_by(spare, client, "perl", "print 1") == "1"
    await until(lambda: desk.spares() == desk.spares("perl") != set())


@pytest.mark.parametrize(
    ("claim", "status", "words"),
    [({}, 400, "folder"), ({"folder": "/elsewhere", "fingerprint": "0"}, 200, "demand")],
)
def test_a_claim_that_cannot_be_served_warms_nothing(server, claim, status, words):
    before = set(server.containers())
    reply = server.user().request("POST", "/v1/warm", "/elsewhere", json={"claim": claim})
    assert reply.status_code == status and words in reply.text
    assert set(server.containers()) <= before
