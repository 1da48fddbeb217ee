"""Nobody declares an agent: it exists once it has stored something."""

from agents_memory.models import Agent
from agents_memory.tenancy.access import Access


def ensure_agent(access: Access, name: str) -> Agent:
    return (
        access.agent(name)
        or Agent.objects.get_or_create(integration=access.integration, name=name)[0]
    )


def agent_or_new(access: Access, name: str) -> Agent:
    """Unsaved and with the default settings, if it has stored nothing yet."""
    return access.agent(name) or Agent(integration=access.integration, name=name)
