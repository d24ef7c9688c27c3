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
_STILL_WORKING = 202  # blank lines follow while the server works, and then the real status
_SILENCE_SECONDS = (15, 30, 120)  # borne on each try; the later ones are for slow links, and proxies that buffer


class Transfer:
    """For one sync, which `cancellation` can end."""

    def __init__(self, server: Server, headers: Mapping[str, str], cancellation: Cancellation) -> None:
        self._server = server
        self._headers = {**headers, "Content-Type": "application/octet-stream"}
        self._cancellation = cancellation

    def send(self, address: str, parts: Iterator[bytes], *, is_resumable: bool) -> int:
        """Has the server apply an upload, and returns the status. `address` is the mirror's id, with the query."""
        address += "&beats=1"
        start = list(itertools.islice(parts, 2))
        if len(start) == 1:
            return self._persist("POST", address, start[0])[0]
        if is_resumable:
            names = self.store(itertools.chain(start, parts))
            return self._persist("POST", f"{address}&parts=1", " ".join(names).encode())[0]
        return self._request("POST", address, itertools.chain(start, parts), _SILENCE_SECONDS[-1])[0]

    def store(self, parts: Iterable[bytes]) -> list[str]:
        """Sends the parts that the server does not have yet. Returns the names of all."""
        held = set(self._persist("GET", "parts")[1].decode(errors="replace").split())
        names = []
        for part in parts:
            names.append(hashlib.sha256(part).hexdigest())
            if names[-1] not in held:
                self._persist("POST", "parts", part)
                held.add(names[-1])
        return names

    def manifest(self, mirror_id: str, unless_version: str) -> tuple[str, dict[bytes, Entry]] | None:
        """The version and the entries of a copy of the mirror that is at another version, if one answers."""
        for _ in range(REPLICA_TRIES):
            status, content = self._persist("GET", f"{mirror_id}?unless={unless_version}")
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

    def _persist(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        """Repeats a request on a new connection if its own breaks or goes silent.

        That does no harm: the server refuses an upload that it has applied already, since its base is gone.
        """
        for seconds in _SILENCE_SECONDS[:-1]:
            try:
                return self._request(method, path, body, seconds)
            except UnavailableError:
                if self._cancellation.is_set:
                    raise
        return self._request(method, path, body, _SILENCE_SECONDS[-1])

    def _request(self, method: str, path: str, body: bytes | Iterator[bytes] | None, seconds: int) -> tuple[int, bytes]:
        with self._server.request(
            method, f"/v1/mirrors/{path}", body, self._headers, seconds=seconds, cancellation=self._cancellation
        ) as response:
            content = response.read()
        status = response.status_code
        if status == _STILL_WORKING:
            try:
                status = json.loads(content)["status"]
            except (ValueError, LookupError, TypeError):
                raise UnavailableError(f"the ctxbox server at {self._server.url} stopped in mid-sync") from None
        if status >= 300 and status not in (WRONG_BASE, GONE):
            raise self._server.failure(status, content)
        return status, content
