"""An agent's settings: what each may be, and what a change sets in motion."""

from typing import Annotated, Any
from zoneinfo import available_timezones

from django.db import transaction
from pydantic import BaseModel, ConfigDict, Field

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.common.redaction import Redacted
from agents_memory.conversations.versions import drop_surplus_versions
from agents_memory.jobs.enqueue import enqueue_folds, enqueue_reviews
from agents_memory.models import Agent, Thread
from agents_memory.recall.log import change_log_days
from agents_memory.summaries.invalidation import all_days, discard_days
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.agents import ensure_agent
from agents_memory.tenancy.audit import Action, record

# Older ones are folded when their context is next asked for.
THREADS_FOLDED_AT_ONCE = 200
_CONTEXT = {
    *("strategy", "threshold_interactions", "threshold_tokens", "keep_interactions"),
    *("max_tokens", "max_interactions", "metadata_filter"),
}
_CHOICES = {"scope": Agent.Scope, "distillation": Agent.Distillation, "strategy": Agent.Strategy}

_LISTS: dict[str, list[str]] = {
    "excluded_topics": Agent.Topic.values,
    "redact": [*map(str, Redacted)],
}


def _setting(name: str, **rules: Any) -> Any:
    if name in _CHOICES:
        rules["json_schema_extra"] = {"enum": _CHOICES[name].values}
    if name in _LISTS:
        rules["description"] = f"Any of {', '.join(_LISTS[name])}."
    return Field(Agent._meta.get_field(name).get_default(), **rules)  # type: ignore[union-attr]


Count = Annotated[int, Field(le=limits.LARGEST_COUNT)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, from_attributes=True)

    scope: str = _setting("scope")
    long_term: bool = _setting("long_term")
    core_memory: bool = _setting("core_memory")
    core_max_tokens: int = _setting("core_max_tokens", ge=1, le=limits.CORE_TOKENS)
    profile_fields: list[str] = _setting("profile_fields", max_length=20)
    distillation: str = _setting("distillation")
    what_to_keep: str | None = None
    never_keep: str | None = None
    excluded_topics: list[str] | None = _setting("excluded_topics")
    redact: list[str] | None = _setting("redact")
    strategy: str = _setting("strategy")
    max_tokens: Count = _setting("max_tokens", ge=1)
    max_interactions: Count = _setting("max_interactions", ge=1)
    metadata_filter: dict[str, Any] | None = None
    threshold_interactions: Count = _setting("threshold_interactions", ge=-1)
    threshold_tokens: Count = _setting("threshold_tokens", ge=-1)
    keep_interactions: Count = _setting("keep_interactions", ge=0)
    max_loops: int = _setting("max_loops", ge=1, le=20)
    collection: str | None = None
    time_zone: str = _setting("time_zone")
    retention_days: int | None = Field(None, ge=1, le=limits.LONGEST_RETENTION)
    recall_log_days: int = _setting("recall_log_days", ge=0, le=limits.LONGEST_RECALL_LOG)
    working_memory_versions: int = _setting(
        "working_memory_versions", ge=0, le=limits.WORKING_MEMORY_VERSIONS
    )


def apply_settings(agent: Agent, settings: Settings) -> set[str]:
    """Sets those that were given, without saving. Returns the names of those that changed."""
    changes = settings.model_dump(exclude_unset=True)
    for name, value in changes.items():
        if name in _CHOICES and value not in _CHOICES[name].values:
            raise Invalid(f"must be one of {', '.join(_CHOICES[name].values)}.", field=name)
        if name == "time_zone" and value not in available_timezones():
            raise Invalid("must be a time zone's name, such as Europe/Lisbon.", field=name)
        if name in _LISTS:
            if not set(value or ()) <= set(_LISTS[name]):
                raise Invalid(f"must be a list of any of {', '.join(_LISTS[name])}.", field=name)
            changes[name] = list(dict.fromkeys(value or ()))
        elif name == "collection":
            changes[name] = limits.optional_identifier(value, name)
        elif name in ("what_to_keep", "never_keep"):
            text = limits.clean_text(value or "", name, limits.INSTRUCTION_BYTES)
            changes[name] = text.strip() or None
        elif name == "metadata_filter":
            changes[name] = limits.clean_metadata(value, name) or None
        elif name == "profile_fields":
            changes[name] = [limits.clean_identifier(each, name) for each in value]
    changed = {name for name, value in changes.items() if value != getattr(agent, name)}
    for name in changed:
        setattr(agent, name, changes[name])
    return changed


@transaction.atomic
def configure_agent(access: Access, *, agent: str, settings: Settings) -> Agent:
    """A new scope holds for turns written from now on. Nothing moves between buckets."""
    access.require_whole_agent()
    found = ensure_agent(access, agent)
    days = []
    if "time_zone" in settings.model_fields_set and settings.time_zone != found.time_zone:
        days = all_days(found)  # by the old clock
    log_days = found.recall_log_days
    changed = apply_settings(found, settings)
    found.save(update_fields=changed)
    if "recall_log_days" in changed:
        change_log_days(found, before=log_days)
    if "working_memory_versions" in changed:
        drop_surplus_versions(found)
    if changed:
        record(access, Action.CHANGE, f"settings: {', '.join(sorted(changed))}", agent=agent)
    if days:
        discard_days(days + all_days(found))
    if changed & _CONTEXT:
        latest = access.threads(agent).order_by(*Thread.LATEST_FIRST)[:THREADS_FOLDED_AT_ONCE]
        enqueue_folds(found, sorted(latest, key=lambda thread: thread.pk))
        marked = access.threads(agent).filter(first_lost_seq__isnull=False)
        enqueue_reviews({*latest, *marked.only("integration", "checkpoint_count")})
    return found
