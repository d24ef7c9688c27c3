"""Every config and deny rule hides its paths, however the workspace reaches the server."""

import json
from contextlib import asynccontextmanager

import pytest

from tests.support.developer import Developer
from tests.support.mirrors import contents, mirrors_of
from tests.support.projects import commit_all, git, write
from tests.support.server import text_of

pytestmark = pytest.mark.anyio

SECRET_FILES = [
    *("infra/terraform.tfstate", "prod.auto.tfvars", "credentials.json", "service-account.json", "kubeconfig"),
    *("config/secrets.yml", ".dev.vars", "local.settings.json", "prod.env", ".env-prod", "AuthKey.p8", "a.keystore"),
]


class Agent:
    """Runs scripts as a direct client, or through the bridge over a mount or a mirror."""

    def __init__(self, server, way):
        self._server, self._way = server, way
        self._user = server.user(roots=[]) if way == "mirrored" else server.user()

    @asynccontextmanager
    async def started_in(self, folder):
        async with (self._user.http if self._way == "direct" else self._user.bridge)(folder) as self._client:
            yield
        if self._way == "mirrored":
            for tree in mirrors_of(self._server, self._user).glob("*/tree"):
                assert "canary" not in str(contents(tree))

    async def call(self, tool, **arguments):
        reply = text_of(await self._client.call_tool(tool, arguments))
        assert "canary" not in reply
        return reply

    async def run(self, code, language="shell", **arguments):
        return await self.call("ctx_execute", language=language, code=code, **arguments)


@pytest.fixture(params=["direct", "mounted", "mirrored"])
def agent(request, server, project):
    commit_all(write(project, {"README": "open\n"}))
    return Agent(server, request.param)


def denying(*rules):
    return json.dumps({"permissions": {"deny": [f"Read({rule})" for rule in rules]}})


async def test_a_subfolder_whose_config_has_a_mistake_is_hidden_whole_and_named(agent, project):
    write(project, {"data/people.csv": "canary", "data/open.txt": "shown\n"})
    async with agent.started_in(project):
        for mistake in ("hide = [people.csv]", 'hidden = ["people.csv"]', 'hide = ["*.{csv,tsv}"]'):
            write(project, {"data/.ctxbox.toml": mistake})
            reply = await agent.run("cat README data/* 2>&-; true")
            assert reply.startswith("open\n") and "shown" not in reply and f"{project}/data/.ctxbox.toml" in reply
        batch = await agent.call("ctx_batch_execute", commands=["echo 1", "echo 2"])
        assert batch.count("data/.ctxbox.toml") == 1
        write(project, {"data/.ctxbox.toml": 'hide = ["people.csv"]'})
        assert await agent.run("cat data/open.txt") == "shown\n"
        assert "data/people.csv" in await agent.run("cat data/*")


async def test_deny_rules_count_in_every_folder_that_a_script_can_reach(agent, project):
    commented = '{"permissions": {"deny": ["Read(a.txt)", // see [1]\n "Read(./b.txt)",]}}'
    rules = {"hr/.claude/settings.json": denying("./pay.csv"), "api/.claude/settings.local.json": commented}
    rules |= {"ops/.cursorignore": "dump/", ".gitignore": "settings.local.json"}
    write(project, dict.fromkeys(["hr/pay.csv", "api/a.txt", "api/b.txt", "ops/dump/x"], "canary") | rules)
    write(project, dict.fromkeys(["api/pay.csv", "hr/b.txt"], "shown\n"))
    git(project, "add", "api/pay.csv")
    async with agent.started_in(project / "api"):
        reply = await agent.run(f"cat *.txt pay.csv {project}/hr/* {project}/ops/dump/x 2>&-; true")
        assert reply.count("shown\n") == 2
        write(project, {"hr/.claude/settings.json": denying("./pay.csv")[:-1]})
        refusal = await agent.run("echo ran")
        assert "hr/.claude/settings.json has deny rules that cannot be parsed" in refusal and "ran\n" not in refusal
        write(project, {".ctxbox.toml": 'hide = ["hr/"]'})
        assert await agent.run("echo ran") == "ran\n"


async def test_a_subfolders_rule_under_the_home_folder_means_the_laptops_home(user, project):
    rules = denying(f"~/{project.name}/hr/pay.csv")
    write(project, {"hr/.claude/settings.json": rules, "hr/pay.csv": "canary", "hr/open.csv": "shown\n"})
    async with user.bridge(project, env={"HOME": str(project.parent)}) as client:
        reply = text_of(await client.call_tool("ctx_execute", {"language": "shell", "code": "cat hr/*.csv"}))
    assert "shown\n" in reply and "canary" not in reply


async def test_ordinary_secret_files_are_hidden_and_their_examples_are_not(agent, project):
    shown = ["secrets.py", "example.env", "terraform.tfvars.example", "kubeconfig.go", "credentials.example.json"]
    write(project, dict.fromkeys(SECRET_FILES, "canary") | dict.fromkeys(shown, "shown\n"))
    write(project, {".gitignore": "\n".join(SECRET_FILES)})
    async with agent.started_in(project):
        reply = await agent.run(f"cat {' '.join(shown + SECRET_FILES)} 2>&-; true", include=["*"])
    assert reply.count("shown\n") == len(shown) and "and 9 more" in reply and "`include`" not in reply


async def test_an_unlocked_git_crypt_checkout_shows_neither_its_key_nor_its_files(agent, project):
    attributes = "vault/** filter=git-crypt diff=git-crypt\nvault/*.md !filter !diff\n*.png filter=lfs\n"
    write(project, dict.fromkeys([".git/git-crypt/keys/default", "vault/db.yml", "app/conf.yml"], "canary"))
    write(project, {".gitattributes": attributes, "app/.gitattributes": "conf.yml filter=git-crypt-ops"})
    write(project, dict.fromkeys(["vault/notes.md", "a.png", "conf.yml"], "shown\n"))
    async with agent.started_in(project):
        reply = await agent.run("cat .git/git-crypt/keys/default vault/* app/* a.png conf.yml 2>&-; true")
    assert reply.count("shown\n") == 3


async def test_a_walk_is_told_of_the_hidden_folder_and_the_link_that_it_could_not_see(agent, project, tmp_path):
    write(project, {".ctxbox.toml": 'hide = ["legacy/"]', "legacy/a.py": "old_name", "src/b.py": "old_name"})
    write(project, {"data/us/a.csv": "n\n1\n2\n", "shared/a.csv": "n\n3\n"})
    (project / "data/eu").symlink_to(write(tmp_path / "eu", {"a.csv": "n\n4\n5\n6\n"}))
    (project / "data/uk").symlink_to("../shared")
    count = """import duckdb; print(duckdb.sql("select count(*) from '{}'").fetchone()[0])"""
    async with agent.started_in(project):
        reply = await agent.run("rg -l old_name | wc -l")
        assert reply.startswith("1\n") and reply.endswith("settings: legacy.")
        assert await agent.run("rg -l old_name src | wc -l") == "1\n"
        assert (await agent.run(count.format("data/*/*.csv"), "python")).endswith("cannot see: data/eu (a link).")
        assert await agent.run(count.format("data/us/*.csv"), "python") == "2\n"


def test_the_hook_obeys_the_administrators_patterns_from_the_login_on(start_server, tmp_path):
    server = start_server(secret_patterns="*.dump", pool_size=0)
    developer = Developer(tmp_path / "laptop")
    developer.run("ctxbox", "login", server.url, input=server.user().token)
    server.stop()  # so that the spool keeps what would be sent
    for name, text in {"users.dump": "canary", "users.txt": "shown"}.items():
        command = {"command": f"cat {name}; false"}
        developer.hook("PostToolUseFailure", tool_name="Bash", tool_input=command, error=f"Exit code 1\n{text}")
    sent = "".join(file.read_text() for file in developer.spooled())
    assert "shown" in sent and "canary" not in sent
