"""Programs that the tests take from conda-forge: Kubernetes, and current Compose and buildx."""

import fcntl
import hashlib
import shutil
import subprocess
import sys

from tests.support.server import REPOSITORY

_CACHE = REPOSITORY / ".conda_cache"
_INSTALLER = REPOSITORY / "images/tools/install-conda.py"


def install_from_conda_forge(*packages):
    """Installs these packages into the checkout's cache, once. Returns the folder of their programs."""
    _CACHE.mkdir(exist_ok=True)
    prefix = _CACHE / hashlib.sha256(repr(packages).encode()).hexdigest()[:12]
    with (_CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            done = subprocess.run([sys.executable, _INSTALLER, prefix, *packages], capture_output=True, text=True)
            assert done.returncode == 0, f"cannot install {packages} from conda-forge:\n{done.stdout}{done.stderr}"
            (prefix / "complete").touch()
    return prefix / "bin"
