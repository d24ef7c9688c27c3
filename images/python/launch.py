"""Waits for the job, then runs it as if it were a file at the top of the workspace.

Nothing is imported ahead that a plain `python3 FILE` would not have, but for the slow libraries that the server names.
If the workspace shadows a module of those, the interpreter starts again without them.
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


def wait_for_job() -> set[str]:
    """Imports what the server names meanwhile, and returns the top-level modules that came with it."""
    usual = set(sys.modules)
    while (said := os.read(3, 256)) and not said.endswith(b"\n"):
        for library in said.decode().split():
            try:
                __import__(library)
            except Exception:  # the script's own import will say why
                break
        gc.freeze()
    os.close(3)
    return {name.partition(".")[0] for name in sys.modules.keys() - usual}


def workspace_shadows(modules: set[str]) -> bool:
    return any(
        name.endswith(".py") or os.path.exists(f"/workspace/{name}/__init__.py")
        for name in os.listdir("/workspace")
        if name.removesuffix(".py") in modules
    )


has_succeeded = False
atexit.register(leave_early)  # the first, so it runs after the script's threads and its own handlers
script = type(sys)("__main__")
vars(script).update(__file__=PATH, __loader__=Loader(), __cached__=None, __builtins__=sys.modules["builtins"])
# PATH is not on disk, so a spawned worker is told to import ctx_script.py, from this image, instead.
script.__spec__ = type(sys.__spec__)("ctx_script", script.__loader__)
launcher, sys.modules["__main__"] = sys.modules["__main__"], script
is_restarted = len(sys.argv) > 1
sys.argv[:] = [PATH]
compile("print(1)", PATH, "exec")  # the first use builds the compiler's tables
gc.freeze()  # and shutting down skips what exists now

if not is_restarted and (preloaded := wait_for_job()) and workspace_shadows(preloaded):
    os.execv(sys.executable, [sys.executable, __file__, "restarted"])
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
