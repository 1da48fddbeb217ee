"""Reads and writes core memory: an agent's own block, or a bucket's."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet, TextChoices
from django.utils.functional import cached_property

from agents_memory.common import limits
from agents_memory.common.preconditions import Preconditions
from agents_memory.common.problems import Forbidden, Invalid, NotFound, TooLarge
from agents_memory.common.sql import array, rows
from agents_memory.common.tokens import estimate_tokens
from agents_memory.facts.across_buckets import outdated_in_recall
from agents_memory.facts.history import later_versions
from agents_memory.models import Agent, Bucket, CoreVersion, Fact
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.buckets import lock_buckets

KEPT_VERSIONS = 100
MOST_SECTIONS = 32
_PINNED = "SELECT fact_id FROM agent_statements WHERE bucket_id = ANY(%s::bigint[]) AND is_pinned"


class PinObstacle(TextChoices):
    """Why recall leaves a pinned fact out of core memory."""

    OFF = "core-memory-off", "core memory is off"
    OTHER_SCOPE = "other-scope", "the scope has changed"
    OUTDATED = "outdated", "a newer fact replaces it"
    OVER_LIMIT = "over-limit", "core memory is full"


@dataclass
class Block:
    agent: Agent
    # None: the agent's own.
    bucket: Bucket | None = None

    @property
    def versions(self) -> QuerySet[CoreVersion]:
        """Latest first."""
        owner = self.bucket or self.agent
        if owner.pk is None:
            return CoreVersion.objects.none()
        return owner.core_versions.order_by("-version")

    @cached_property
    def latest(self) -> CoreVersion | None:
        return self.versions.first()

    @property
    def version(self) -> int:
        return self.latest.version if self.latest else 0

    @property
    def sections(self) -> dict[str, str]:
        return self.latest.sections if self.latest else {}

    @cached_property
    def pinned(self) -> list[Fact]:
        """What each pinned fact has become. One that has ended is not here."""
        if not (self.bucket and self.bucket.pk):
            return []
        return _pinned_facts([self.bucket.pk])[self.bucket.pk]

    @cached_property
    def pins(self) -> dict[Fact, PinObstacle | None]:
        """Each pinned fact, with what keeps it out of recall."""
        return self.pins_given(outdated_in_recall(self.agent, (fact.user for fact in self.pinned)))

    def pins_given(self, outdated: Collection[UUID]) -> dict[Fact, PinObstacle | None]:
        if not self.agent.core_memory:
            return dict.fromkeys(self.pinned, PinObstacle.OFF)
        if self.bucket and not self.bucket.is_private and self.bucket.scope != self.agent.scope:
            return dict.fromkeys(self.pinned, PinObstacle.OTHER_SCOPE)
        pins: dict[Fact, PinObstacle | None] = dict.fromkeys(self.pinned, PinObstacle.OVER_LIMIT)
        pins |= dict.fromkeys(self.pinned_within_cap)
        return pins | {fact: PinObstacle.OUTDATED for fact in pins if fact.pk in outdated}

    @property
    def pinned_within_cap(self) -> list[Fact]:
        """A pin can pass to a longer fact than the cap would have let in."""
        if not self.pinned:
            return []
        kept, over = list(self.pinned), self.tokens - self.agent.core_max_tokens
        while kept and over > 0:
            longest = max(kept, key=lambda fact: len(fact.text))
            kept.remove(longest)
            over -= estimate_tokens(longest.text)
        return kept

    @property
    def tokens(self) -> int:
        return self.tokens_with(self.sections)

    def tokens_with(self, sections: dict[str, str]) -> int:
        texts = [*sections, *sections.values(), *(fact.text for fact in self.pinned)]
        return sum(map(estimate_tokens, texts))

    def refuse_past_cap(self, tokens: int, field: str) -> None:
        if tokens > self.agent.core_max_tokens:
            raise TooLarge(
                f"this would make core memory about {tokens:,} tokens; "
                f"the limit is {self.agent.core_max_tokens:,} (core_max_tokens). "
                "Unpin a fact, shorten a section, or raise the limit in the agent's settings.",
                field=field,
            )


def pins_in(
    agent: Agent, buckets: Iterable[Bucket], outdated: Collection[UUID]
) -> dict[Fact, PinObstacle | None]:
    """`Block.pins` of them all, in a few queries."""
    blocks = {bucket.pk: Block(agent, bucket) for bucket in buckets}
    if not (pinned := _pinned_facts(blocks)):
        return {}
    versions = CoreVersion.objects.filter(bucket__in=pinned).order_by("bucket", "-version")
    latest = {version.bucket_id: version for version in versions.distinct("bucket")}
    pins: dict[Fact, PinObstacle | None] = {}
    for pk, facts in pinned.items():
        blocks[pk].latest, blocks[pk].pinned = latest.get(pk), facts
        pins |= blocks[pk].pins_given(outdated)
    return pins


def _pinned_facts(buckets: Collection[int]) -> dict[int, list[Fact]]:
    """By bucket, the earliest first."""
    marked = [pk for (pk,) in rows(_PINNED, [array(buckets)])]
    facts = list(Fact.objects.filter(pk__in=marked)) if marked else []
    if later := later_versions(*(fact for fact in facts if fact.superseded_by_id)):
        facts += Fact.objects.filter(pk__in=later, superseded_by=None)
    by_bucket = defaultdict(list)
    for fact in sorted(set(facts), key=lambda fact: (fact.valid_from, fact.text)):
        if fact.status == "current":
            by_bucket[fact.bucket_id].append(fact)
    return by_bucket


@transaction.atomic
def write_core(
    access: Access,
    block: Block,
    sections: dict[str, Any],
    *,
    preconditions: Preconditions,
    editor: str | None = None,
) -> Block:
    """Replaces the block. The same sections again make no new version."""
    cleaned = clean_sections(sections)
    block = lock_block(access, block)
    preconditions.check("core memory", block.version)
    if list(cleaned.items()) == list(block.sections.items()):
        return block
    # A cap that was lowered, or a pinned fact that grew, must not bar making it smaller.
    if (tokens := block.tokens_with(cleaned)) >= block.tokens:
        block.refuse_past_cap(tokens, "sections")
    block.latest = CoreVersion.objects.create(
        integration=access.integration,
        agent=None if block.bucket else block.agent,
        bucket=block.bucket,
        version=block.version + 1,
        pairs=list(cleaned.items()),
        editor=editor,
    )
    user = block.bucket.user if block.bucket else None
    record(access, Action.CHANGE, "core memory", agent=block.agent.name, user=user)
    block.versions.filter(version__lte=block.version - KEPT_VERSIONS).delete()
    return block


def lock_block(access: Access, block: Block) -> Block:
    """The block as it stands under its lock, if this key may change it."""
    if block.bucket is None:
        access.require("configure")
        access.require_whole_agent()
        Agent.objects.select_for_update(no_key=True).get(pk=block.agent.pk)
    elif access.user_pin and block.bucket.is_shared:
        raise Forbidden("A key pinned to a person cannot change core memory that others share.")
    elif not (
        access.reads_core(block.bucket)
        and lock_buckets(~Q(scope=Bucket.ERASED_SCOPE), pk=block.bucket.pk)
    ):
        raise NotFound("No such bucket.")
    return Block(block.agent, block.bucket)


def clean_sections(sections: dict[str, Any]) -> dict[str, str]:
    if len(sections) > MOST_SECTIONS:
        raise TooLarge(f"has {len(sections):,}; the limit is {MOST_SECTIONS}.", field="sections")
    cleaned = {}
    for name, text in sections.items():
        name = limits.clean_identifier(name, "sections (a name)")
        if not name.strip():
            raise Invalid("needs a name.", field="sections")
        cleaned[name] = limits.clean_text(text, f"sections.{name}")
    return cleaned
