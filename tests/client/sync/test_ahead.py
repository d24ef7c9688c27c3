"""What a sync that no call has asked for leaves alone."""

import pytest

from ctxbox.base.errors import InvalidInputError
from ctxbox.client.sync import mirror
from ctxbox.git.checkouts import note_initialised
from ctxbox.git.project import project_id
from tests.support.projects import commit_all, write
from tests.support.server import run_ctxbox


def test_a_folder_without_git_travels_only_once_a_call_has_used_it(laptop, project):
    write(project, {"letter": "one"})
    with pytest.raises(InvalidInputError, match="only when a call needs it"):
        laptop.sync(is_prewarm=True)
    assert laptop.sent == []
    laptop.sync()
    write(project, {"letter": "two"})
    assert (laptop.sync(is_prewarm=True) / "letter").read_text() == "two"


def test_a_clone_that_came_wired_travels_only_once_this_user_has_run_init_in_it(laptop, project, user, tmp_path):
    commit_all(write(project, {"a": "a", ".mcp.json": "{}"}))
    environment = user.env | {"CTXBOX_HOME": str(tmp_path / "ctxbox")}
    run_ctxbox("init", "--agent", "other", "--dry-run", env=environment, cwd=project)
    with pytest.raises(InvalidInputError, match="only when a call needs it"):
        laptop.sync(is_prewarm=True)
    assert laptop.sent == []
    run_ctxbox("init", "--agent", "other", env=environment, cwd=project)
    assert (laptop.sync(is_prewarm=True) / "a").read_text() == "a"


def test_a_project_can_keep_its_files_back_until_a_call(laptop, project):
    commit_all(write(project, {"a": "a", ".ctxbox.toml": "sync_ahead = false"}))
    note_initialised(project_id(str(project)))
    with pytest.raises(InvalidInputError, match="only when a call needs it"):
        laptop.sync(is_prewarm=True)
    assert laptop.sent == []
    (project / ".ctxbox.toml").unlink()
    assert (laptop.sync(is_prewarm=True) / "a").read_text() == "a"


def test_a_large_upload_is_left_to_the_call_which_still_gets_the_whole_checkout(laptop_at, project, monkeypatch):
    commit_all(write(project, {"api/a": "a", "large": "x" * 2**20}))
    note_initialised(project_id(str(project)))
    monkeypatch.setattr(mirror, "MAX_PREWARM_BYTES", 2**20)
    laptop = laptop_at(project / "api")
    with pytest.raises(InvalidInputError, match="cannot mirror"):
        laptop.sync(is_prewarm=True)
    assert laptop.sent == []
    assert (laptop.sync() / "large").exists()
