"""What is mounted is what was checked, and the check keeps up with a workspace that changes."""

import asyncio
import os

import pytest

from ctxbox.base.errors import InvalidInputError
from ctxbox.config.server import Settings
from ctxbox.sandbox.mounts.masks import Masks
from ctxbox.sandbox.mounts.views import Views
from ctxbox.workspace import scan
from ctxbox.workspace.host_paths import Folder, HostPaths
from ctxbox.workspace.ref import HostFolder, Mirror
from tests.support.projects import write
from tests.support.server import run_ctxbox

pytestmark = pytest.mark.anyio

CERTIFICATE = "# Issuer: X\n-----BEGIN CERTIFICATE-----\nAA\n-----END CERTIFICATE-----\n"


@pytest.fixture
def state(project):
    return project.parent / "state"


@pytest.fixture
def views(project, state):
    folder = Folder(str(state), str(state))
    views = Views(Settings(workspace_roots=[project.parent]), Masks(folder / "masks"), folder)
    yield views
    views.close()


def host_folder(folder, **fields):
    return HostFolder(str(folder), (str(folder),), **fields)


@pytest.mark.parametrize(("owner", "step"), [(HostPaths, "resolve"), (HostPaths, "permit"), (scan.Scan, "refresh")])
async def test_a_folder_that_is_swapped_for_a_link_at_any_step_is_refused(views, project, monkeypatch, owner, step):
    mine = write(project / "mine", {"f": "mine"})
    theirs = write(project / "theirs", {"f": "theirs"})
    (mount, *_) = (await views.of_host_folder(host_folder(mine))).mounts
    assert (mount.device, mount.inode) == (mine.stat().st_dev, mine.stat().st_ino)
    original = getattr(owner, step)

    def then_swap(*arguments, **options):
        result = original(*arguments, **options)
        if not mine.is_symlink():
            mine.rename(project / "aside")
            mine.symlink_to(theirs)
        return result

    monkeypatch.setattr(owner, step, then_swap)
    write(mine, {"new": ""})
    with pytest.raises(InvalidInputError, match=r"replaced|not a folder"):
        await views.of_host_folder(host_folder(mine))


@pytest.mark.parametrize("subfolder", ["link", "link/inner", "../..", "a\0"])
async def test_a_mirrors_subfolder_cannot_lead_out_of_it(views, project, state, subfolder):
    tree = write(state / "mirrors/1/a/tree", {"real/f": ""})
    (tree / "link").symlink_to(write(project, {"inner/f": ""}))
    assert (await views.of_mirror(Mirror("/p/real", str(tree), "real"))).subfolder == "real"
    with pytest.raises(InvalidInputError):
        await views.of_mirror(Mirror("/p/real", str(tree), subfolder))


async def test_a_checkout_is_not_shown_for_a_client_that_does_not_say_what_is_denied_in_it(views, project):
    write(project, {".git/HEAD": "", ".ctxbox.toml": 'hide = ["app/plan"]', "app/plan": "", "top": ""})
    for denied, hidden in [((("/top",),), ("plan", "../top")), (None, ("plan",))]:
        view = await views.of_host_folder(HostFolder(str(project / "app"), (str(project),), checkout_hide=denied))
        assert view.hidden == hidden
        assert any(mount.source == str(project) for mount in view.mounts) == (denied is not None)


async def test_a_config_further_down_hides_in_its_own_folder_from_the_next_call(views, project):
    write(project, {"a/.ctxbox.toml": "", "a/plan": "", "b/plan": ""})
    assert (await views.of_host_folder(host_folder(project))).hidden == ()
    write(project, {"a/.ctxbox.toml": 'hide = ["plan"]'})
    assert (await views.of_host_folder(host_folder(project))).hidden == ("a/plan",)


@pytest.mark.parametrize("config", ['hide = ["plan"]\nhistroy = false', 'hide = ["plan", "../x"]', 'hide = "plan"'])
async def test_a_mistake_in_a_config_further_down_hides_its_whole_folder(views, project, config):
    write(project, {"a/.ctxbox.toml": config, "a/plan": "", "b/plan": ""})
    assert (await views.of_host_folder(host_folder(project))).hidden == ("a",)


async def test_a_link_to_rules_is_followed_only_inside_the_project(views, project, tmp_path):
    write(project, {"rules": "plan", "a/plan": "", "a/open": "", "b/open": ""})
    (project / "a/.cursorignore").symlink_to("../rules")
    (project / "b/.cursorignore").symlink_to(write(tmp_path / "outside", {"rules": ""}) / "rules")
    view = await views.of_host_folder(host_folder(project))
    assert view.hidden == ("a/plan", "b") and "b/.cursorignore" in view.faults[0]


async def test_a_direct_client_obeys_the_users_own_settings_where_the_server_sees_them(views, project, monkeypatch):
    write(project, {".claude/settings.json": '{"permissions": {"deny": ["Read(~/shop/plan)"]}}'})
    shop = write(project / "shop", {"plan": "", "open": ""})
    monkeypatch.setattr("ctxbox.workspace.host_rules._likely_home", lambda _: str(project))
    assert (await views.of_host_folder(host_folder(shop))).hidden == ("plan",)


async def test_a_pem_file_shows_only_while_it_holds_nothing_but_certificates(views, project):
    write(project, {"certifi/cacert.pem": CERTIFICATE, "other.pem": "anything else"})
    assert (await views.of_host_folder(host_folder(project))).hidden == ("other.pem",)
    write(project, {"certifi/cacert.pem": CERTIFICATE + "-----BEGIN EC PRIVATE KEY-----"})
    assert (await views.of_host_folder(host_folder(project))).hidden == ("certifi/cacert.pem", "other.pem")


async def test_the_servers_own_files_are_hidden_in_a_workspace_that_holds_them(views, project, state):
    write(state, {"postgres-password": "x"})
    assert (await views.of_host_folder(host_folder(project.parent))).hidden == ("state",)


async def test_a_home_folder_is_refused_and_a_project_in_it_is_not(views, project, monkeypatch):
    monkeypatch.setenv("HOME", str(write(project, {".git/HEAD": "", "shop/a": ""})))
    for folder in (project, project.parent):
        with pytest.raises(InvalidInputError, match="home folder"):
            await views.of_host_folder(host_folder(folder))
    assert not (await views.of_host_folder(HostFolder(str(project / "shop"), (str(project),)))).subfolder


async def test_hundreds_of_workspaces_in_turn_are_each_listed_once(views, project, monkeypatch):
    folders = [write(project / str(number), {"f": ""}) for number in range(200)]
    for folder in folders:
        await views.of_host_folder(host_folder(folder))
    listed = []
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    write(folders[7], {".env": ""})
    hidden = [(await views.of_host_folder(host_folder(folder))).hidden for folder in folders]
    assert listed == [str(folders[7])]
    assert [number for number, paths in enumerate(hidden) if paths] == [7]


@pytest.mark.parametrize("gone", ["work/sub/.env", "work"])
async def test_a_view_knows_when_it_can_no_longer_be_mounted(views, project, gone):
    folder = write(project / "work", {"sub/.env": "", "plain": ""})
    view = await views.of_host_folder(host_folder(folder))
    (folder / "plain").unlink()
    assert not view.has_lost_a_path()
    (project / gone).rename(project / "elsewhere")
    assert view.has_lost_a_path()
    write(folder, {"sub/.env": ""})
    assert view.has_lost_a_path() == (gone == "work")  # that is another folder


async def test_a_secret_that_comes_and_goes_fails_no_call(user, project):
    async def flicker():
        while True:
            write(project, {"test.key": "x"})
            await asyncio.sleep(0.05)
            (project / "test.key").unlink()
            await asyncio.sleep(0.1)

    flickering = asyncio.create_task(flicker())
    try:
        for _ in range(8):
            assert await user.output(project, "shell", "echo 1", timeout=120_000) == "1\n"
    finally:
        flickering.cancel()


@pytest.mark.parametrize("roots", [None, []])
def test_a_client_in_the_home_folder_is_refused_whether_mounted_or_mirrored(server, project, roots):
    user = server.user() if roots is None else server.user(roots=roots)
    done = run_ctxbox("exec", "shell", env=user.env | {"HOME": str(project)}, cwd=project, input="ls")
    assert done.returncode and "home folder" in done.stderr
