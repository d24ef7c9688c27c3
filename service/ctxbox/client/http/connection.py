"""HTTP to the server, for everything but the hook."""

import contextlib
import json
import socket
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import httpx2

from ctxbox.base.errors import (
    BusyError,
    CtxboxError,
    DeniedError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
    VersionError,
)
from ctxbox.client.credentials import Login, load_login
from ctxbox.client.http import tls
from ctxbox.client.http.proxies import proxy_for
from ctxbox.git.project import checkout_root, project_id, superproject_id
from ctxbox.protocol.headers import CHECKOUT_HEADER, PROJECT_HEADER, SUPERPROJECT_HEADER, WORKSPACE_HEADER
from ctxbox.protocol.version import PROTOCOL, PROTOCOL_HEADER, refusal_of_server

_CONNECT_SECONDS = 10
_CHECK_SECONDS = 30
_IDLE_SECONDS = 50  # under the server's keep-alive, so that a reused connection is not closing as we write
_ERRORS = {
    400: InvalidInputError,
    401: DeniedError,
    403: DeniedError,
    404: NotFoundError,
    426: VersionError,
    429: BusyError,
}
_OF_PROXIES = (502, 503, 504)
_BEFORE_SENDING = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


def require_login() -> Login:
    login = load_login()
    if login is None:
        raise InvalidInputError("not logged in: run `ctxbox login URL`, or set both CTXBOX_URL and CTXBOX_TOKEN")
    return login


def workspace_headers(folder: str) -> dict[str, str]:
    values = {WORKSPACE_HEADER: folder, PROJECT_HEADER: project_id(folder), CHECKOUT_HEADER: checkout_root(folder)}
    if superproject := superproject_id(folder):
        values[SUPERPROJECT_HEADER] = superproject
    return {name: quote(value, errors="surrogateescape") for name, value in values.items()}


class Cancellation:
    """Lets another thread end a request, which the server takes as the order to stop its work."""

    def __init__(self) -> None:
        self.is_set = False
        self._socket: socket.socket | None = None

    def set(self) -> None:
        self.is_set = True
        if sock := self._socket:
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)

    def guard(self, sock: socket.socket | None) -> None:
        self._socket = sock
        if self.is_set:
            self.set()


class _Connection:
    """One connection and its socket. A shared pool would not say which socket a waiting request is on."""

    def __init__(self, transport: httpx2.HTTPTransport) -> None:
        self.transport = transport
        self._socket: socket.socket | None = None

    def send(self, request: httpx2.Request, cancellation: Cancellation) -> httpx2.Response:
        def follow(step: str, details: Mapping[str, Any]) -> None:
            if step.endswith(("connect_tcp.complete", "start_tls.complete")):
                self._socket = details["return_value"].get_extra_info("socket")
            elif step.endswith("send_request_headers.started"):
                cancellation.guard(self._socket)

        request.extensions["trace"] = follow
        return self.transport.handle_request(request)


class Server:
    """Keeps connections open between requests. Safe for many threads. No request is sent twice, or redirected."""

    def __init__(self, login: Login) -> None:
        self.url = login.url.removesuffix("/mcp")
        if not _is_address(self.url):
            raise InvalidInputError(f"{login.url!r} is not a server's address, such as http://127.0.0.1:8765")
        if not (login.token and login.token.isascii() and login.token.isprintable()):
            raise InvalidInputError("that is not a token: a token is one line that starts with ctxbox_")
        self._headers = {"Authorization": f"Bearer {login.token}", "Content-Type": "application/json"}
        self._headers[PROTOCOL_HEADER] = str(PROTOCOL)
        self._is_protocol_checked = False
        self._tls = tls.tls_context(login.ca_file) if self.url.lower().startswith("https:") else None
        self._proxy = proxy_for(self.url)
        self._idle: list[_Connection] = []

    def call(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None, *, seconds: float = 30
    ) -> Any:
        """JSON, or raw bytes, in; JSON out. Any status but success raises."""
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with self.request(method, path, content, headers, seconds=seconds) as response:
            answer = response.read()
        if not response.is_success:
            raise self.failure(response.status_code, answer)
        try:
            return json.loads(answer)
        except ValueError:
            raise UnavailableError(f"{self.url} does not answer as a ctxbox server; check the address") from None

    @contextlib.contextmanager
    def request(
        self,
        method: str,
        path: str,
        body: bytes | Iterator[bytes] | None,
        headers: Mapping[str, str] | None = None,
        *,
        seconds: float,
        cancellation: Cancellation | None = None,
    ) -> Iterator[httpx2.Response]:
        """Yields the response with its body unread. `seconds` is the longest silence to bear."""
        cancellation = cancellation or Cancellation()
        if not self._is_protocol_checked and path != "/readyz":  # that one must answer without the database
            self._check_protocol(seconds, cancellation)
        with self._send(method, path, body, headers, seconds, cancellation) as response:
            yield response

    def _check_protocol(self, seconds: float, cancellation: Cancellation) -> None:
        """Asks the server's version before the first request, since 0.1.0 would act on one that it misreads.

        Any other failure is left for that request to meet and to word.
        """
        with self._send("GET", "/v1/whoami", None, None, min(seconds, _CHECK_SECONDS), cancellation) as response:
            content = response.read()
        with contextlib.suppress(ValueError):
            match json.loads(content):
                case {"user": str(), "version": str()} as account:
                    if refusal := refusal_of_server(account):
                        raise VersionError(refusal)
        self._is_protocol_checked = response.is_success

    @contextlib.contextmanager
    def _send(
        self,
        method: str,
        path: str,
        body: bytes | Iterator[bytes] | None,
        headers: Mapping[str, str] | None,
        seconds: float,
        cancellation: Cancellation,
    ) -> Iterator[httpx2.Response]:
        request = httpx2.Request(
            method,
            self.url + path,
            content=body,
            headers={**self._headers, **(headers or {})},
            extensions={"timeout": httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)).as_dict()},
        )
        connection = self._connection()
        try:
            with contextlib.closing(connection.send(request, cancellation)) as response:
                response.request = request
                yield response
        except (httpx2.RequestError, OSError) as error:
            raise self._unreachable(error) from error
        finally:
            cancellation.guard(None)
            if cancellation.is_set:
                connection.transport.close()
            else:
                self._idle.append(connection)  # if it broke, it connects again when next used

    def failure(self, status: int, body: bytes) -> CtxboxError:
        try:
            message = json.loads(body)["error"]
        except (ValueError, LookupError, TypeError):
            if status in _OF_PROXIES:
                problem = f"{self.url} answered HTTP {status}: a proxy on the way got no answer from the ctxbox server"
                return UnavailableError(f"{problem}{self._route() or '; try again'}")
            return UnavailableError(f"{self.url} answered HTTP {status}, and not as a ctxbox server{self._route()}")
        return _ERRORS.get(status, UnavailableError)(str(message))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().transport.close()

    def _connection(self) -> _Connection:
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        verify = self._tls or False  # plain HTTP has nothing to verify, and is spared loading the system's authorities
        limits = httpx2.Limits(keepalive_expiry=_IDLE_SECONDS)
        return _Connection(httpx2.HTTPTransport(verify=verify, proxy=self._proxy, limits=limits))

    def _unreachable(self, error: Exception) -> UnavailableError:
        doing = "cannot reach" if isinstance(error, _BEFORE_SENDING) else "lost the connection to"
        cause: BaseException = error
        while not isinstance(cause, OSError) and (earlier := cause.__cause__ or cause.__context__):
            cause = earlier
        if advice := tls.explain(cause):
            return UnavailableError(f"{doing} the ctxbox server at {self.url}: {advice}{self._route()}")
        reason = getattr(cause, "strerror", None) or str(error)
        question = self._route() or "; is it running?"
        return UnavailableError(f"{doing} the ctxbox server at {self.url} ({reason}){question}")

    def _route(self) -> str:
        if self._proxy is None:
            return ""
        return f"; the way there is the proxy {self._proxy.url}, unless you add the server to NO_PROXY"


def _is_address(url: str) -> bool:
    try:
        address = httpx2.URL(url)
    except (httpx2.InvalidURL, UnicodeError):
        return False
    has_usable_port = address.port is None or 0 < address.port < 2**16
    return address.scheme in ("http", "https") and bool(address.host) and has_usable_port
