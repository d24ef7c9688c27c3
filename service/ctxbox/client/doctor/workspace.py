"""Whether a script sees this very folder, asked through the bridge as an agent would ask."""

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctxbox.agents.table import PROJECT_VARIABLES
from ctxbox.base.errors import CtxboxError, UnavailableError
from ctxbox.client.doctor.results import CheckResult, failure, ok, warning

_WAIT_SECONDS = 600  # the first call on a mirror uploads the project
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "ctxbox doctor", "version": "1"}}


def check_workspace(root: Path, ctxbox: str) -> CheckResult:
    """Only a new file can tell this folder from an empty mount, a stale mirror, or another machine's checkout."""
    secret = os.urandom(8).hex()
    marker = root / f"ctxbox-doctor-{os.urandom(4).hex()}"
    try:
        marker.write_text(secret)
    except OSError as error:
        return warning("workspace", f"cannot write a test file in {root}: {error.strerror}", "run this as its owner")
    try:
        code = f"cat {marker.name}; stat -c ' %i' {marker.name}; true"
        printed = _call(root, ctxbox, {"language": "shell", "code": code, "include": [marker.name]})
        inode = str(marker.stat().st_ino)
    except (CtxboxError, OSError) as error:
        return failure("workspace", str(error), "mend what that names; `echo ls | ctxbox exec shell` tries it again")
    finally:
        marker.unlink(missing_ok=True)
    if secret not in printed:
        fix = "check `hide` in .ctxbox.toml, that new files are readable, and that Docker shares this folder"
        return failure("workspace", f"a script cannot read a new file in {root}", fix)
    return ok("workspace", f"a script sees {root}, {'mounted' if inode in printed.split() else 'mirrored'}")


def _call(root: Path, ctxbox: str, arguments: Mapping[str, object]) -> str:
    # An agent's project variable would take the bridge to another folder.
    environment = {name: value for name, value in os.environ.items() if name not in PROJECT_VARIABLES}
    pipe = subprocess.PIPE
    with subprocess.Popen([ctxbox, "mcp"], cwd=root, env=environment, stdin=pipe, stdout=pipe) as bridge:
        patience = threading.Timer(_WAIT_SECONDS, bridge.kill)
        patience.start()
        try:
            _request(bridge, "initialize", _HELLO)
            result = _request(bridge, "tools/call", {"name": "ctx_execute", "arguments": arguments})
        finally:
            patience.cancel()
    words = "".join(block["text"] for block in result["content"])
    if result.get("isError"):
        raise CtxboxError(words)
    return words


def _request(bridge: subprocess.Popen[bytes], method: str, params: Mapping[str, object]) -> Any:
    assert bridge.stdin and bridge.stdout
    request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
    bridge.stdin.write(json.dumps(request).encode() + b"\n")
    bridge.stdin.flush()
    for line in bridge.stdout:
        with contextlib.suppress(ValueError):
            match json.loads(line):
                case {"result": result}:
                    return result
                case {"error": {"message": message}}:
                    raise CtxboxError(message)
    raise UnavailableError("`ctxbox mcp` ended without an answer; reinstall ctxbox")
