"""Stand-ins for ids that must be recognised again but not kept."""

import hmac

from agents_memory.models import Integration

# No agent can have this name.
EVERY_AGENT = "*"


def keyed_hash(integration: Integration, *names: str) -> str:
    return hmac.new(integration.hash_key.encode(), "\0".join(names).encode(), "sha256").hexdigest()


def user_hash(integration: Integration, user: str) -> str:
    return keyed_hash(integration, "user", user)


def person_hash(integration: Integration, agent: str, user: str) -> str:
    return keyed_hash(integration, "person", agent, user)


def thread_hash(integration: Integration, agent: str, key: str) -> str:
    return keyed_hash(integration, "thread", agent, key)


def fact_hash(integration: Integration, agent: str, fact_id: object) -> str:
    return keyed_hash(integration, "fact", agent, str(fact_id).lower().replace("-", ""))


def turn_id_hash(integration: Integration, thread: str, client_id: str) -> str:
    """`thread` is its thread's hash."""
    return keyed_hash(integration, "turn id", thread, client_id)


def withheld_hash(integration: Integration, thread: str, seq: int) -> str:
    return keyed_hash(integration, "withheld", thread, str(seq))


def statement_hash(integration: Integration, thread: str, seq: int | None, text: str) -> str:
    return keyed_hash(integration, "statement", thread, str(seq), text)


def wording_hash(integration: Integration, agent: str, user: str | None, text: str) -> str:
    return keyed_hash(integration, "wording", agent, user or "", text)
