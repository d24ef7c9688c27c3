"""Runs the job's script again in a worker that multiprocessing spawned. The worker imports it by this module's name."""

import os as _os

__file__ = "/workspace/ctx_script.py"


def _read(name: str) -> bytes:
    with open("/tmp/.ctxbox/" + name, "rb") as file:
        return file.read()


if _os.path.exists("/tmp/.ctxbox/input.path"):
    FILE_PATH = _read("input.path").decode()
    FILE_CONTENT = _read("input.txt").decode()
exec(compile(_read("script"), __file__, "exec"))
