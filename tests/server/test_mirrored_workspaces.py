"""Mirrors as an agent and a terminal meet them: through `ctxbox mcp` and `ctxbox exec`, into real sandboxes."""

import json
import os
import shutil

import pytest

from ctxbox.protocol.workspace import CLAIM_KEY, DEMAND_KEY
from tests.support.mirrors import contents, mirrors_of
from tests.support.projects import commit_all, git, write
from tests.support.server import text_of

pytestmark = pytest.mark.anyio


@pytest.fixture
def remote(server):
    """A user for whom the server can mount nothing."""
    return server.user(roots=[])


async def shell(client, code, **arguments):
    return text_of(await client.call_tool("ctx_execute", {"language": "shell", "code": code, **arguments}))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_call_sees_every_edit_made_before_it(server, remote, project, mode):
    commit_all(write(project, {"a": "one", "b": "b", "gone": "x", "run": "echo ran"}))
    progress = []

    async def note(value, total, message):
        progress.append(message)

    async with remote.bridge(project, mode) as client:
        script = {"language": "shell", "code": f"cat {project}/a; git status --short; touch a"}
        first = text_of(await client.call_tool("ctx_execute", script, progress_callback=note))
        assert first.startswith("one\n") and "cannot touch" in first and "Mirroring" in progress[0]
        git(project, "switch", "-qc", "other")
        write(project, {"a": "two"})
        (project / "b").rename(project / "c")
        (project / "gone").unlink()
        (project / "run").chmod(0o755)
        (project / "link").symlink_to("c")
        commands = "git status --short --branch; git diff; git log --format=%s"
        expected = git(project, "status", "--short", "--branch") + git(project, "diff") + "First commit\n"
        assert await shell(client, f"./run; cat link; {commands}") == "ran\nb" + expected
        shutil.rmtree(mirrors_of(server, remote))
        assert await shell(client, "cat a") == "two"


async def test_ignored_files_travel_when_a_call_names_them_and_a_failure_says_how(remote, project):
    files = {"a.log": "first", "b [1].log": "second", "notes/c.md": "the third is a walrus", "deps/d": "fourth"}
    commit_all(write(project, files | {".gitignore": "*.log\nnotes/\ndeps/\n"}))
    async with remote.bridge(project) as client:
        assert "`include`" in await shell(client, "n=a; cat $n.*")
        assert await shell(client, "exit 1") == "Exit code 1."
        assert await shell(client, "cat a.log", include=["a.*"]) == "first"
        script = {"path": str(project / "b [1].log"), "language": "shell", "code": 'printf %s "$FILE_CONTENT"'}
        assert text_of(await client.call_tool("ctx_execute_file", script)) == "second"
        assert not (await client.call_tool("ctx_index", {"path": "notes"})).is_error
        assert "third" in text_of(await client.call_tool("ctx_search", {"queries": ["walrus"]}))
        commands = [{"label": name, "command": f"cat {name}"} for name in ("a.log", "$(echo deps)/d")]
        batch = text_of(await client.call_tool("ctx_batch_execute", {"commands": commands}))
        assert "first" in batch and "fourth" not in batch and "`include`" in batch
        for other in ("echo 2", "yes"):
            commands = ["d=deps; cat $d/d 2> /dev/null; true", other]
            batch = text_of(await client.call_tool("ctx_batch_execute", {"commands": commands}))
            assert "Not mirrored, because git ignores it: deps/d" in batch
        assert "at most 200" in await shell(client, "", include=["x"] * 201)
    assert remote.ctxbox("exec", "sh", "--include", "deps", cwd=project, input="cat deps/d").stdout == "fourth"


@pytest.mark.parametrize("is_mirrored", [False, True])
async def test_secret_and_denied_paths_are_closed_to_every_tool(server, user, remote, project, is_mirrored):
    settings = json.dumps({"permissions": {"deny": ["Read(./private/**)", "Read(*.db)"]}})
    files = dict.fromkeys([".env", "private/plan", "sub/a.db"], "canary") | {"sub/open": "open"}
    commit_all(write(project, files | {".claude/settings.json": settings}))
    write(project.parent, {"outside": "canary"})
    (project / "leak").symlink_to(project.parent / "outside")
    who = remote if is_mirrored else user
    async with who.bridge(project) as client:
        code = "grep -Rs canary .; cat sub/open; git status --short; git diff"
        reply = await shell(client, code, include=["*"])
        assert reply.startswith("open?? leak\n\nHidden") and reply.endswith("cannot see: leak (a link).")
        for path in (*files, "leak", "../outside"):
            script = {"path": path, "language": "shell", "code": 'echo "$FILE_CONTENT"'}
            result = await client.call_tool("ctx_execute_file", script)
            assert result.is_error == (path != "sub/open") and "canary" not in text_of(result)
        assert (await client.call_tool("ctx_index", {"path": "private"})).is_error
    assert mirrors_of(server, who).exists() == is_mirrored
    assert "canary" not in str(contents(mirrors_of(server, who)))


async def test_the_same_path_on_another_machine_is_not_the_same_folder(user, project):
    claim = {"folder": str(write(project, {"f": "the server's"})), "fingerprint": "another machine's"}
    async with user.http(project) as client:
        result = await client.call_tool("ctx_execute", {"language": "sh", "code": "cat f"}, meta={CLAIM_KEY: claim})
    assert result.is_error and not result.content and result.meta[DEMAND_KEY]["folder"] == str(project)


async def test_a_direct_client_runs_without_a_workspace_and_is_told_how_to_get_one(remote, project):
    assert await remote.output(None, "shell", "echo 1") == "1\n"
    assert "ctxbox mcp" in text_of(await remote.execute(project, "shell", "ls"))


def test_a_mirror_is_its_users_alone_and_a_purge_removes_it(server, remote, project):
    done = remote.ctxbox("exec", "shell", cwd=write(project, {"f": "mine"}), input="cat f")
    assert done.stdout == "mine" and "Mirroring" in done.stderr
    (mirror,) = mirrors_of(server, remote).glob("*/head")
    version, stranger = json.loads(mirror.read_text())["versions"][-1], server.user(roots=[])
    synced = {"id": mirror.parent.name, "version": version, "secrets": [], "subfolder": ""}
    claim = {"folder": "/p", "fingerprint": "", "mirror": synced}
    for who in (stranger, remote):
        reply = who.request("POST", "/v1/exec", "/p", json={"language": "sh", "code": "cat f", "claim": claim})
        assert ("demand" in reply.json()) == (who is stranger)
        manifest = who.request("GET", f"/v1/mirrors/{mirror.parent.name}?unless={version}")
        assert (manifest.status_code == 204) == (who is remote)
    assert "mirrors: 1" in remote.ctxbox("purge", "--yes", cwd=project).stdout
    assert not mirror.parent.exists() and not os.listdir(remote.home / "mirrors")
