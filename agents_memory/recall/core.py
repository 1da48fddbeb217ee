"""What is in every recall, whatever the query: core memory, and word of a first meeting."""

from dataclasses import dataclass, field

from django.utils import timezone

from agents_memory.common.secrets import without_secrets
from agents_memory.core_memory.blocks import Block
from agents_memory.models import Agent, Bucket, CoreVersion, Fact
from agents_memory.recall import sql
from agents_memory.recall.caller import Caller
from agents_memory.search.words import words

# An agent that keeps one thread for each person has met them once it is longer than this.
FIRST_MEETING_TURNS = 6
# The distillers' relations that tell each of the usual fields.
_TOLD_BY = {"location": {"home"}, "occupation": {"employer", "job"}, "preferences": {"likes"}}


@dataclass
class CoreMemory:
    agents_sections: dict[str, str] = field(default_factory=dict)
    callers_sections: list[tuple[str, str]] = field(default_factory=list)
    pinned: list[Fact] = field(default_factory=list)
    version_ids: list[int] = field(default_factory=list)
    is_new: bool = False
    lacks: list[str] = field(default_factory=list)

    @property
    def sections(self) -> dict[str, str]:
        """All in one, with the texts of one name joined."""
        pinned = [("pinned", without_secrets(fact.text)) for fact in self.pinned]
        merged: dict[str, str] = {}
        for name, text in [*self.agents_sections.items(), *self.callers_sections, *pinned]:
            merged[name] = f"{merged[name]}\n{text}" if name in merged else text
        return merged


def read_core_memory(caller: Caller) -> CoreMemory:
    return stored_core_memory(caller) if caller.agent.core_memory else CoreMemory()


def stored_core_memory(caller: Caller) -> CoreMemory:
    """Even if it is switched off."""
    readable = [bucket for bucket in caller.buckets if caller.access.reads_core(bucket)]
    agents, *blocks = _read_blocks(caller.agent, readable)
    core = CoreMemory(
        agents_sections=agents.sections,
        callers_sections=[
            (name, without_secrets(text, name))
            for block in blocks
            for name, text in block.sections.items()
        ],
        pinned=[fact for block in blocks for fact in block.pinned_within_cap],
        version_ids=[block.latest.pk for block in (agents, *blocks) if block.latest],
        is_new=_is_new(caller),
    )
    core.pinned = [fact for fact in core.pinned if fact.pk not in caller.outdated_facts]
    if core.pinned and caller.access.project_pin:
        reached = caller.facts.filter(pk__in=[fact.pk for fact in core.pinned])
        core.pinned = [fact for fact in core.pinned if fact in reached]
    if core.is_new:
        own = [block for block in blocks if block.bucket and block.bucket.user]
        core.lacks = _lacks(caller, own)
    return core


def _read_blocks(agent: Agent, buckets: list[Bucket]) -> list[Block]:
    """The agent's own and then these buckets', in one query unless they have pins."""
    blocks = [Block(agent), *(Block(agent, bucket) for bucket in buckets)]
    for block, stored in zip(blocks, sql.latest_core(agent, buckets), strict=True):
        block.latest = stored.latest
        if not stored.has_pins:
            block.pinned = []
    return blocks


def _is_new(caller: Caller) -> bool:
    if caller.user is None:
        return False
    if caller.agent.pk is None:
        return True
    history = caller.history
    # With no thread named, a lone turn is the one that the agent is about to answer.
    most_turns = FIRST_MEETING_TURNS if caller.thread else 1
    if history.thread_count > 1 or history.most_turns > most_turns:
        return False
    began = history.began or timezone.now()
    profiles = CoreVersion.objects.filter(bucket__in=caller.buckets, bucket__user__in=caller.ids)
    facts = caller.facts.filter(user__in=caller.ids)
    return not (
        profiles.filter(at__lt=began).exists() or facts.filter(valid_from__lt=began).exists()
    )


def _lacks(caller: Caller, own: list[Block]) -> list[str]:
    facts = caller.facts.current().filter(user__in=caller.ids)
    labels = [text for pair in facts.values_list("name", "relation") for text in pair if text]
    labels += [f"{name} {text}" for block in own for name, text in block.sections.items() if text]
    told = {form for label in labels for word in words(label) for form in (word.stem, word.folded)}
    return [
        name
        for name in caller.agent.profile_fields
        if not (told >= {word.stem for word in words(name)} or told & _TOLD_BY.get(name, set()))
    ]
