import contextlib
import os
import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.base.errors import InvalidInputError
from ctxbox.config.project import parse_project_config
from ctxbox.git.config import without_credentials
from ctxbox.sandbox.mounts.view import can_alias
from ctxbox.workspace.hidden import HiddenRules
from ctxbox.workspace.scan import Scan
from ctxbox.workspace.watch import KernelWatcher, OutOfWatchesError, PollingWatcher
from tests.support.projects import write


class ScarceWatcher(KernelWatcher):
    def watch(self, folder):
        if len(self._watches) > 3:
            raise OutOfWatchesError
        super().watch(folder)


@pytest.mark.parametrize("watcher", [KernelWatcher, PollingWatcher, ScarceWatcher])
def test_after_any_edits_the_scan_knows_exactly_the_secrets_there_are(tmp_path, watcher):
    chance = random.Random(7)

    def somewhere():
        return tmp_path.joinpath(*chance.choices("abc", k=chance.randint(1, 3)))

    edits = [
        lambda: write(somewhere(), {".env": ""}),
        lambda: write(somewhere(), {"plain": ""}),
        lambda: (somewhere() / "plain").rename(somewhere() / ".env"),
        lambda: (somewhere() / ".env").unlink(),
        lambda: somewhere().rename(somewhere()),
        lambda: shutil.rmtree(somewhere()),
    ]
    with contextlib.closing(Scan(str(tmp_path), HiddenRules(), 1000, watcher())) as scan:
        for _ in range(400):
            for edit in chance.choices(edits, k=chance.randint(0, 8)):
                with contextlib.suppress(OSError):
                    edit()
            if not scan.is_current():
                scan.refresh()
            assert set(scan.findings) == {os.path.relpath(path, tmp_path) for path in tmp_path.rglob(".env")}


def test_too_many_folders_is_an_error_every_time(tmp_path):
    write(tmp_path, {f"{n}/f": "" for n in range(5)})
    with contextlib.closing(Scan(str(tmp_path), HiddenRules(), 3)) as scan:
        for _ in range(2):
            assert not scan.is_current()
            with pytest.raises(InvalidInputError, match="CTXBOX_MAX_WORKSPACE_FOLDERS"):
                scan.refresh()


@pytest.mark.parametrize("path", ["/", "/usr", "/usr/lib/x", "/etc/x", "/opt", "/tmp", "/workspace/x", "/a/../usr"])
def test_the_alias_never_covers_a_system_folder(path):
    assert not can_alias(path)
    assert can_alias("/opt/shop") and can_alias("/usr/src/shop") and can_alias("/tmp/shop")


@given(
    st.text("ab:@#;?\"'/ %", max_size=6),
    st.sampled_from(["\n", "\r\n"]),
    st.permutations(
        [
            '[remote "origin"]\n url = https://me:SECRET{}SECRET@example.com/p.git',
            '[remote "query"] url = "https://example.com/p.git?token=SECRET{}"',
            '[url "https://SECRET{}@example.com"]\n insteadOf = x',
            "[http]\n extraHeader = x{} \\\n[user] name = SECRET",
            "[credential]\n helper = !echo SECRET{}",
            "[core]\n sshCommand = SECRET{}\n filemode = false",
        ]
    ),
)
def test_no_credential_survives_in_a_git_config(noise, newline, sections):
    kept = without_credentials("\n".join(section.format(noise) for section in sections).replace("\n", newline))
    assert "SECRET" not in kept and 'filemode = "false"' in kept


@pytest.mark.parametrize(
    ("content", "problem"),
    [(b"hide = [", "not valid TOML"), (b"hid = []", "unknown key 'hid'"), (b'hide = "a"', "must be a list")],
)
def test_a_bad_project_config_is_named(content, problem):
    with pytest.raises(InvalidInputError, match=problem):
        parse_project_config(content)
    assert parse_project_config('# 数据\r\nhide = ["数据/"]'.encode("utf-8-sig")).hide == ("数据/",)
