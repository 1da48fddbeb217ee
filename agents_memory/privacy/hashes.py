import hmac

from agents_memory.models import Integration


def keyed_hash(integration: Integration, *names: str) -> str:
    """Stands in for an id that must be recognised again but not kept."""
    return hmac.new(integration.hash_key.encode(), "\0".join(names).encode(), "sha256").hexdigest()
