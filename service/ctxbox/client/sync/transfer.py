"""The requests with which a client keeps a mirror."""

import hashlib
import io
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping

import zstandard

from ctxbox.base.errors import UnavailableError
from ctxbox.client.http.connection import Cancellation, Server
from ctxbox.workspace.mirror.manifest import Entry

WRONG_BASE = 409  # the mirror is not at the version that the upload starts from
GONE = 410  # the server lacks a part, or a file of another mirror, that the upload relies on
REPLICA_TRIES = 4  # a balancer may send each request to another replica, with another copy of the mirror
_PART_SILENCE_SECONDS = 15
_PART_TRIES = 3
_SILENCE_SECONDS = 90  # a proxy may hold a request for much longer, if the server behind it has been lost
_LARGE_SILENCE_SECONDS = 600  # a large upload waits for its turn, and takes time to unpack


class Transfer:
    """For one sync, which `cancellation` can end."""

    def __init__(self, server: Server, headers: Mapping[str, str], cancellation: Cancellation) -> None:
        self._server = server
        self._headers = {**headers, "Content-Type": "application/octet-stream"}
        self._cancellation = cancellation

    def send(self, address: str, parts: Iterator[bytes], *, is_large: bool, is_resumable: bool) -> int:
        """Has the server apply an upload, and returns the status. `address` is the mirror's id, with the query."""
        start = list(itertools.islice(parts, 2))
        body: bytes | Iterator[bytes] = start[0]
        if len(start) > 1 and is_resumable:
            body = " ".join(self.store(itertools.chain(start, parts))).encode()
            address += "&parts=1"
        elif len(start) > 1:
            body = itertools.chain(start, parts)
        seconds = _LARGE_SILENCE_SECONDS if is_large or len(start) > 1 else _SILENCE_SECONDS
        return self._request("POST", address, body, seconds)[0]

    def store(self, parts: Iterable[bytes]) -> list[str]:
        """Sends the parts that the server does not have yet. Returns the names of all."""
        held = set(self._request("GET", "parts", None, _SILENCE_SECONDS)[1].decode(errors="replace").split())
        names = []
        for part in parts:
            names.append(hashlib.sha256(part).hexdigest())
            if names[-1] not in held:
                self._store_one(part)
                held.add(names[-1])
        return names

    def manifest(self, mirror_id: str, unless_version: str) -> tuple[str, dict[bytes, Entry]] | None:
        """The version and the entries of a copy of the mirror that is at another version, if one answers."""
        for _ in range(REPLICA_TRIES):
            status, content = self._request("GET", f"{mirror_id}?unless={unless_version}", None, _SILENCE_SECONDS)
            if status != 204:
                try:
                    text = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(content)).read()
                    version, *rows = json.loads(b"[" + text.replace(b"\n", b",") + b"]")
                    return version, {
                        path.encode("latin-1"): Entry(kind, size, mtime_ns, bytes.fromhex(digest))
                        for path, kind, size, mtime_ns, digest in rows
                    }
                except (ValueError, TypeError, zstandard.ZstdError):
                    raise UnavailableError(f"{self._server.url} sent a manifest that cannot be read") from None
        return None

    def _store_one(self, part: bytes) -> None:
        """Storing a part twice does no harm, so one whose connection breaks or goes silent is sent on a new one."""
        for tries in range(1, _PART_TRIES + 1):
            try:
                self._request("POST", "parts", part, _PART_SILENCE_SECONDS * tries)
                return
            except UnavailableError:
                if tries == _PART_TRIES or self._cancellation.is_set:
                    raise

    def _request(self, method: str, path: str, body: bytes | Iterator[bytes] | None, seconds: int) -> tuple[int, bytes]:
        with self._server.request(
            method, f"/v1/mirrors/{path}", body, self._headers, seconds=seconds, cancellation=self._cancellation
        ) as response:
            content = response.read()
        if response.status_code >= 300 and response.status_code not in (WRONG_BASE, GONE):
            raise self._server.failure(response.status_code, content)
        return response.status_code, content
