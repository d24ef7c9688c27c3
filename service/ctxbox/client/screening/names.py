"""Whether a word of a tool call stands for a secret or hidden file."""

import os
import re
from functools import cached_property
from itertools import pairwise

from ctxbox.client.screening.rough_parsing import rough_programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxbox.client.hidden_paths import HiddenPaths

FOLDER_CHANGERS = frozenset(["cd", "pushd", "popd", "set-location"])
UNKNOWN_FOLDER = ""  # where a shell is after `cd "$DIR"`

_SEPARATORS = str.maketrans(dict.fromkeys("\"'`;|&<>()=,:[]{}@", " "))
_MAX_LOOKED_UP_WORDS = 30
_MAX_FOLDERS = 16
_MAX_PATH_CHARS = 4096


def loose_words(text: str) -> list[str]:
    """Whatever might be a path in a command or a script, found without parsing it."""
    return text.translate(_SEPARATORS).split()


def may_change_folder(command: str) -> bool:
    """A quick look, without parsing the command."""
    return not FOLDER_CHANGERS.isdisjoint(loose_words(command.lower()))


def after_cd(folders: tuple[str, ...], target: str) -> tuple[str, ...]:
    """Where `cd TARGET` leads from each of these folders."""
    if not _may_be_path(target):
        return folders
    target = os.path.expanduser(target)
    if os.path.isabs(target):
        return (os.path.normpath(target),)
    reached = (folder and os.path.normpath(os.path.join(folder, target)) for folder in folders)
    return tuple(dict.fromkeys(reached))


class SecretNames:
    """Judges words for an agent that works in `folder`, and whose shell is in one of `shell_folders`."""

    def __init__(self, folder: str, shell_folders: tuple[str, ...] = ()) -> None:
        self.start = os.path.abspath(folder)
        self.folders = tuple(dict.fromkeys(shell_folders)) or (self.start,)
        self._known = [each for each in self.folders if each != UNKNOWN_FOLDER]
        # An agent that is resumed starts its shell anew, and its history does not say so.
        self._bases = list(dict.fromkeys((*self._known, self.start)))
        self._verdicts: dict[str, bool] = {}

    @cached_property
    def _policy(self) -> "HiddenPaths":
        from ctxbox.client.hidden_paths import HiddenPaths  # most hook events need none

        return HiddenPaths(self.start)

    def at(self, shell_folders: tuple[str, ...]) -> "SecretNames":
        """The same for a shell that has moved."""
        moved = SecretNames(self.start, shell_folders)
        moved._policy = self._policy
        return moved

    def along(self, command: str) -> "SecretNames":
        """The same for a shell that may be in any folder that this command passes through, going by a rough reading."""
        if not may_change_folder(command):
            return self
        folders = self.folders
        for program in rough_programs(command):
            for word, target in pairwise([*program.words, "~"]):
                if word.lower() in FOLDER_CHANGERS:
                    folders += tuple(filter(os.path.isdir, after_cd(folders, target))) or (UNKNOWN_FOLDER,)
                elif " " in word and may_change_folder(word):  # as in `sh -c 'cd api && make'`
                    folders += (UNKNOWN_FOLDER,)
                folders = tuple(dict.fromkeys(folders))[-_MAX_FOLDERS:]
        return self.at(folders)

    def fault(self) -> str:
        """Why we cannot tell what is hidden, if we cannot."""
        return self._policy.fault

    def in_hidden_folder(self) -> bool:
        """Whether the shell may be in a hidden folder, where any program may print what is hidden."""
        return any(self._policy.hides(os.path.join(folder, "any")) for folder in self._known)

    def may_be_in(self, text: str) -> bool:
        """A quick look for their names in a long text."""
        return self.folders != (self.start,) or self._policy.may_be_named_in(text)

    def are_mentioned_in(self, text: str) -> bool:
        """Whether the text may name one. If not, it needs no closer reading."""
        words = loose_words(text)
        if may_change_folder(text):
            return self._are_mentioned_after_cd(text, words)
        return self._are_mentioned_here(text, words)

    def _are_mentioned_after_cd(self, text: str, words: list[str]) -> bool:
        moved = self.along(text)
        # Only the shell parser can say more of a `cd` that we could not follow.
        return UNKNOWN_FOLDER in moved.folders or moved.in_hidden_folder() or moved._are_mentioned_here(text, words)

    def _are_mentioned_here(self, text: str, words: list[str]) -> bool:
        if self.may_be_in(text) and (any(map(self.by_name, words)) or self._has_path_in_parts(words)):
            return True
        return any(map(self.on_disk, words[:_MAX_LOOKED_UP_WORDS]))

    def is_secret(self, word: str) -> bool:
        """Judges a word that is certainly a path."""
        return self.by_name(word) or self.on_disk(word) or self._is_in_unknown_folder(word)

    def by_name(self, word: str) -> bool:
        """Whether it is spelled like one, whether or not there is such a file."""
        if word not in self._verdicts:  # a search's output names each file many times
            self._verdicts[word] = any(map(self._policy.hides, self._paths(word.rstrip("*"))))
        return self._verdicts[word]

    def by_name_in_checkout(self, path: str) -> bool:
        """Like `by_name`, for a path that git prints, which may start at the top of the checkout."""
        from ctxbox.git.project import checkout_root

        return self.by_name(path) or any(self.by_name(os.path.join(checkout_root(base), path)) for base in self._bases)

    def on_disk(self, word: str) -> bool:
        """Whether it leads to a secret file that exists, also through a link or a wildcard."""
        paths = self._paths(word)
        if paths and "*" in word and word.count("*/") < 2 and "**" not in word:
            import glob

            pattern = os.path.expanduser(word)
            paths = [os.path.join(base, match) for base in self._bases for match in glob.glob(pattern, root_dir=base)]
        files = filter(os.path.isfile, paths)
        return any(self._policy.hides(file) or self._policy.hides(os.path.realpath(file)) for file in files)

    def _is_in_unknown_folder(self, word: str) -> bool:
        """After a `cd` that we could not follow, a file that we cannot find may be a hidden one."""
        if UNKNOWN_FOLDER not in self.folders or os.path.isabs(word) or not re.search(r"\w\.\w|\*", word):
            return False
        return not any(map(os.path.exists, self._paths(word)))

    def _has_path_in_parts(self, words: list[str]) -> bool:
        """A path may be secret only from another folder, or only with the space that is in it."""
        if UNKNOWN_FOLDER in self.folders:
            return True
        pairs = pairwise(words[:_MAX_LOOKED_UP_WORDS])
        return any(self.by_name(" ".join(pair).replace("\\ ", " ")) for pair in pairs)

    def _paths(self, word: str) -> list[str]:
        if not _may_be_path(word):
            return []
        return list(dict.fromkeys(os.path.join(base, os.path.expanduser(word)) for base in self._bases))


def _may_be_path(word: str) -> bool:
    return 0 < len(word) <= _MAX_PATH_CHARS and word.isprintable()
