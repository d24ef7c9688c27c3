"""A script that reaches for what it cannot see is told so, and one that does not is told nothing."""

import asyncio
import hashlib
import os

import pytest

from ctxbox.client.sync.spelt_files import MAX_SPELT_BYTES
from ctxbox.sandbox.report import NO_OUTPUT
from tests.support.mirrors import mirrors_of
from tests.support.projects import commit_all, git, write
from tests.support.server import text_of

pytestmark = pytest.mark.anyio

NOT_MIRRORED = "Not mirrored"

# Each builds its path as it runs, and swallows the failure.
QUIET_READERS = {
    "python": "import os; print(os.path.exists('lo' + 'gs/app' + '.log'))",
    "javascript": "console.log(require('fs').existsSync('lo' + 'gs/app' + '.log'))",
    "go": 'package main\nimport "os"\nfunc main() { os.ReadFile("lo" + "gs/app" + ".log") }',
    "rust": 'fn main() { let _ = std::fs::read(format!("{}gs/app.{}", "lo", "log")); }',
}


@pytest.fixture
def remote(server):
    """A user for whom the server can mount nothing."""
    return server.user(roots=[])


@pytest.fixture
def shop(project):
    ignored = ["logs/app.log", "logs/old/1.log", "debug.tmp", "node_modules/left/index.js", "src/__pycache__/a.pyc"]
    write(project, {".gitignore": "logs/\n*.tmp\nnode_modules/\n__pycache__/\n.env\n", "src/a.py": "ERROR = 1\n"})
    commit_all(write(project, {".ctxbox.toml": 'hide = ["customers/"]'}))
    write(project, {".venv/.gitignore": "*", ".venv/lib/x.py": "", ".git/info/exclude": "customers"})
    return write(project, dict.fromkeys([*ignored, ".env", "customers/all.csv"], "ERROR canary\n"))


async def run(client, code, language="shell", **arguments):
    return text_of(await client.call_tool("ctx_execute", {"language": language, "code": code, **arguments}))


@pytest.mark.parametrize(
    ("language", "code", "named"),
    [
        ("shell", "n=app; grep ERROR logs/$n.log 2>/dev/null | wc -l", "logs/"),
        ("shell", "cd logs; d=old; cat $d/1.log 2>&-; true", "logs/"),
        ("shell", "e=tmp; cat *.$e | grep -c ERROR | cat", "debug.tmp"),
        ("shell", "grep -rl ERROR . | wc -l", "debug.tmp, logs/"),
        ("shell", "rg -c ERROR; d=lo; echo ${d}gs/*", "logs/"),
        ("shell", "rg -u -c ERROR | wc -l", "logs/"),
        ("shell", "cd logs; n=app; test -e $n.log; sleep 60", "logs/"),
        ("python", "from glob import glob; print(glob('logs/*/*.json'))", "logs/"),
        ("python", "import os; print(sum(len(files) for _, _, files in os.walk('.')))", "logs/"),
        ("javascript", "import left from 'left'; console.log(left)", "node_modules/left"),
        *((language, code, "logs/") for language, code in QUIET_READERS.items()),
    ],
)
async def test_a_reach_for_an_ignored_path_is_named_whatever_the_exit_code(remote, shop, language, code, named):
    async with remote.bridge(shop) as client:
        reply = await run(client, code, language, timeout=10_000 if "sleep" in code else 240_000)
    note = reply[reply.index(NOT_MIRRORED) :]
    assert named in note and "`include`" in note and "ERROR canary" not in reply


async def test_a_run_that_reaches_for_nothing_missing_has_a_clean_reply(remote, shop):
    async with remote.bridge(shop) as client:
        searched = await run(client, "rg -l --sort=path ERROR; git status -s; git grep -c ERROR")
        assert searched.startswith("src/a.py\nsrc/a.py:1\n\nHidden") and NOT_MIRRORED not in searched
        assert await run(client, "grep -rl ERROR src; ls | wc -l; stat -c %s *.tmp") == "src/a.py\n4\n13\n"
        assert "compiled files" in await run(client, "find src -name '*.pyc' | wc -l")
        assert await run(client, "test -e logs/never.log || echo absent") == "absent\n"
        assert await run(client, "import src.a; print({'customers': 1}['customers'])", "python") == "1\n"
        assert await run(client, "console.log(require('path').sep, !process.env)", "javascript") == "/ false\n"
        assert await run(client, "import YAML from 'yaml'; console.log(YAML.parse('1'))", "javascript") == "1\n"
        assert NOT_MIRRORED not in await run(client, "import no_such_module", "python")
        assert await run(client, "cat logs/*.log logs/*/* *.tmp | wc -l", include=["logs", "*.tmp"]) == "3\n"


async def test_a_name_in_a_very_full_folder_is_noticed_though_it_has_no_trap(server, remote, project):
    write(project, {f"data/{number}.csv": "x" for number in range(2100)} | {".gitignore": "data/"})
    commit_all(project)
    async with remote.bridge(project) as client:
        assert await run(client, "git config core.checkstat") == "minimal\n"
        (mirrored,) = mirrors_of(server, remote).glob("*/tree/data")
        name, *_ = set(os.listdir(project / "data")) - set(os.listdir(mirrored))
        os.truncate(project / "data" / name, MAX_SPELT_BYTES + 1)
        assert f"ignores it: data/{name}." in await run(client, f"cat data/{name} 2>&- | wc -c")
        os.truncate(project / "data" / name, 1)
        assert await run(client, f"cat data/{name}", include=[f"data/{name}"]) == "x"


async def test_a_script_that_opens_an_ignored_file_is_told_whatever_runs_beside_it(remote, shop):
    async with remote.bridge(shop) as client:
        reader = run(client, "import time; time.sleep(2); print(len(open('debug.t' + 'mp').read()))", "python")
        neighbour = run(client, "import time; time.sleep(4); print(2**10)", "python")
        read, _ = await asyncio.gather(reader, neighbour)
        assert "ignores it: debug.tmp." in read
        assert await run(client, "print(2**10)", "python") == "1024\n"


async def test_an_ignored_file_that_a_script_spells_out_is_brought_unless_it_is_hidden_or_large(remote, shop):
    write(shop, {"logs/big.log": bytes(MAX_SPELT_BYTES + 1), "logs/old/credentials.json": "ERROR canary"})
    async with remote.bridge(shop) as client:
        assert await run(client, f"cat logs/old/1.log {shop}/debug.tmp | wc -l") == "2\n"
        assert await run(client, "print(len(open('./logs/app.log').read()))", "python") == "13\n"
        hidden = await run(client, "cat .env logs/old/credentials.json")
        assert "canary" not in hidden and "settings: .env, logs/old/credentials.json." in hidden
        assert "ignores it: logs/big.log." in await run(client, "wc -c logs/big.log")


async def test_ignored_files_are_brought_by_a_glob_and_after_cd_with_no_note(remote, shop):
    write(shop, {"logs/a.csv": "1\n", "logs/b.csv": "2\n", "logs/c.txt": "3\n", "logs/credentials.json": "canary"})
    async with remote.bridge(shop) as client:
        missed = await run(client, "n=app; cat logs/*.$n logs/$n.log; echo logs/old/x")
        assert NOT_MIRRORED in missed and "(a link)" not in missed
        assert await run(client, "cat logs/*.csv") == "1\n2\n"
        assert await run(client, "cd logs && cat c.txt") == "3\n"
        assert await run(client, "cat *.tmp") == "ERROR canary\n"
        assert "canary" not in await run(client, "cat logs/*.json")
        assert NOT_MIRRORED in await run(client, "cat logs/*/*.gz")


async def test_the_projects_own_toolchain_is_sent_to_the_agents_shell_before_any_upload(server, remote, shop):
    write(shop, {".venv/pyvenv.cfg": "home = /opt/python", ".venv/bin/pytest": "#!/opt/python/bin/python"})
    async with remote.bridge(shop) as client:
        refusal = await run(client, ".venv/bin/pytest", include=[".venv"])
        assert "`ctxbox run -- " in refusal and not list(mirrors_of(server, remote).glob("*/tree"))
        for code in (
            "cargo test",
            "pytest -q 2>&1 | tail -5",
            "python3 -m pytest",
            ".venv/bin/pytest",
            "mvn test | tail -3",
        ):
            reply = await run(client, code)
            assert "`ctxbox run -- " in reply and "administrator" not in reply and "`include`" not in reply
        assert await run(client, "cat .venv/lib/*.py", include=[".venv/lib"]) == NO_OUTPUT


async def test_the_cause_of_a_failure_comes_before_what_was_not_mirrored(remote, shop):
    async with remote.bridge(shop) as client:
        reply = await run(client, "import glob; glob.glob('**/*.log', recursive=True); import scipy", "python")
    assert reply.index("`scipy` is not installed") < reply.index("ModuleNotFoundError") < reply.index(NOT_MIRRORED)


async def test_the_file_tools_and_the_terminal_are_told_too(remote, shop):
    async with remote.bridge(shop) as client:
        script = {"path": "src/a.py", "language": "shell", "code": "e=tmp; cat *.$e > /dev/null; echo 1"}
        assert "debug.tmp" in text_of(await client.call_tool("ctx_execute_file", script))
        assert "Hidden" in text_of(await client.call_tool("ctx_execute_file", script | {"path": ".env"}))
        indexed = text_of(await client.call_tool("ctx_index", {"path": "."}))
        assert indexed.startswith("Indexed 3 files") and NOT_MIRRORED not in indexed
        assert (await run(client, "grep -Rs canary . | wc -l")).startswith("0\n")
    done = remote.ctxbox("exec", "shell", cwd=shop, input="d=logs; cat $d/app.log 2>&- | wc -l")
    assert (done.stdout, done.returncode) == ("0\n", 0) and "logs/app.log" in done.stderr


@pytest.mark.parametrize("is_mirrored", [False, True])
async def test_a_script_that_names_a_hidden_or_outside_path_is_told(user, remote, shop, is_mirrored):
    write(shop.parent, {"notes/todo.txt": "x"})
    async with (remote if is_mirrored else user).bridge(shop) as client:
        code = "cat .env customers/*.csv ../notes/todo.txt ../notes/never.txt 2>&- | grep -c ERROR | cat"
        reply = await run(client, code)
        assert reply.startswith("0\n") and "Hidden from scripts" in reply and "never" not in reply
        assert all(path in reply for path in (".env", "customers", "../notes/todo.txt"))
        assert await run(client, "grep -r --exclude=.env -c ERROR src/a.py") == "1\n"


@pytest.mark.parametrize("has_placeholder", [False, True])
@pytest.mark.parametrize("is_mirrored", [False, True])
async def test_a_subfolder_obeys_its_checkouts_rules_and_has_git(user, remote, project, is_mirrored, has_placeholder):
    rules = {".ctxbox.toml": 'hide = ["app/plan", "/budget"]', ".cursorignore": "/denied", ".gitignore": "*.log"}
    commit_all(write(project, rules | dict.fromkeys(["app/a", "app/plan", "budget", "denied", "top"], "one\n")))
    write(project, dict.fromkeys(["app/plan", "budget", "denied"], "canary") | {"app/a": "two\n", "top": "two\n"})
    write(project, {"app/run.log": "ran\n"})
    if has_placeholder:
        (project / "app/.git").mkdir()
    async with (remote if is_mirrored else user).bridge(project / "app") as client:
        code = "pwd; git log --format=%s; git status -s; git diff --stat -- . | wc -l; cat a"
        code += f"; grep -rs --exclude=*.log canary . {project} | cat"
        assert (await run(client, code)).partition("\nHidden")[
            0
        ] == "/workspace\nFirst commit\n M a\n M ../top\n2\ntwo\n"
        assert f"{project}/top" in await run(client, "cat ../top | wc -l")
        assert await run(client, f"cat {project}/top") == "two\n"
        assert ("ignores it: run.log." in await run(client, "e=log; cat *.$e")) == is_mirrored
        assert await run(client, "cat run.log") == "ran\n"


async def test_a_subfolder_never_widens_a_users_roots(server, project):
    commit_all(write(project, {".ctxbox.toml": 'hide = ["plan"]', "app/plan": "canary", "app/a": "1", "top": "canary"}))
    user = server.user(roots=[str(project / "app")])
    code = f"grep -rs canary . {project} /ctxbox; cat a; git log 2>&- | cat"
    reply = await user.output(project / "app", "shell", code)
    assert reply.startswith("1\n") and "outside your roots" in reply and "canary" not in reply


@pytest.mark.parametrize("is_mirrored", [False, True])
async def test_an_unusual_clone_has_git_or_says_why_not(user, remote, project, is_mirrored):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 5\n".format(
        hashlib.sha256(b"large").hexdigest()
    )
    origin = write(project / "origin", {"a": "1", "big.bin": pointer, ".gitattributes": "*.bin filter=lfs"})
    commit_all(write(commit_all(origin), {"a": "2"}), "Second")
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(project, "clone", "-q", "--reference", origin, f"file://{origin}", "borrower")
    git(project, "clone", "-q", "--filter=blob:none", f"file://{origin}", "partial")
    git(project, "clone", "-q", "--separate-git-dir", project / "store", origin, "separate")
    git(project / "separate", "config", "core.repositoryformatversion", "1")
    with (project / "store/config").open("a") as config:
        config.write("[extensions]\n\trelativeWorktrees = true\n")
    write(project / "separate", {"big.bin": "large"})

    async def reply_in(name, code):
        async with (remote if is_mirrored else user).bridge(project / name) as client:
            return await run(client, code)

    assert await reply_in("separate", "git log --oneline | wc -l; git diff --name-only") == "2\n"
    assert "partial clone" in await reply_in("partial", "git show HEAD~:a | cat")
    borrowed = await reply_in("borrower", "git log --oneline | wc -l")
    assert "git repack" in borrowed if is_mirrored else borrowed == "2\n"


@pytest.mark.parametrize("is_mirrored", [False, True])
async def test_a_file_in_another_worktree_is_refused_with_the_way_to_reach_it(user, remote, project, is_mirrored):
    who = remote if is_mirrored else user
    main, other = write(project / "main", {"a.txt": "first"}), project / "other"
    commit_all(main)
    git(main, "worktree", "add", "-q", str(other))
    file = write(other, {"a.txt": "second"}) / "a.txt"
    async with who.bridge(main) as client:
        by_path = await client.call_tool("ctx_execute_file", {"path": str(file), "language": "shell", "code": "true"})
        by_script = await client.call_tool("ctx_execute", {"language": "shell", "code": f"cat '{file}'"})
    assert all("another worktree, run `ctxbox exec" in text_of(reply) for reply in (by_path, by_script))
    assert who.ctxbox("exec", "shell", cwd=other, input="cat a.txt").stdout == "second"
