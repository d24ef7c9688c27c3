"""Waits for the job, then runs it as if it were a file at the top of the workspace.

Nothing is imported ahead that a plain `python3 FILE` would not have, so workspace modules shadow as they normally do.
"""

import atexit
import gc
import os
import sys

JOB = "/tmp/.ctxbox/"
PATH = "/workspace/ctx_script.py"


def read(name: str) -> bytes:
    with open(JOB + name, "rb") as file:
        return file.read()


class Loader:
    """Lets tracebacks and `inspect` show the script's lines."""

    def get_source(self, name: str) -> str:
        return read("script").decode("utf-8-sig")


def leave_early() -> None:
    """Skips taking the interpreter apart, which takes longer than a short script, if nothing is left to notice."""
    if not has_succeeded:
        return
    objects = gc.get_objects()
    finalizable = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
    files = sys.modules["_io"]._IOBase
    try:
        if all(isinstance(each, files) and each.closed for each in objects if type(each) in finalizable):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)
    except Exception:  # the interpreter knows what to make of such a stream
        return


has_succeeded = False
atexit.register(leave_early)  # the first, so it runs after the script's threads and its own handlers
script = type(sys)("__main__")
vars(script).update(__file__=PATH, __loader__=Loader(), __cached__=None, __builtins__=sys.modules["builtins"])
# PATH is not on disk, so a spawned worker is told to import ctx_script.py, from this image, instead.
script.__spec__ = type(sys.__spec__)("ctx_script", script.__loader__)
launcher, sys.modules["__main__"] = sys.modules["__main__"], script
sys.argv[0] = PATH
compile("print(1)", PATH, "exec")  # the first use builds the compiler's tables
gc.freeze()  # and shutting down skips what exists now

os.read(3, 1)
os.close(3)
os.chdir("/workspace")
os.environ["PWD"] = sys.path[0] = "/workspace"
if os.path.exists(JOB + "input.path"):
    vars(script).update(FILE_PATH=read("input.path").decode(), FILE_CONTENT=read("input.txt").decode())
try:
    exec(compile(read("script"), PATH, "exec"), vars(script))
except Exception as error:
    sys.excepthook(type(error), error.with_traceback(error.__traceback__.tb_next), error.__traceback__)
    sys.exit(1)
has_succeeded = True
