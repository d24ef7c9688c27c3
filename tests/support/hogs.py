"""Ways for one user to take far more than their share. The tests and the fairness benchmark both use them."""

import asyncio
import json
import random
import re
import uuid
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import httpx2
import zstandard

from ctxbox.workspace.mirror.wire import END, Record, RecordKind
from tests.support.payloads import envelope

HANDLE = re.compile(r"out_[0-9a-f]{16}")


def log_printer(size_bytes):
    """A shell command that prints so many bytes of lines, no two alike."""
    line = '"%08d INFO worker-%d served /api/orders/%d in %d ms\\n", n, n % 16, n * 7919 % 99991, n % 977'
    return f"awk 'BEGIN {{ for (n = 0; ; n++) printf {line} }}' 2> /dev/null | head -c {size_bytes}"


def first_upload(files, seed=0):
    """What a mirror's first sync sends, for a project of so many source files."""
    chance = random.Random(seed)
    parts = []
    for number in range(files):
        folder = b"package%04d" % (number // 100)
        if number % 100 == 0:
            parts.append(Record(RecordKind.FOLDER, folder).encode())
        content = chance.randbytes(1000).hex().encode()
        parts.append(Record(RecordKind.FILE, b"%s/%06d.py" % (folder, number), len(content)).encode() + content)
    return zstandard.compress(b"".join(parts) + END)


def web_client(user):
    return httpx2.AsyncClient(base_url=user.url, headers=user.headers(), timeout=600, verify=False)


async def sync_new_mirror(web, upload):
    reply = await web.post(f"/v1/mirrors/{uuid.uuid4().hex}", params={"version": "1" * 32}, content=upload)
    assert reply.is_success, reply.text


async def send_hook(web, name, session, **fields):
    """Returns what the agent would be told."""
    reply = await web.post("/v1/hooks?answer", content=envelope(name, session_id=session, **fields))
    assert reply.is_success, reply.text
    return reply.json()["reply"]


@asynccontextmanager
async def stalled_upload(user, size_bytes, path="/mcp"):
    """Sends a body that stops one byte short. Yields how much has left, and a task for the status and the error."""
    address = httpx2.URL(user.url)
    reader, writer = await asyncio.open_connection(address.host, address.port)
    headers = user.headers() | {"Host": address.host, "Content-Length": size_bytes}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())

    upload = SimpleNamespace(sent_bytes=0)

    async def send():
        writer.write(f"POST {path} HTTP/1.1\r\n{lines}\r\n".encode())
        for start in range(1, size_bytes, 2**16):
            chunk = b" " * min(2**16, size_bytes - start)
            writer.write(chunk)
            await writer.drain()
            upload.sent_bytes += len(chunk)
        head, _, body = (await reader.read()).partition(b"\r\n\r\n")
        return int(head.split()[1]), json.loads(body)["error"]

    upload.reply = asyncio.create_task(send())
    try:
        yield upload
    finally:
        upload.reply.cancel()
        writer.transport.abort()
        with suppress(asyncio.CancelledError, OSError):
            await upload.reply
