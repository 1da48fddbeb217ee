"""Remembers which texts hold no secret, since a list is drawn again at each click and keystroke.

It keeps no text, only digests under a key that is this process's own.
"""

import os
from hashlib import blake2b

from agents_memory.common.secrets import find_secrets
from agents_memory.common.spans import Span

MOST_REMEMBERED = 50_000
_KEY = os.urandom(16)
_clean: set[bytes] = set()


def secrets_in(text: str, *, asked: str = "") -> list[Span]:
    """What `find_secrets` gives."""
    both = f"{len(asked)}:{asked}{text}".encode(errors="surrogatepass")
    digest = blake2b(both, key=_KEY, digest_size=16).digest()
    if digest in _clean:
        return []
    secrets = find_secrets(text, asked=asked)
    if not secrets:
        if len(_clean) >= MOST_REMEMBERED:
            _clean.clear()
        _clean.add(digest)
    return secrets
