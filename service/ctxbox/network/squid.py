"""The policies as Squid's configuration, and Squid's failures as sentences."""

import ipaddress
import re
from collections.abc import Iterable, Iterator, Sequence

from ctxbox.network.policy import OWN, PRIVATE, SPECIAL, WEB_PORTS, Addresses, Entry, HostKind, Policy

PORTS = {Policy.SCRIPTS: 3128, Policy.FETCH: 3129}
MAX_OPEN_FILES = 16384

_ADVICE = "the server's administrator can add it to CTXBOX_NETWORK_ALLOW"
REFUSAL_PAGE = f"The ctxbox proxy refused %H:%p; {_ADVICE}."

_NOTE = re.compile(rb"^(?:503:)?(ERR_[A-Z_]{1,40}) ([\w.:\[\]-]{1,260})$", re.MULTILINE)
_MAX_NAMED = 3
_FAILURES = {
    "ERR_ACCESS_DENIED": f"The proxy refused {{}}; {_ADVICE}.",
    "ERR_DNS_FAIL": "The proxy could not resolve {}.",
    "ERR_CONNECT_FAIL": "The proxy could not connect to {}.",
}

_GENERAL = f"""\
visible_hostname ctxbox-proxy
pid_filename none
cache_log /dev/null
access_log none
netdb_filename none
error_directory /tmp/errors
pinger_enable off
max_filedescriptors {MAX_OPEN_FILES}
cache deny all
cache_mem 0
memory_pools off
digest_generation off
global_internal_static off
cachemgr_passwd disable all
server_persistent_connections off
connect_timeout 10 seconds
dns_timeout 10 seconds
forwarded_for delete
via off
httpd_suppress_version_string on
acl failed http_status 400-599
reply_header_access X-Ctxbox-Proxy deny all
reply_header_add X-Ctxbox-Proxy "%err_code %>rd:%>rP" failed
acl web proto HTTP HTTPS
acl web_ports port {WEB_PORTS}
acl resolves dst all"""

# A name's addresses are looked up only once a rule has let the name through: a lookup alone can carry data out.
# `dst` matches if any one of them does, which is safe in a denial alone.
_ACCESS = """\
acl private_unnamed all-of !name private
acl closed any-of own special private_unnamed
http_access deny manager
http_access deny !CONNECT !web
http_access allow addresses
http_access deny !name !subdomains !public
http_access deny closed
http_access deny !resolves
deny_info 503:ERR_DNS_FAIL resolves
http_access allow all"""

# Squid looks a name up again to connect, and the first answer may expire in between. So the test is made once more, and
# a connection that fails it is given a source address that no interface has.
_SECOND_LOOK = "\n".join(
    f"tcp_outgoing_address {nowhere} !addresses {failure}"
    for nowhere in ("240.0.0.1", "100::1")
    for failure in ("closed", "!resolves")
)


def configuration(allowed: Sequence[Entry], *, fetch_public: bool, also_private: Iterable[Addresses]) -> str:
    lines = [_GENERAL]
    lines += (f"http_port 127.0.0.1:{port} name={policy}" for policy, port in PORTS.items())
    lines += ["acl fetching myportname fetch", f"acl public all-of {'fetching web_ports' if fetch_public else '!all'}"]
    for name, ranges in (("own", OWN), ("special", SPECIAL), ("private", (*PRIVATE, *also_private))):
        lines += _address_list(name, ranges)
    lines += (f"acl {kind} all-of !all" for kind in HostKind)  # the lines of one list are alternatives
    for number, entry in enumerate(allowed):
        lines += (
            f"acl host{number} {_matcher(entry)}",
            f"acl ports{number} port {entry.ports}",
            f"acl {entry.kind} all-of host{number} ports{number}",
        )
    return "\n".join([*lines, _ACCESS, _SECOND_LOOK])


def explain(notes: bytes) -> str:
    """From the lines that a sandbox's relay printed. HTTPS clients show none of a proxy's answer."""
    failed: dict[str, dict[str, None]] = {}
    for code, target in _NOTE.findall(notes.replace(b"%5B", b"[").replace(b"%5D", b"]")):
        failed.setdefault(code.decode(), {})[target.decode()] = None
    return " ".join(
        sentence.format(", ".join(list(failed[code])[:_MAX_NAMED]))
        for code, sentence in _FAILURES.items()
        if code in failed
    )


def _matcher(entry: Entry) -> str:
    """With -n, an address never matches a name, nor a name an address, whatever DNS says."""
    match entry.kind:
        case HostKind.NAME:
            return f"dstdomain -n {entry.host}"
        case HostKind.SUBDOMAINS:  # Squid's own `.NAME` would take in NAME itself
            return rf"dstdom_regex -n -i \.{entry.host.replace('.', '[.]')}$"
        case HostKind.ADDRESSES:
            return f"dst -n {entry.host}"


def _address_list(name: str, ranges: Sequence[Addresses]) -> Iterator[str]:
    """Merged, and each family apart, since Squid keeps a list in a tree that overlapping ranges confuse."""
    old = ipaddress.collapse_addresses(item for item in ranges if isinstance(item, ipaddress.IPv4Network))
    new = ipaddress.collapse_addresses(item for item in ranges if isinstance(item, ipaddress.IPv6Network))
    yield f"acl {name}4 dst {' '.join(map(str, old))}"
    yield f"acl {name}6 dst {' '.join(map(str, new))}"
    yield f"acl {name} any-of {name}4 {name}6"
