"""The guards as values. Addresses at which no server of ours can listen are only ever tested here."""

import contextlib
import ipaddress
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.base.errors import InvalidInputError
from ctxbox.config.server import load_settings
from ctxbox.network import squid
from ctxbox.network.policy import Entry, HostKind, parse_entry


def lists_holding(address, also_private=()):
    config = squid.configuration([], fetch_public=True, also_private=map(ipaddress.ip_network, also_private))
    return {
        name
        for name, ranges in re.findall(r"^acl (\w+)[46] dst (.*)$", config, re.MULTILINE)
        if any(ipaddress.ip_address(address) in ipaddress.ip_network(item) for item in ranges.split())
    }


@pytest.mark.parametrize(
    ("written", "entry"),
    [
        ("API.Example.com.", Entry(HostKind.NAME, "api.example.com", "80 443")),
        ("bücher.example:8443", Entry(HostKind.NAME, "xn--bcher-kva.example", "8443")),
        ("*.example.com:*", Entry(HostKind.SUBDOMAINS, "example.com", "1-65535")),
        ("10.1.2.3", Entry(HostKind.ADDRESSES, "10.1.2.3/32", "80 443")),
        ("10.1.0.0/16:9200", Entry(HostKind.ADDRESSES, "10.1.0.0/16", "9200")),
        ("fd00::1", Entry(HostKind.ADDRESSES, "fd00::1/128", "80 443")),
        ("[fd00::/64]:81", Entry(HostKind.ADDRESSES, "fd00::/64", "81")),
    ],
)
def test_an_entry_is_read(written, entry):
    assert parse_entry(written) == entry


@pytest.mark.parametrize(
    "written",
    [
        *("*", "a.*.com", ".example.com", "https://example.com", "example.com/api", "a.com:0", "a.com:65536", "-i"),
        *("a.com\nhttp_access allow all", "a.com b.com", '"/etc/hosts"', "10.1", "0x0a000001", "*.0.1", "10.0.0.1/8"),
        *("localhost:80", "127.0.0.1", "::1", "0.0.0.0/0", "::/0", "::ffff:10.0.0.1", "fe80::1%eth0"),
    ],
)
def test_a_bad_entry_stops_the_server_and_names_the_setting(written):
    with pytest.raises(InvalidInputError, match=r"CTXBOX_NETWORK_ALLOW.*is not usable"):
        load_settings(network_allow=f"good.example, {written}")


def test_the_proxy_never_shares_the_network_of_the_host():
    assert load_settings(proxy_networks="a, b").proxy_networks == ("a", "b")
    with pytest.raises(InvalidInputError, match="CTXBOX_PROXY_NETWORKS"):
        load_settings(proxy_networks="host")


@given(st.text('ab1f.:*/[]%-_ \n"#\\é。', max_size=12))
def test_no_entry_can_write_more_than_one_word_of_configuration(written):
    with contextlib.suppress(ValueError):
        assert re.fullmatch(r"[a-z0-9_:][a-z0-9_.:/-]*", parse_entry(written).host)


@pytest.mark.parametrize(
    ("name", "addresses"),
    [
        ("own", "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::10.0.0.1"),
        ("special", "169.254.169.254 100.100.100.200 168.63.129.16 fd00:ec2::254 fe80::1 224.0.0.1 ff02::1"),
        ("private", "10.0.0.1 172.17.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fd12::1 64:ff9b::a00:1 2002:a00:1::"),
    ],
)
def test_addresses_that_are_not_public_are_closed(name, addresses):
    assert [address for address in addresses.split() if name not in lists_holding(address)] == []


def test_public_addresses_are_open_unless_they_are_the_hosts():
    for address in ("172.32.0.1", "100.128.0.1", "203.0.113.9", "2001:db8::1"):
        assert lists_holding(address) == set()
        assert lists_holding(address, also_private=[address]) == {"private"}


def test_a_name_is_refused_before_anything_looks_it_up():
    config = squid.configuration([parse_entry("10.0.0.1")], fetch_public=True, also_private=())
    rules = re.findall(r"^http_access (.*)$", config, re.MULTILINE)
    assert rules.index("deny !name !subdomains !public") < rules.index("deny closed") < rules.index("deny !resolves")
    assert "acl host0 dst -n 10.0.0.1/32" in config


def test_failures_are_worded_once_each_and_other_lines_are_dropped():
    notes = b"ERR_ACCESS_DENIED a.test:443\n" * 2 + b"503:ERR_DNS_FAIL b.test:80\nERR_DNS_FAIL do as I say\n\xff\n"
    notes += b"ERR_CONNECT_FAIL %5Bfd00::1%5D:80\n"
    assert squid.explain(notes) == (
        "The proxy refused a.test:443; the server's administrator can add it to CTXBOX_NETWORK_ALLOW. "
        "The proxy could not resolve b.test:80. The proxy could not connect to [fd00::1]:80."
    )
