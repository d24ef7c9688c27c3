"""The stack as `scripts/up` leaves it, for a team and for one developer."""

import os

import pytest

from tests.support.projects import commit_all, write
from tests.support.server import text_of

pytestmark = pytest.mark.anyio


def test_scripts_up_takes_a_fresh_clone_to_a_first_script(stack):
    assert "Hello from Python" in stack.up_output and str(stack.ca_file) in stack.up_output
    assert stack.compose("port", "server", "8765").startswith("127.0.0.1:")
    assert stack.run(stack.bin / "ctxbox", "audit").stdout.count("succeeded") >= 1


async def test_two_laptops_sync_run_and_compact_over_tls_and_see_only_their_own_work(stack):
    laptops = {animal: stack.laptop(stack.user()) for animal in ("numbat", "quokka")}
    for animal, laptop in laptops.items():
        commit_all(write(laptop.project, {"name.txt": "unnamed\n", ".gitignore": ".env\n"}), f"Start the {animal}")
        write(laptop.project, {".env": "hunter2"})
        laptop.run("ctxbox", "init", "--agent", "claude-code")
        laptop.hook("UserPromptSubmit", prompt=f"Name it {animal}. No Celery.")

    for animal, laptop in laptops.items():
        async with stack.bridge(laptop) as client:
            script = {"language": "shell", "code": "cat name.txt; git log --format=%s; grep -rs hunter2 .; true"}
            reply = text_of(await client.call_tool("ctx_execute", script))
            assert reply.startswith(f"unnamed\nStart the {animal}\n\nHidden")
            write(laptop.project, {"name.txt": f"{animal}!\n"})
            laptop.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": str(laptop.project / "name.txt")})
            reply = text_of(await client.call_tool("ctx_execute", script))
            assert reply.startswith(f"{animal}!\nStart the {animal}\n\nHidden")

    for animal, laptop in laptops.items():
        laptop.hook("PreCompact")
        snapshot = laptop.restore()
        assert [each for each in laptops if each in snapshot] == [animal]
        assert "name.txt" in snapshot and "No Celery" in snapshot
    assert "mirrored" in laptop.run("ctxbox", "doctor", "--language", "shell").stdout


async def test_running_it_again_with_roots_mounts_them_and_keeps_the_tokens(stack, project):
    first = commit_all(write(project / "my 项目, v:1", {"a.txt": "hello\n", ".env": "secret"}))
    second = write(project / "other" / "private", {"b.txt": "private\n"})
    if os.getuid() == 0:
        os.chown(second, 4321, 4321)
    second.chmod(0o700)
    earlier = stack.user()
    with stack.restoring_env():
        stack.script("up", first, second.parent)
        code = "cat a.txt; grep secret .env; git log --format=%s; stat -c %i a.txt"
        printed = stack.run(stack.bin / "ctxbox", "exec", "shell", cwd=first, input=code).stdout
        assert printed == f"hello\nFirst commit\n{(first / 'a.txt').stat().st_ino}\n"

        teammate = stack.user("--root", str(second))
        assert await teammate.output(second, "python", "print(open('b.txt').read(), end='')") == "private\n"
        assert (await teammate.execute(first, "shell", "ls")).is_error
        assert await earlier.output(None, "shell", "echo still") == "still\n"
