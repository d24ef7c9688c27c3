"""Gives each call a view that is true at the moment it asks."""

import os
import posixpath
import time
from dataclasses import replace
from functools import partial

from ctxbox.base.errors import DeniedError, InvalidInputError
from ctxbox.base.path_patterns import literal
from ctxbox.config.packages import Packages
from ctxbox.config.project import load_project_config
from ctxbox.config.server import Settings
from ctxbox.git.gaps import GitGap
from ctxbox.git.outside import GitFolders, git_folders_of
from ctxbox.protocol.workspace import HideLists
from ctxbox.sandbox.mounts.git_files import git_files
from ctxbox.sandbox.mounts.layout import Layout, Tree, build_view, inspect_tree, system_mounts
from ctxbox.sandbox.mounts.masks import Masks
from ctxbox.sandbox.mounts.view import NOBODY, View, can_alias
from ctxbox.workspace.checkout import folders_from_top, is_home
from ctxbox.workspace.hidden import home_folder_refusal
from ctxbox.workspace.host_paths import CheckedFolder, Folder, HostPaths, check_folder, is_within
from ctxbox.workspace.host_rules import Governing, rules_of_host_folder, rules_of_mirror
from ctxbox.workspace.ref import HostFolder, Mirror, WorkspaceRef
from ctxbox.workspace.rule_files import MalformedRulesError, restated
from ctxbox.workspace.scans import Scans

_RETRY_CHECKOUT_SECONDS = 600
_NO_WORKSPACE = (
    "No workspace is mounted. Connect through `ctxbox mcp`, or name a folder in the X-Ctxbox-Workspace header."
)


class Views:
    def __init__(self, settings: Settings, masks: Masks, state: Folder) -> None:
        self._masks = masks
        self._state = state
        self._host_paths = HostPaths(settings.workspace_roots, settings.roots_mounted_at)
        self._scans = Scans(
            settings.secret_patterns,
            max_folders=settings.max_workspace_folders,
            max_hidden_paths=settings.max_hidden_paths,
        )
        self._oversized: dict[tuple[CheckedFolder, HideLists], float] = {}  # checkouts, and when to try them again

    def without_workspace(self) -> View:
        return View(mounts=system_mounts(NOBODY, NOBODY, self._masks), notice=_NO_WORKSPACE)

    async def of_host_folder(self, workspace: HostFolder) -> View:
        name = posixpath.normpath(workspace.name)
        permit = partial(self._host_paths.permit, user_roots=workspace.roots)
        folder = permit(workspace.name)
        if is_home(folder):
            raise home_folder_refusal(name)
        folders = folders_from_top(folder, self._host_paths)
        hide = rules_of_host_folder(workspace, folders, self._host_paths)
        packages = _packages(folders)
        if len(folders) == 1:
            layout = Layout(name, await self._inspect(folder, name, hide))
            return await self._view(layout, git_folders_of(folder, permit), packages, workspace)
        gap = GitGap.CHECKOUT_LEFT_OUT
        if workspace.checkout_hide is not None:
            try:
                top = permit(folders[0].on_host)
            except DeniedError:
                gap = GitGap.OUTSIDE_ROOTS
            else:
                if wide := await self._within_checkout(name, folder, top, hide):
                    return await self._view(wide, git_folders_of(top, permit), packages, workspace)
        return await self._view(
            Layout(name, await self._inspect(folder, name, hide)), GitFolders(gaps=[gap]), packages, workspace
        )

    async def of_mirror(self, mirror: Mirror, *, trusting_top: bool = False) -> View:
        """gVisor hides inode numbers. A mirror's top needs no check, since no user can put another in its place."""
        top = check_folder(self._state, mirror.files.removeprefix(f"{self._state.local}/"), mirror.name)
        view = await self._mirror_view(mirror, top)
        if not trusting_top:
            return view
        mounts = (replace(mount, inode=None) if mount.source == top.on_host else mount for mount in view.mounts)
        return replace(view, mounts=tuple(mounts))

    def close(self) -> None:
        self._scans.close()

    async def _mirror_view(self, mirror: Mirror, top: CheckedFolder) -> View:
        name = mirror.name
        folder = check_folder(top, mirror.subfolder, name)
        steps = folder.on_host[len(top.on_host) :].split("/")[1:]
        folders: list[Folder] = [top]
        for step in steps:
            folders.append(folders[-1] / step)
        packages = _packages(folders)
        hide = rules_of_mirror(folders)
        if steps and (wide := await self._within_checkout(name, folder, top, hide)):
            return await self._view(wide, GitFolders(), packages, mirror)
        git = GitFolders[CheckedFolder](gaps=[GitGap.CHECKOUT_LEFT_OUT] if steps else [])
        return await self._view(Layout(name, await self._inspect(folder, name, hide)), git, packages, mirror)

    async def _within_checkout(
        self, name: str, folder: CheckedFolder, top: CheckedFolder, hide: Governing
    ) -> Layout | None:
        """None if the whole checkout cannot be shown, which must not cost the workspace itself."""
        if (top.device, top.uid) != (folder.device, folder.uid) or not top.is_open_to_sandbox:
            return None
        now = time.monotonic()
        key = (top, self._hide_lists(top, hide))
        self._oversized = {key: until for key, until in self._oversized.items() if until > now}
        if key in self._oversized:
            return None
        subfolder = folder.on_host[len(top.on_host) + 1 :]
        try:
            checkout = await self._inspect(top, name.removesuffix(f"/{subfolder}"), hide)
        except MalformedRulesError:
            raise
        except InvalidInputError:
            self._oversized[key] = now + _RETRY_CHECKOUT_SECONDS
            return None
        if any(is_within(subfolder, finding.relative) for finding in checkout.findings):
            return None
        return Layout(name, checkout.part(folder), checkout)

    async def _view(
        self, layout: Layout, git: GitFolders[CheckedFolder], packages: Packages, workspace: WorkspaceRef
    ) -> View:
        whole = layout.checkout or layout.work
        top = whole.folder
        lenders = [lender for lender in git.lenders if not is_within(lender.on_host, top.on_host)]
        gaps = git.gaps
        if not all(can_alias(lender.on_host) for lender in lenders):
            lenders = []
            gaps = [*gaps, GitGap.BORROWED_OBJECTS]
        layout = replace(
            layout,
            git=await self._inspect(git.linked, git.linked.on_host, Governing()) if git.linked else None,
            lenders=tuple([await self._inspect(lender, lender.on_host, Governing()) for lender in lenders]),
        )
        return replace(
            build_view(layout, self._masks),
            git_gaps=tuple(gaps),
            job_files=git_files(whole, workspace.git) if isinstance(workspace, HostFolder) else {},
            time_zone=workspace.time_zone,
            packages=packages,
        )

    async def _inspect(self, folder: CheckedFolder, name: str, hide: Governing) -> Tree:
        findings = await self._scans.findings(folder, name, self._hide_lists(folder, hide), hide)
        tree = inspect_tree(folder, name, findings)
        if not folder.is_still_there():
            raise InvalidInputError(f"workspace {name} was replaced while it was being checked; try again")
        return tree

    def _hide_lists(self, folder: Folder, hide: Governing) -> HideLists:
        lists = list(restated(hide.lists, folder.on_host))
        if is_within(self._state.on_host, folder.on_host):  # it holds everyone's mirrors
            lists.append((literal(os.path.relpath(self._state.on_host, folder.on_host)),))
        return tuple(lists)


def _packages(folders: list[Folder]) -> Packages:
    """From the top of a checkout down to the workspace, the nearest list of packages holds."""
    packages = Packages()
    for folder in folders:
        packages = load_project_config(folder.local).packages or packages
    return packages
