import re

import pytest

from tests.support.projects import write
from tests.support.server import text_of

pytestmark = pytest.mark.anyio


async def test_a_backup_restores_tokens_sessions_and_outputs_and_a_damaged_one_changes_nothing(stack, tmp_path):
    laptop, backup = stack.laptop(user := stack.user()), tmp_path / "备份 1.dump"
    write(laptop.project, {"a.txt": "mirrored\n"})
    laptop.hook("UserPromptSubmit", prompt="Build the numbat")
    assert laptop.run("ctxbox", "exec", "shell", input="cat a.txt").stdout == "mirrored\n"
    handle = re.search(r"out_\w+", await user.output(None, "shell", "seq 9000; echo quokka"))[0]
    revoked = stack.user()
    stack.script("backup", backup)
    assert backup.stat().st_mode & 0o077 == 0
    laptop.run("ctxbox", "purge", "--all", "--yes")
    later = stack.user()
    stack.user("--admin").request("POST", "/v1/tokens/revoke", json={"target": revoked.name}).raise_for_status()

    (tmp_path / "half").write_bytes(backup.read_bytes()[: backup.stat().st_size // 2])
    for arguments in ((tmp_path / "half", "--yes"), (backup,)):  # the second is not confirmed
        refused = stack.script("restore", *arguments, check=False)
        assert refused.returncode and "nothing was changed" in refused.stderr
    assert later.request("GET", "/v1/whoami").is_success and "numbat" not in laptop.restore()

    stack.script("restore", backup, "--yes")
    stack.wait()
    assert [each.request("GET", "/v1/whoami").status_code for each in (later, revoked)] == [401, 401]
    assert "numbat" in laptop.restore()
    assert handle in text_of(await user.call("ctx_search", queries=["quokka"]))
    assert laptop.run("ctxbox", "exec", "shell", input="cat a.txt").stdout == "mirrored\n"
