"""Compares paths of this machine by their spelling. No link is followed."""

import os


def holds(folder: str, path: str) -> bool:
    """Whether the path is that folder or lies in it."""
    return os.path.normcase(os.path.join(path, "")).startswith(os.path.normcase(os.path.join(folder, "")))


def way_down(folder: str, path: str) -> str:
    """The path relative to a folder that holds it, with forward slashes. It is empty for the folder itself."""
    return path[len(os.path.join(folder, "")) :].replace(os.sep, "/")
