"""Git in a sandbox shows a notice for hidden files, and otherwise answers as on the laptop: mounted or mirrored."""

import asyncio
import json
import os
import subprocess

import pytest

from tests.support.mirrors import mirrors_of, objects_in
from tests.support.projects import commit_all, git, write
from tests.support.server import text_of, until

pytestmark = pytest.mark.anyio

NOTICE = "ctxbox hides this file"
HIDDEN = (".env", "customers/list.csv", "private/plan", "data/people.csv")
RULES = {
    ".ctxbox.toml": 'hide = ["customers/"]',
    ".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(./private/**)"]}}),
    "data/.ctxbox.toml": 'hide = ["people.csv"]',
}
SHOWING_HIDDEN_FILES = (
    "git log -p",
    "git log -p --all --reflog",
    "git show HEAD:.env",
    "git show HEAD~:customers/list.csv",
    "git cat-file -p HEAD:private/plan",
    "git -C data show HEAD:./people.csv",
    "git show HEAD~2:gone.key",
    "git show HEAD~3:notes.txt",
    "git diff HEAD~",
    "git diff --cached",
    "git status -v",
    "git grep -h .",
    "git grep -h . HEAD~",
    "git blame HEAD -- .env",
    "git stash show -p",
    "git archive HEAD | tar xO",
    "git clone -q . /tmp/clone && cat /tmp/clone/.env",
    "cp -r . /tmp/copy && git -C /tmp/copy show HEAD:.env",
)
AS_ON_THE_LAPTOP = (
    "git log -p -- app.py",
    "git blame HEAD -- app.py",
    "git diff -- app.py .env.example",
    "git stash show -p | grep stashed",
    "git show HEAD:.env.example HEAD:__init__.py",
    "git grep word -- app.py",
    "git log --all --format=%H%d",
    "git status --short -- app.py .env.example",
)


@pytest.fixture(params=["mounted", "mirrored"])
def who(request, server, user):
    return server.user(roots=[]) if request.param == "mirrored" else user


async def shell(client, code):
    return text_of(await client.call_tool("ctx_execute", {"language": "shell", "code": code}))


def on_laptop(project, command):
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    command = command.replace("git ", "git -c safe.directory='*' ")
    return subprocess.run(["bash", "-c", command], cwd=project, env=environment, capture_output=True, text=True).stdout


def make_history(project):
    commit_all(write(project, RULES | {"notes.txt": "canary before its move\n", "app.py": "word 0\n"}))
    commit_all(write(project, {"notes.txt": "canary at its move\n", "gone.key": "canary gone\n"}))
    git(project, "mv", "notes.txt", "notes.key")
    git(project, "rm", "-q", "gone.key")
    twins = {".env.example": "KEY=\n", ".env.local": "KEY=\n", "__init__.py": "", ".env.test": ""}
    for version in (1, 2):
        write(project, {name: f"canary {name} {version}\n" for name in HIDDEN})
        commit_all(write(project, twins | {"app.py": f"word {version}\n"}))
    git(write(project, {".env": "canary in a stash\n", "app.py": "stashed\n"}), "stash", "-q")
    git(write(project, {".env": "canary staged\n"}), "add", ".env")
    write(project, {"app.py": "word 3\n", ".env.example": "KEY=\nMORE=\n"})


def counting(commands):
    """A script that prints, for each command, how many of its lines have the secret and whether any has the notice."""
    check = 'text=$({} 2>&1); echo "$(grep -c canary <<< "$text") $(grep -cm1 "{}" <<< "$text")"'
    return "\n".join(check.format(f"{{ {command}; }}", NOTICE) for command in commands)


async def test_ordinary_commands_show_a_notice_for_hidden_files_and_the_rest_as_it_is(server, who, project):
    make_history(project)
    async with who.bridge(project) as client:
        for commands in (SHOWING_HIDDEN_FILES, SHOWING_HIDDEN_FILES[::-1]):  # the second starts from what was found
            counts = (await shell(client, counting(commands))).splitlines()
            assert dict(zip(commands, counts, strict=False)) == dict.fromkeys(commands, "0 1")
        script = "; ".join(AS_ON_THE_LAPTOP)
        assert (await shell(client, script)).startswith(on_laptop(project, script))
        assert (await shell(client, "git tag new 2> /dev/null || echo refused")).startswith("refused")
    for tree in mirrors_of(server, who).glob("*/tree"):
        assert b"canary" not in objects_in(tree) and b"word 1" in objects_in(tree)


async def test_a_diff_or_a_search_hides_as_much_when_it_is_a_scripts_first_git_command(user, project):
    make_history(project)
    for command in ("git grep -h .", "git diff HEAD", "git grep -h . HEAD~", "git diff stash", "git diff @~2..@"):
        assert (await user.output(project, "shell", counting([command]))).startswith("0 1\n"), command


async def test_an_unstaged_edit_to_a_hidden_file_is_named_since_git_cannot_see_it(who, project):
    commit_all(write(project, {".env": "A=1\n", "app.py": "1\n"}))
    async with who.bridge(project) as client:
        write(project, {"app.py": "22\n"})
        assert await shell(client, "git status --short") == " M app.py\n"
        write(project, {".env": "A=22\n"})
        reply = await shell(client, "git status --short")
        assert reply.startswith(" M app.py\n") and reply.endswith("may miss some in .env.")
        assert "may miss" not in await shell(client, "git log --format=%s")


async def test_a_direct_client_is_protected_too_in_a_worktree_and_below_its_top(user, project):
    make_history(project)
    git(project, "worktree", "add", "-q", linked := project.parent / "linked")
    commands = ["git log -p", "git show HEAD:customers/list.csv", "git show HEAD:private/plan", "git stash show -p"]
    for folder in (project, linked, linked / "data"):
        assert (await user.output(folder, "shell", counting(commands))).startswith("0 1\n" * len(commands))


async def test_a_new_rule_and_a_new_commit_count_from_the_next_call(who, project):
    commit_all(write(project, {"plan": "canary\n"}))
    async with who.bridge(project) as client:
        assert await shell(client, "git show HEAD:plan") == "canary\n"
        write(project, {".ctxbox.toml": 'hide = ["plan"]'})
        assert NOTICE in await shell(client, "git show HEAD:plan")
        assert (await shell(client, counting(["git grep ."]))).startswith("0 1\n")
        commit_all(write(project, {"plan": "another canary\n"}))
        assert (await shell(client, counting(["git grep ."]))).startswith("0 1\n")
        assert (await shell(client, counting(["git log -p"]))).startswith("0 1\n")
        (project / ".ctxbox.toml").unlink()
        assert await shell(client, "git show HEAD~:plan") == "canary\n"


async def test_what_git_has_found_out_reaches_the_next_call_even_after_a_timeout(user, project):
    blob = git(commit_all(write(project, {".env": "canary"})), "rev-parse", "HEAD:.env").strip()
    look = f"grep -qs {blob} /tmp/.ctxbox/git-surveys && echo known || echo unknown"
    assert await user.output(project, "shell", look) == "unknown\n"
    assert (await user.execute(project, "shell", "git show; sleep 60", timeout=8000)).is_error
    assert await user.output(project, "shell", look) == "known\n"


async def test_a_search_finds_no_hidden_file_among_gits_own_copies(user, project):
    copies = [".git/lfs/objects/ab/cd/abcd", ".git/rr-cache/ab/preimage", ".git/rebase-merge/patch"]
    write(commit_all(write(project, {"lfs/notes": "word"})), dict.fromkeys(copies, "word"))
    assert await user.output(project, "shell", "grep -rlx word .") == "./lfs/notes\n"


async def test_a_call_waits_while_git_switches_branches(who, project):
    names = [f"{number}.txt" for number in range(4)]
    commit_all(write(project, dict.fromkeys(names, "main\n") | {".gitattributes": "*.txt filter=slow"}))
    git(project, "switch", "-qc", "other")
    commit_all(write(project, dict.fromkeys(names, "other\n")))
    async with who.bridge(project) as client:
        slowly = ("-c", "filter.slow.smudge=sleep 1; cat")
        switching = asyncio.create_task(asyncio.to_thread(git, project, *slowly, "switch", "main"))
        await until((project / ".git/index.lock").exists)
        assert await shell(client, "cat *.txt") == "main\n" * 4
        await switching


async def test_a_submodule_with_a_hidden_file_is_clean_and_keeps_it_hidden(who, project):
    library = commit_all(write(project.parent / "library", {".npmrc": "canary\n", "lib": "one\n"}))
    commit_all(write(project, {"a": "1"}))
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor")
    commit_all(project)
    commands = ["git -C vendor log -p", "git submodule foreach git show HEAD:.npmrc", "git show --submodule=diff"]
    async with who.bridge(project) as client:
        assert await shell(client, "git status --short; git diff; echo clean") == "clean\n"
        assert (await shell(client, counting(commands))).startswith("0 1\n" * len(commands))
        assert "canary" not in await shell(client, "git grep --recurse-submodules -h . HEAD")
        write(project, {"vendor/lib": "two\n"})
        assert await shell(client, "git status --short") == " m vendor\n"


async def test_git_has_the_laptops_identity_ignore_rules_and_time_zone(who, project, tmp_path, monkeypatch):
    for author, moment in (("me", "2026-03-01T23:30:00-08:00"), ("other", "2026-03-02T09:00:00-08:00")):
        monkeypatch.setenv("GIT_AUTHOR_EMAIL", f"{author}@example.com")
        monkeypatch.setenv("GIT_COMMITTER_DATE", moment)
        commit_all(write(project, {"a": author}), f"By {author}")
    config = f"[user]\n email = me@example.com\n[core]\n excludesFile = {tmp_path}/ignore"
    write(tmp_path, {"gitconfig": config, "ignore": "*.bak"})
    write(project, {"a.bak": "", "new": ""})
    laptop = {"TZ": "America/Los_Angeles", "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    code = """git log --format=%s --author="$(git config user.email)"
        git log --format=%s --since='2026-03-01 00:00' --until='2026-03-01 23:59'
        git status --short; date -d @0 +%H"""
    async with who.bridge(project, env=laptop) as client:
        assert await shell(client, code) == "By me\nBy me\n?? new\n16\n"


async def test_blame_passes_over_the_commits_that_the_laptops_git_ignores(who, project):
    commit_all(write(project, {"a": "one\n"}), "Write it")
    commit_all(write(project, {"a": "  one\n"}), "Reformat it")
    write(project, {"ignored-commits": git(project, "rev-parse", "HEAD")})
    async with who.bridge(project) as client:
        assert await shell(client, "git blame -p a | grep summary") == "summary Reformat it\n"
        git(project, "config", "blame.ignoreRevsFile", "ignored-commits")
        assert await shell(client, "git blame -p a | grep summary") == "summary Write it\n"
