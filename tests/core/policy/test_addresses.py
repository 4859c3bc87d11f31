from ipaddress import IPv4Address, IPv6Address

import pytest
from hypothesis import given, strategies as st

from groundwire import AddressRefused, ConfigError, Web
from groundwire._base.addresses import AddressRules, is_private, special_network
from groundwire._net.target import Target

NOTHING = AddressRules()

NOT_PUBLIC = """
    127.0.0.1 127.1 127.0.1 2130706433 0x7f000001 0X7F.1 0177.0.0.01 017700000001 127.0.0.1. 0 0.0.0.0
    １２７。０。０。１ %31%32%37.0.0.1 10.1.2.3 172.16.0.1 172.31.255.255 192.168.0.1 169.254.169.254
    0xa9fea9fe 100.100.100.200 168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255
    [::] [::1] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] [::FFFF:7f00:1] [::ffff:0:a00:1] [::127.0.0.1]
    [2002:7f00:1::] [2002:a9fe:a9fe::1] [64:ff9b::10.0.0.1] [64:ff9b:1::808:808] [2001:0:1:2:3:4:80ff:fffe]
    [2606:4700::5efe:10.0.0.1] [fd00:ec2::254] [fe80::1%25eth0] [fec0::1] [ff02::1] [2001:db8::1]
    localhost LOCALHOST LocalHost. app.localhost printer.local metadata.google.internal wiki router.home.arpa
"""
PUBLIC = "8.8.8.8 172.32.0.1 100.128.0.1 [2606:4700::1111] [::ffff:8.8.8.8] [64:ff9b::808:808] example.com"


@pytest.mark.parametrize("host", NOT_PUBLIC.split())
def test_every_spelling_of_a_private_host_is_refused(host):
    target = Target.parse(f"http://{host}/")
    assert is_private(target.host)
    with pytest.raises(AddressRefused, match=r"fetch\.allow_private"):
        NOTHING.check(target.host, target.port)


@pytest.mark.parametrize("host", PUBLIC.split())
def test_public_hosts_pass(host):
    target = Target.parse(f"http://{host}/")
    NOTHING.check(target.host, target.port)
    assert not is_private(target.host)


@given(st.ip_addresses(v=4))
def test_ipv4_inside_ipv6_is_judged_as_itself(address):
    number = int(address)
    wrapped = (0xFFFF << 32 | number, 0x64FF9B << 96 | number, 0x2002 << 112 | number << 80)
    assert {special_network(IPv6Address(each)) for each in wrapped} == {special_network(address)}


@given(st.ip_addresses())
def test_nothing_that_python_calls_local_is_public(address):
    if address.is_loopback or address.is_link_local or address.is_multicast or address.is_unspecified:
        assert special_network(address)
    if isinstance(address, IPv4Address) and not address.is_global:
        assert special_network(address)


@pytest.mark.parametrize(
    ("entry", "host", "port", "address", "permitted"),
    [
        ("127.0.0.1:8080", "localhost", 8080, "127.0.0.1", True),
        ("127.0.0.1:8080", "localhost", 8081, "127.0.0.1", False),
        ("127.0.0.1", "a.example", 1, "::ffff:127.0.0.1", True),
        ("127.0.0.1", "a.example", 1, "127.0.0.2", False),
        (" Wiki.Corp. ", "wiki.corp", 443, "10.0.0.7", True),
        ("wiki.corp", "evil.wiki.corp", 443, "10.0.0.7", False),
        ("wiki.corp:8443", "wiki.corp", 443, "10.0.0.7", False),
        ("10.0.0.0/8", "a.example", 80, "10.9.9.9", True),
        ("10.0.0.0/8", "a.example", 80, "192.168.0.1", False),
        ("[::1]:8080", "localhost", 8080, "::1", True),
        ("::1", "localhost", 80, "::1", True),
        ("fd00::/8", "a.example", 80, "fd00::5", True),
    ],
)
def test_an_entry_allows_what_it_names_and_no_more(entry, host, port, address, permitted):
    assert AddressRules.parse([entry]).permits(host, port, address) is permitted


def test_a_proxys_stand_in_addresses_can_be_allowed_without_allowing_any_other():
    with pytest.raises(AddressRefused, match=r"add '198\.18\.0\.0/15' to fetch\.allow_private"):
        NOTHING.check("example.com", 443, ["198.19.0.7"])
    rules = AddressRules.parse(["198.18.0.0/15"])
    rules.check("example.com", 443, ["198.19.0.7"])
    for address in ("127.0.0.1", "10.0.0.1", "169.254.169.254", "::1"):
        with pytest.raises(AddressRefused):
            rules.check("example.com", 443, ["198.19.0.7", address])


@pytest.mark.parametrize("entry", ["", "*", "http://host", "10.0.0.0/33", "host:port", "a b", "999.1.1.1"])
def test_a_bad_entry_is_named(entry):
    with pytest.raises(ConfigError, match="allow_private has"):
        Web(fetch={"allow_private": [entry]})
