"""Whether a client and a server understand each other, and what the user is told if they do not."""

from ctxbox import __version__

PROTOCOL = 2  # raise it with any change to the wire that the other end would misread
PROTOCOL_HEADER = "X-Ctxbox-Protocol"  # only our own client sends it
OWN_VERSIONS = {"version": __version__, "protocol": PROTOCOL}  # in the answers of /v1/whoami and /v1/hooks

# The one release that names no protocol.
FIRST_PROTOCOL = 1
_FIRST_VERSION = "0.1.0"


def refusal_of_client(protocol: int) -> str:
    """What this server tells a client that speaks `protocol`. Empty if they understand each other."""
    return _advice("this ctxbox client", protocol, __version__, PROTOCOL)


def refusal_of_server(answer: dict[str, object]) -> str:
    """What this client says of a server, from an answer with its `OWN_VERSIONS`. Empty if they understand it."""
    protocol = answer.get("protocol")
    if not isinstance(protocol, int):
        protocol = FIRST_PROTOCOL
    version = str(answer.get("version", _FIRST_VERSION))[:40]
    return _advice(f"this ctxbox client ({__version__})", PROTOCOL, version, protocol)


def _advice(client: str, client_protocol: int, server_version: str, server_protocol: int) -> str:
    if client_protocol < server_protocol:
        return (
            f"{client} is too old for the server ({server_version}): upgrade ctxbox on this machine to "
            f"{server_version}, run `ctxbox init` again, and restart your agent"
        )
    if client_protocol > server_protocol:
        return (
            f"{client} is too new for the server ({server_version}): ask its administrator to upgrade it, "
            f"or install ctxbox {server_version} on this machine"
        )
    return ""
