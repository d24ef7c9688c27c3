"""Turns a scanned folder into a view: its mounts, and a mask over each path that must not show."""

import os
import posixpath
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ctxbox.base.errors import InvalidInputError
from ctxbox.git.config import config_for_sandbox
from ctxbox.git.files import linked_git_folder, read_small_file
from ctxbox.sandbox.mounts.masks import Masks
from ctxbox.sandbox.mounts.view import CHECKOUT, GIT_FOLDER, NOBODY, WORKSPACE, Mount, View, can_alias
from ctxbox.workspace.certificates import holds_only_certificates
from ctxbox.workspace.hidden import HiddenRules
from ctxbox.workspace.host_paths import CheckedFolder, Folder, is_within
from ctxbox.workspace.mirror.placeholders import is_trap
from ctxbox.workspace.scan import PathKind
from ctxbox.workspace.scans import Findings

ACCOUNTS = "/etc/passwd"

_SUBFOLDER_NOTE = "/ctxbox/subfolder"  # for images/supervisor/git
_HOSTS = "127.0.0.1 localhost sandbox\n"


@dataclass(frozen=True)
class ScannedPath:
    relative: str
    kind: PathKind
    is_folder: bool
    stamp: tuple[int, int]


@dataclass(frozen=True)
class Tree:
    """A folder as it stands now."""

    folder: CheckedFolder
    findings: tuple[ScannedPath, ...]
    rules: HiddenRules | None = field(default=None, compare=False)  # for paths relative to it; a part has none
    faults: tuple[str, ...] = ()  # of files of rules, whose folders are hidden whole
    links: Mapping[str, str] = field(default_factory=dict, compare=False)  # as in `Scan`

    def part(self, folder: CheckedFolder) -> "Tree":
        """The tree of one of its subfolders."""
        start = folder.on_host[len(self.folder.on_host) + 1 :] + "/"
        inside = (finding for finding in self.findings if finding.relative.startswith(start))
        return Tree(folder, tuple(replace(finding, relative=finding.relative[len(start) :]) for finding in inside))


@dataclass(frozen=True)
class Layout:
    """All that a sandbox gets of one workspace. The trees after `work` are there for git."""

    name: str  # the path by which the agent knows it
    work: Tree
    checkout: Tree | None = None  # if the workspace is a subfolder of one
    git: Tree | None = None  # the git folder, if that lies outside the checkout
    lenders: tuple[Tree, ...] = ()


def inspect_tree(folder: CheckedFolder, name: str, scanned: Findings) -> Tree:
    """`name` is the path at which the folder's own absolute links expect it."""
    found: dict[str, ScannedPath] = {}
    for relative, kind in sorted(scanned.kinds.items()):
        if kind is PathKind.PEM and holds_only_certificates(f"{folder.local}/{relative}"):
            continue
        if kind is PathKind.HIDDEN_LINK:
            relative = _link_target(folder, name, relative)
        if kind in (PathKind.PEM, PathKind.HIDDEN_LINK):
            kind = PathKind.HIDDEN
        try:
            status = os.lstat(f"{folder.local}/{relative}")
        except OSError:
            continue
        if relative and not stat.S_ISLNK(status.st_mode) and (kind is PathKind.HIDDEN or relative not in found):
            found[relative] = ScannedPath(
                relative, kind, stat.S_ISDIR(status.st_mode), (status.st_ino, status.st_ctime_ns)
            )
    folders = tuple(f"{finding.relative}/" for finding in found.values() if finding.is_folder)
    outermost = tuple(finding for finding in found.values() if not finding.relative.startswith(folders))
    return Tree(folder, outermost, scanned.rules, scanned.faults, scanned.links)


def _link_target(folder: Folder, name: str, relative: str) -> str:
    """Where a link leads inside the folder; empty if it leads out, to where a sandbox sees nothing anyway."""
    target = os.path.realpath(f"{folder.local}/{relative}")
    for top in (folder.local, folder.on_host, name, WORKSPACE):
        if is_within(target, top):
            target = os.path.realpath(folder.local + target[len(top) :])
            return target[len(folder.local) + 1 :] if is_within(target, folder.local) else ""
    return ""


def build_view(layout: Layout, masks: Masks) -> View:
    work = layout.work
    whole = layout.checkout or work
    subfolder = work.folder.on_host[len(whole.folder.on_host) + 1 :]
    top = _place_of_checkout(layout.name, subfolder) if subfolder else WORKSPACE
    places = {WORKSPACE: work, top: whole}
    if can_alias(layout.name) and not is_within(layout.name, top):
        places[layout.name] = work
    if layout.git:
        places[GIT_FOLDER] = layout.git
    places |= {lender.folder.on_host: lender for lender in layout.lenders}
    mounts: list[Mount] = []
    masked = {tree: list(_masks(tree, layout.git, masks)) for tree in set(places.values())}
    for place, tree in places.items():
        mounts.append(Mount(tree.folder.on_host, place, tree.folder.inode, tree.folder.device))
        mounts += (Mount(source, posixpath.join(place, path)) for path, source in masked[tree])
    if subfolder:
        mounts.append(Mount(masks.holding(f"{top}/./{subfolder}"), _SUBFOLDER_NOTE))
    uid = work.folder.uid or NOBODY
    gid = work.folder.gid or NOBODY
    hidden = [finding.relative for finding in whole.findings if finding.kind is PathKind.HIDDEN]
    return View(
        name=layout.name,
        local=work.folder.local,
        top=top,
        subfolder=subfolder,
        mounts=(*mounts, *system_mounts(uid, gid, masks)),
        uid=uid,
        gid=gid,
        hidden=tuple(posixpath.relpath(f"/{path}", f"/{subfolder}") if subfolder else path for path in hidden),
        links_out=tuple(_links_out(whole, subfolder, list(places))),
        faults=whole.faults,
        stamps=tuple(finding.stamp for tree in places.values() for finding in tree.findings),
    )


def _links_out(whole: Tree, subfolder: str, places: list[str]) -> Iterator[str]:
    """The workspace's links whose targets lie in none of the places at which the sandbox has something mounted."""
    for path, target in sorted(whole.links.items()):
        if is_trap(target):
            continue
        relative = posixpath.relpath(f"/{path}", f"/{subfolder}")
        followed = posixpath.normpath(posixpath.join(WORKSPACE, posixpath.dirname(relative), target))
        if not relative.startswith("../") and not any(is_within(followed, place) for place in places):
            yield relative


def system_mounts(uid: int, gid: int, masks: Masks) -> tuple[Mount, ...]:
    """`whoami` and many libraries fail for a user with no name, and Docker gives no hosts file without a network."""
    return Mount(masks.holding(accounts(uid, gid)), ACCOUNTS), Mount(masks.holding(_HOSTS), "/etc/hosts")


def accounts(uid: int, gid: int) -> str:
    return f"root:x:0:0::/root:/bin/bash\nsandbox:x:{uid}:{gid}::/tmp:/bin/bash\n"


def _place_of_checkout(name: str, subfolder: str) -> str:
    """Its own path if it can be, so that the paths that git prints are the laptop's."""
    own = name.removesuffix(f"/{subfolder}")
    return own if own != name and can_alias(own) else CHECKOUT


def _masks(tree: Tree, git: Tree | None, masks: Masks) -> Iterator[tuple[str, str]]:
    for finding in tree.findings:
        path = tree.folder / finding.relative
        if any("\ud800" <= character <= "\udfff" for character in finding.relative):
            raise InvalidInputError(f"cannot hide {finding.relative!a}: its name is not UTF-8; rename it")
        if finding.kind in (PathKind.HIDDEN, PathKind.GIT_COPIES):
            yield finding.relative, masks.empty_folder() if finding.is_folder else masks.hidden_file()
        elif finding.kind is PathKind.GIT_CONFIG:
            yield finding.relative, masks.holding(config_for_sandbox(read_small_file(path.local)))
        elif git and tree is not git:
            target = linked_git_folder(path.local, posixpath.dirname(path.on_host))
            if target and is_within(target, git.folder.on_host):
                yield finding.relative, masks.holding(f"gitdir: {GIT_FOLDER}{target[len(git.folder.on_host) :]}\n")
