"""A number that stands for a turn's words, so that it is matched without reading them."""

import hashlib

from agents_memory.common.limits import storable


def squeeze(text: str) -> str:
    """Frameworks join a message's parts in different ways, so white space counts for nothing."""
    return "".join(storable(text).split())


def fingerprint(role: str, text: str) -> int:
    digest = hashlib.blake2b(f"{role} {squeeze(text)}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
