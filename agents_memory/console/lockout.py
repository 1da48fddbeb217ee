"""Whom wrong passwords lock out: one name, from one address. django-axes does the counting."""

import re
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from agents_memory.console.errors import error_page

# As some proxies write an address.
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")
# One subscriber has all the IPv6 addresses that share this many bits.
SUBSCRIBER_BITS = 64


def locked_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    return str((credentials or request.POST).get("username") or "").casefold()


def client_address(request: HttpRequest) -> str | None:
    """Each proxy appends the address that it saw. All before the last trusted one may be forged."""
    client = _parse(request.META.get("REMOTE_ADDR", ""))
    for entry in reversed(request.headers.get("X-Forwarded-For", "").split(",")):
        earlier = _parse(entry)
        if not (earlier and _is_trusted(client)):
            break
        client = earlier
    if isinstance(client, IPv6Address):
        client = IPv6Network((int(client), SUBSCRIBER_BITS), strict=False).network_address
    return None if client is None else str(client)


def locked_out(request: HttpRequest, *_: object, **__: object) -> HttpResponse:
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    detail = f"Too many wrong passwords. Try again in {minutes} minutes."
    if "X-Forwarded-For" in request.headers and not settings.MEMORY_TRUSTED_PROXIES:
        detail += " Behind a proxy, set MEMORY_TRUSTED_PROXIES, so that only the guesser waits."
    return error_page(request, 429, detail)


def _is_trusted(address: IPv4Address | IPv6Address | None) -> bool:
    return address is not None and any(address in each for each in settings.MEMORY_TRUSTED_PROXIES)


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    if found := _WITH_PORT.fullmatch(text.strip()):
        text = found[1] or found[2]
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
