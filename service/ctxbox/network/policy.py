"""The policies, the entries of the allow-list, and the addresses that are not public."""

import ipaddress
import re
from dataclasses import dataclass
from enum import StrEnum

Addresses = ipaddress.IPv4Network | ipaddress.IPv6Network

WEB_PORTS = "80 443"
_ALL_PORTS = "1-65535"
_ENTRY = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:]+))(?::(?P<port>\*|[0-9]{1,5}))?")
_LABEL = re.compile(r"[a-z0-9_][a-z0-9_-]{0,62}")
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")  # as a last label, it makes the name another spelling of an address


def _ranges(*ranges: str) -> tuple[Addresses, ...]:
    return tuple(map(ipaddress.ip_network, ranges))


# To the proxy these mean itself, where each policy has a port. Nothing opens them.
OWN = _ranges("0.0.0.0/8", "127.0.0.0/8", "::/96")
# Only listing the address opens these. Clouds keep their machines' credentials at the first four.
SPECIAL = _ranges(
    *("169.254.0.0/16", "100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32"),
    *("224.0.0.0/3", "fe80::/10", "ff00::/8"),
)
# Listing an exact name opens these too. The proxy reads an IPv4-mapped address as the IPv4 address that it is.
PRIVATE = _ranges(
    *("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15"),
    *("::ffff:0:0:0/96", "64:ff9b::/32", "2001::/32", "2002::/16"),  # these carry an IPv4 address inside
    *("100::/8", "fc00::/7", "fec0::/10"),
)
_MAPPED = ipaddress.IPv6Network("::ffff:0:0/96")


class Policy(StrEnum):
    SCRIPTS = "scripts"  # the allow-list
    FETCH = "fetch"  # the allow-list, and public hosts


class HostKind(StrEnum):
    NAME = "name"
    SUBDOMAINS = "subdomains"
    ADDRESSES = "addresses"


@dataclass(frozen=True)
class Entry:
    kind: HostKind
    host: str
    ports: str  # as Squid writes them


def parse_entry(entry: str) -> Entry:
    """`NAME`, `*.NAME`, `ADDRESS` or `ADDRESS/BITS`, then `:PORT` or `:*` if need be. Raises ValueError."""
    is_bare_ipv6 = entry.count(":") > 1 and not entry.startswith("[")
    try:
        if "://" in entry:
            raise ValueError("write the host alone, as api.example.com or api.example.com:8443")
        if not (parts := _ENTRY.fullmatch(f"[{entry}]" if is_bare_ipv6 else entry)):
            raise ValueError("write HOST, HOST:PORT or HOST:*")
        ports = _ports(parts["port"])
        if parts["bracketed"] or _NUMBER.fullmatch(parts["plain"].partition("/")[0].rstrip(".").rpartition(".")[2]):
            return Entry(
                HostKind.ADDRESSES, str(_reachable(parse_addresses(parts["bracketed"] or parts["plain"]))), ports
            )
        kind = HostKind.SUBDOMAINS if entry.startswith("*.") else HostKind.NAME
        return Entry(kind, _name(parts["plain"].removeprefix("*.")), ports)
    except ValueError as error:
        raise ValueError(f"{entry[:80]!r} is not usable: {error}") from None


def parse_addresses(text: str) -> Addresses:
    if "%" in text:
        raise ValueError("an address cannot name an interface")
    addresses = ipaddress.ip_network(text)
    if addresses.overlaps(_MAPPED):
        raise ValueError("write IPv4 addresses in IPv4's own form")
    return addresses


def _reachable(addresses: Addresses) -> Addresses:
    if any(addresses.overlaps(own) for own in OWN):
        raise ValueError("loopback would be the proxy's own; the Docker host is host.docker.internal")
    return addresses


def _ports(port: str | None) -> str:
    if port is None or port == "*":
        return _ALL_PORTS if port else WEB_PORTS
    if not 1 <= int(port) <= 65535:
        raise ValueError("a port is 1 to 65535")
    return str(int(port))


def _name(name: str) -> str:
    name = name.removesuffix(".").encode("idna").decode().lower()
    labels = name.split(".")
    if len(name) > 253 or not all(map(_LABEL.fullmatch, labels)) or _NUMBER.fullmatch(labels[-1]):
        raise ValueError("write a name, such as api.example.com or *.example.com, or an address")
    if labels[-1] == "localhost":
        raise ValueError("localhost would be the proxy itself; the Docker host is host.docker.internal")
    return name
