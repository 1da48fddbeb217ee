"""The address of Redis, as every part uses it."""

import os
from urllib.parse import parse_qsl, urlencode, urlsplit

from memory_console.startup import StartupError


def redis_url() -> str:
    """Celery takes any certificate on `rediss://`, unless the address tells it to check."""
    url = os.environ.get("REDIS_URL", "").strip()
    if not url.lower().startswith("rediss://"):
        return url
    parts = urlsplit(url)
    options = {"ssl_cert_reqs": "required", **dict(parse_qsl(parts.query))}
    # Celery also takes any certificate if this is misspelt, and only it knows the long spelling.
    needs = options["ssl_cert_reqs"] = options["ssl_cert_reqs"].lower().removeprefix("cert_")
    if needs not in ("required", "optional", "none"):
        raise StartupError("In REDIS_URL, ssl_cert_reqs must be required or none.")
    if needs != "none":
        options.setdefault("ssl_check_hostname", "true")  # off by default before redis-py 6
    return parts._replace(query=urlencode(options)).geturl()
