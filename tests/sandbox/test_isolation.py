import os
import socket

import pytest

from tests.support.postgres import scratch_database
from tests.support.projects import commit_all, git, write
from tests.support.server import Server, User, eventually, text_of

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def pooled_server(postgres_url, template, root, tmp_path_factory):
    with (
        scratch_database(postgres_url, template) as (_, url),
        Server(url, tmp_path_factory.mktemp("pooled"), root, env={"SERVER_ONLY": "canary"}, pool_depth=1) as server,
    ):
        yield server


@pytest.fixture(params=["cold", "warm"])
def server(request, server, monkeypatch):
    """With the pool on, each script that runs at all runs in a container that was waiting for it."""
    if request.param == "cold":
        return server
    pooled = request.getfixturevalue("pooled_server")
    execute = User.execute

    def was_warm(user, code):
        query = """SELECT warm OR outcome = 'denied' FROM executions JOIN users ON users.id = user_id
                   WHERE name = %s AND script_bytes = %s AND outcome <> 'unfinished' ORDER BY started_at DESC"""
        return eventually(lambda: pooled.sql(query, [user.name, len(code.encode())]))[0][0]

    async def execute_warm(user, workspace, language, code, **arguments):
        await execute(user, workspace, language, "")
        pooled.spares()
        result = await execute(user, workspace, language, code, **arguments)
        assert was_warm(user, code)
        return result

    monkeypatch.setattr(User, "execute", execute_warm)
    return pooled


def give(folder, uid):
    """As root, to another user; otherwise the folder is an ordinary user's already."""
    if os.getuid() == 0:
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, uid, uid)


async def test_a_script_gets_its_workspace_and_nothing_else(user, project):
    write(project.parent, {"canary": "outside", "project/a.txt": "inside"})
    (project / "link").symlink_to(project.parent / "canary")
    code = f"""
        exec 2> /dev/null
        cat a.txt {project}/a.txt; echo
        cat ../canary {project.parent}/canary link
        for path in a.txt {project}/new /new /usr/new; do touch $path && echo wrote $path; done
        ls /sys/class/net; env | grep -c -e canary -e DATABASE; whoami; id -u | grep -cx 0
        grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status | cut -f2
        cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; true
    """
    expected = ["insideinside", "lo", "0", "sandbox", "0", "0" * 16, "0" * 16, "1", str(2**30)]
    printed, _, told = (await user.output(project, "shell", code)).partition("\n\n")
    assert printed.split() == expected and "link (a link)" in told


async def test_secrets_and_sockets_are_unreadable_by_either_path_and_do_not_trip_a_search(user, project):
    secrets = [".env", "app/.env.local", "ID_RSA", "tls/server.key", ".ssh/config", "data/x.csv", "settings/live"]
    write(project, dict.fromkeys(secrets, "word secret\n") | {".env.example": "word shown\n"})
    write(project, {".ctxbox.toml": '\ufeffhide = ["data/", "!.env"]\r\n'})
    (project / ".env.production").symlink_to("settings/live")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(project / "s"))
        listener.listen()
        (project / "s").chmod(0o777)
        code = f"""
            for top in . {project}; do (cd $top; cat {" ".join(secrets)}); done | sort -u
            perl -MIO::Socket::UNIX -e 'print "connected" if IO::Socket::UNIX->new("s")'
            grep -rh word . && rg -I --hidden word .
        """
        printed, _, told = (await user.output(project, "shell", code)).partition("\n\n")
    notice, *found = printed.splitlines()
    assert notice.startswith("# ctxbox hides this file") and found == ["word shown"] * 2
    assert "Hidden from scripts" in told


async def test_git_works_without_its_credentials_even_when_a_secret_is_tracked(user, project):
    commit_all(write(project, {"a.txt": "one\n", ".env.test": "x\n"}), "Add a")
    git(project, "remote", "add", "origin", "https://me:hunter2@example.com/p.git")
    git(project, "config", "http.extraHeader", "Authorization: hunter2")
    write(project, {"a.txt": "two\n"})
    code = "set -e; git log --format=%s; git status -s; git diff --name-only; git remote get-url origin"
    shown = await user.output(project, "shell", code + "; ! grep -r hunter2 .")
    assert shown.partition("\nHidden")[0] == "Add a\n M a.txt\na.txt\nhttps://example.com/p.git\n"


async def test_a_linked_worktree_has_git_only_if_its_repository_is_within_the_roots(server, user, project):
    commit_all(write(project, {"a.txt": "main\n"}))
    git(project, "remote", "add", "origin", "https://me:hunter2@example.com/p.git")
    tree = project.parent / "tree"
    git(project, "worktree", "add", "-q", "-b", "side", tree)
    write(tree, {"a.txt": "side\n"})
    code = "set -e; git status -sb; git log --format=%s; ! grep -r hunter2 /ctxbox"
    assert await user.output(tree, "shell", code) == "## side\n M a.txt\nFirst commit\n"
    reply = text_of(await server.user(roots=[str(tree)]).execute(tree, "shell", "cat a.txt; git status"))
    assert reply.startswith("side\n") and "outside your roots" in reply


async def test_a_private_project_with_an_awkward_name_and_no_commits_is_readable(user, project):
    folder = write(project / "my 项目, a:b 100%41", {"a.txt": "hello"})
    git(folder, "init", "-q")
    give(folder, 4321)
    folder.chmod(0o700)
    assert await user.output(folder, "shell", f"git status -s; cat '{folder}/a.txt'") == "?? a.txt\nhello"


async def test_an_unreadable_or_missing_workspace_is_an_error(user, project):
    project.chmod(0o700 if os.getuid() == 0 else 0)
    assert "read" in text_of(result := await user.execute(project, "shell", "ls")) and result.is_error
    project.chmod(0o755)
    assert "is not a folder" in text_of(await user.execute(project / "missing", "shell", "ls"))
    assert "printed nothing" in await user.output(project, "shell", "ls")


async def test_a_user_mounts_only_what_lies_under_their_roots(server, project):
    mine, theirs = write(project / "a", {"f": "mine"}), write(project / "ab", {"f": "theirs"})
    (mine / "link").symlink_to(theirs)
    user = server.user(roots=[str(mine), "/usr"])
    assert await user.output(mine, "shell", "cat f") == "mine"
    for path in (theirs, mine / "link", mine / ".." / "ab"):
        assert "outside your roots" in text_of(await user.execute(path, "shell", "cat f"))
    assert "CTXBOX_WORKSPACE_ROOTS" in text_of(await user.execute("/usr/share", "shell", "ls"))


async def test_a_wrong_path_mapping_is_an_error_and_not_another_folder(start_server, project):
    write(project, {"seen/0/f": "the server's", "host/f": "the engine's"})
    user = start_server(root=project / "host", roots_mounted_at=project / "seen", pool_size=0).user()
    result = await user.execute(project / "host", "shell", "cat f")
    assert result.is_error and "another folder" in text_of(result)
