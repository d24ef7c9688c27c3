"""How a call names its workspace. A runner decides how to show it."""

from dataclasses import dataclass, field

from ctxbox.protocol.workspace import GitSettings, HideLists
from ctxbox.workspace.mirror.placeholders import NO_PLACEHOLDERS, Placeholders


@dataclass(frozen=True)
class HostFolder:
    """A folder of the machine that runs the sandboxes. It is shown only if it lies under one of `roots`."""

    name: str  # its path, as the agent knows it
    roots: tuple[str, ...]  # the user's
    hide: HideLists | None = None  # the rules that govern it, if a client has read them
    checkout_hide: HideLists | None = ()  # `hide` for the checkout around it; if unknown, that is not shown
    git: GitSettings = field(default_factory=GitSettings)
    time_zone: str = ""  # the laptop's
    home: str = ""  # the user's home folder, if a client has named it


@dataclass(frozen=True)
class Mirror:
    """The server's copy of a folder on a laptop."""

    name: str  # the folder's path on the laptop
    files: str  # where the copy lies, inside the server's state folder
    subfolder: str = ""  # where the folder lies in `files`, if that is a copy of the checkout around it
    placeholders: Placeholders = NO_PLACEHOLDERS
    time_zone: str = ""


WorkspaceRef = HostFolder | Mirror
