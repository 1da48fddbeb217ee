"""An agent and its settings. Nobody declares one: it exists once it has stored something."""

from typing import Any
from zoneinfo import available_timezones

from django.db import transaction

from agents_memory.access import Access
from agents_memory.models import Agent
from agents_memory.problems import Forbidden, Invalid

_CHOICES: dict[str, list[Any]] = {
    "scope": Agent.Scope.values,
    "long_term": [True, False],
    "distillation": Agent.Distillation.values,
}


def ensure_agent(access: Access, name: str) -> Agent:
    name = access.agent_name(name)
    return Agent.objects.get_or_create(integration=access.integration, name=name)[0]


@transaction.atomic
def configure_agent(access: Access, *, agent: str, **changes: Any) -> Agent:
    """A new scope holds for turns written from now on. Nothing moves between buckets."""
    if access.user_pin or access.project_pin:
        raise Forbidden("A key pinned to a person or a project cannot change a whole agent.")
    for field, value in changes.items():
        if field == "time_zone" and value not in available_timezones():
            raise Invalid("must be a time zone's name, such as Europe/Lisbon.", field=field)
        if field in _CHOICES and value not in _CHOICES[field]:
            choices = ", ".join(str(choice).lower() for choice in _CHOICES[field])
            raise Invalid(f"must be one of {choices}.", field=field)
    found = ensure_agent(access, agent)
    for field, value in changes.items():
        setattr(found, field, value)
    found.save(update_fields=changes)
    return found
