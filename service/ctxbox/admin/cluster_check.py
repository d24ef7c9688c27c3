"""What `helm test` runs: on every node, a real script tries what a sandbox must not be able to do."""

import asyncio
import base64
import ssl
import sys
from datetime import timedelta
from pathlib import Path

import httpx2

from ctxbox.base.errors import CtxboxError
from ctxbox.config.server import Settings, load_settings
from ctxbox.server.cluster import peer_tls
from ctxbox.store.cluster import ClusterStore, Peer
from ctxbox.store.database import open_database
from ctxbox.store.tokens import Tokens

_TIMEOUT_MS = 120_000

# Prints a line for each claim: `yes` or `no`, and the claim.
_PROBE = """
import os, socket, time

def fails(action):
    try:
        action()
    except OSError:
        return True
    return False

def fork_beyond_limit():
    for _ in range({max_processes}):
        if not os.fork():
            time.sleep(60)
            os._exit(0)

def cgroup_memory():
    paths = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
    return open(next(filter(os.path.exists, paths))).read().strip()

status = dict(line.rstrip().split(":\\t", 1) for line in open("/proc/self/status") if ":\\t" in line)
claims = {{
    "can write its scratch space": not fails(lambda: open("/tmp/x", "w")),
    "has no interface but loopback": [name for _, name in socket.if_nameindex()] == ["lo"],
    "is not root": 0 not in (os.getuid(), os.getgid()),
    "has no capability": int(status["CapBnd"], 16) == 0,
    "cannot gain privileges": status.get("NoNewPrivs", "1") == "1",
    "cannot write its image": bool(os.statvfs("/").f_flag & os.ST_RDONLY),
    "cannot write the node's log": fails(lambda: open("/proc/1/fd/1", "w")),
    "cannot write the termination log": fails(lambda: open("/root/termination-log", "w")),
    "cannot call its server": fails(lambda: socket.socket(socket.AF_UNIX).connect("/ctxbox/server.sock")),
    "has no service account": not os.path.exists("/var/run/secrets"),
    "is told nothing of the cluster": not any(name.startswith("KUBERNETES_") for name in os.environ),
    "has at most {memory_mib} MiB": cgroup_memory() == str({memory_mib} * 2**20),
    "has at most {max_processes} processes": fails(fork_beyond_limit),
}}
for claim, holds in claims.items():
    print("yes" if holds else "no", claim)
"""


async def check(settings: Settings, peer_secret: Path) -> bool:
    async with open_database(settings.database_url or "") as database:
        servers = await ClusterStore(database).servers()
        tokens = Tokens(database)
        token = await tokens.create("helm test", lifetime=timedelta(hours=1))
        try:
            verdicts = [await _check_server(server, settings, peer_secret, token) for server in servers]
        finally:
            await tokens.revoke(token)
    print(f"{sum(verdicts)} of {len(servers)} servers passed")
    return bool(servers) and all(verdicts)


async def _check_server(server: Peer, settings: Settings, peer_secret: Path, token: str) -> bool:
    try:
        claims = await _probe(server, settings, peer_tls.as_client(peer_secret), token)
    except (httpx2.HTTPError, CtxboxError) as error:
        claims = {f"a script runs ({error!r})": False}
    claims["the server refuses a peer with no certificate"] = await _refuses_strangers(server)
    for claim, holds in claims.items():
        print("ok  " if holds else "FAIL", f"{server.node}: {claim}")
    return all(claims.values())


async def _probe(server: Peer, settings: Settings, tls: ssl.SSLContext, token: str) -> dict[str, bool]:
    code = _PROBE.format(max_processes=settings.max_processes, memory_mib=settings.memory_mib)
    script = {"language": "python", "code": code, "timeout": _TIMEOUT_MS}
    headers = {"Authorization": f"Bearer {token}", "Host": "localhost"}
    async with httpx2.AsyncClient(verify=tls, timeout=2 * _TIMEOUT_MS / 1000, trust_env=False) as client:
        result = (await client.post(f"https://{server.address}/v1/exec", json=script, headers=headers)).json()
    if result.get("outcome") != "succeeded":
        raise CtxboxError(result.get("error") or f"{result['cause']} {result['stderr']}")
    lines = (line.partition(" ") for line in base64.b64decode(result["stdout_base64"]).decode().splitlines())
    return {f"a script {claim}": verdict == "yes" for verdict, _, claim in lines}


async def _refuses_strangers(server: Peer) -> bool:
    async with httpx2.AsyncClient(verify=False, trust_env=False) as client:
        try:
            await client.get(f"https://{server.address}/healthz")
        except (httpx2.TransportError, ssl.SSLError):
            return True
    return False


if __name__ == "__main__":
    sys.exit(not asyncio.run(check(load_settings(), Path(sys.argv[1]))))
