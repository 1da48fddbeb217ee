from ipaddress import ip_network

import pytest

from agents_memory.console.lockout import client_address


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("10.0.0.1", "", "10.0.0.1"),
        ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
        ("10.0.0.1", "198.51.100.7, 192.0.2.1, 10.0.0.2", "192.0.2.1"),
        ("10.0.0.1", "198.51.100.7, unknown", "10.0.0.1"),
        ("::ffff:10.0.0.1", "192.0.2.1:4711", "192.0.2.1"),
        ("10.0.0.1", "[2001:db8:0:1::9]:4711", "2001:db8:0:1::"),
        ("", "192.0.2.1", None),
    ],
)
def test_the_client_is_the_nearest_address_that_is_no_trusted_proxy(
    rf, settings, peer, forwarded, client
):
    settings.MEMORY_TRUSTED_PROXIES = [ip_network("10.0.0.0/8")]
    request = rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)
    assert client_address(request) == client
