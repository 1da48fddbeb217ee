"""The facts that held when a reply was made and were not given to the model, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from agents_memory.conversations.metadata import MetadataFilter
from agents_memory.models import Fact, LoggedRecall, Statement, StatementLink
from agents_memory.recall.known_facts import ESSENTIAL_RELATIONS
from agents_memory.recall.log import Reference
from agents_memory.recall.replies import Reply
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.agents import agent_or_new
from agents_memory.tenancy.buckets import find_bucket

MOST_FACTS = 200


class Reason(StrEnum):
    """In the order in which they are shown."""

    OVER_BUDGET = "over-budget"
    NOT_DISTILLED = "not-distilled"
    FILTERED_OUT = "filtered-out"
    OTHER_BUCKET = "other-bucket"
    SWITCHED_OFF = "switched-off"
    NOT_ASKED = "not-asked"
    NOT_CURRENT = "not-current"
    OUTDATED = "outdated"
    NO_ROOM = "no-room"
    REPEAT = "repeat"


@dataclass
class MissedFacts:
    by_reason: dict[Reason, list[Fact]]
    # Only the latest MOST_FACTS were looked at, and those that the recall itself had cut.
    has_more: bool


def missed_facts(access: Access, reply: Reply, entries: Sequence[LoggedRecall]) -> MissedFacts:
    """`entries` are the reply's recalls, earliest first. The last one gives the reasons."""
    thread, last = reply.thread, entries[-1] if entries else None
    moment = last.at if last else reply.turn.effective_at
    given = {each["fact"] for entry in entries for each in entry.given if "fact" in each}
    left_out = {each["fact"]: each for each in (last.left_out if last else []) if "fact" in each}
    held = access.facts(thread.agent.name).exclude(pk__in=given)
    # What the person had just said needed no recall, nor did anything that came after it.
    is_later = Q(thread=thread, effect=Statement.Effect.BEGINS)
    is_later &= Q(turn__seq__gt=reply.previous.seq if reply.previous else 0)
    # One that has been rejected since was current all the same.
    current = held.current(moment) | held.filter(valid_from__lte=moment, rejected_at__gt=moment)
    current = current.exclude(Exists(Statement.objects.filter(is_later, fact=OuterRef("pk"))))
    latest: list[Fact] = []
    for whose in _whose_facts(access, reply, last):
        latest += current.filter(whose).order_by(*Fact.LATEST_FIRST)[: MOST_FACTS + 1]
    latest = sorted(set(latest), key=lambda fact: fact.valid_from, reverse=True)
    cut = sorted(held.filter(pk__in=left_out), key=lambda fact: list(left_out).index(str(fact.pk)))
    facts = list(dict.fromkeys([*cut, *latest[:MOST_FACTS]]))
    facts.sort(key=lambda fact: fact.relation not in ESSENTIAL_RELATIONS)

    matching = {fact.pk for fact in facts}
    if last and (wanted := MetadataFilter.typed(last.metadata_filter or "")):
        matching = set(held.filter(wanted.facts(), pk__in=matching).values_list("pk", flat=True))
    restored = _restored_since(facts, moment)
    restored |= {fact.pk for fact in facts if fact.approved_at and fact.approved_at > moment}
    by_reason: dict[Reason, list[Fact]] = {reason: [] for reason in Reason}
    for fact in facts:
        if reference := left_out.get(str(fact.pk)):
            by_reason[_logged_reason(reference)].append(fact)
        elif fact.pk in restored:
            by_reason[Reason.NOT_CURRENT].append(fact)
        else:
            by_reason[_other_reason(fact, last, is_matching=fact.pk in matching)].append(fact)
    found = {reason: each for reason, each in by_reason.items() if each}
    return MissedFacts(found, has_more=len(latest) > MOST_FACTS)


def _whose_facts(access: Access, reply: Reply, entry: LoggedRecall | None) -> list[Q]:
    """One query each, so that each can read an index in order."""
    thread = reply.thread
    agent = agent_or_new(access, thread.agent.name)
    in_scope = find_bucket(access, agent, user=thread.user, project=thread.project)
    buckets = access.buckets(agent.name).filter(in_scope | Q(thread=thread))
    ids = {*buckets.values_list("pk", flat=True), *(entry.buckets if entry else ())}
    theirs = [Q(user__in=access.ids_of(thread.user))] if thread.user else []
    return [*theirs, *(Q(bucket=pk) for pk in ids)]


def _restored_since(facts: list[Fact], moment: datetime) -> set[UUID]:
    """Those that had been replaced at that moment, and that a later mark has brought back."""
    is_undone = Q(later__rejected_at__gt=moment) | Q(earlier__kept_at__gt=moment)
    links = StatementLink.objects.within_a_bucket().filter(
        is_undone, kind=StatementLink.Kind.REPLACES, earlier__fact__in=facts, later__at__lte=moment
    )
    namesakes = Fact.objects.filter(
        bucket=OuterRef("bucket"),
        chain=OuterRef("chain"),
        valid_from__gt=OuterRef("valid_from"),
        valid_from__lte=moment,
    )
    by_name = Fact.objects.filter(
        Exists(namesakes.filter(rejected_at__gt=moment)) | Q(Exists(namesakes), kept_at__gt=moment),
        pk__in=[fact.pk for fact in facts if fact.name],
    )
    return {*links.values_list("earlier__fact", flat=True), *by_name.values_list("pk", flat=True)}


def _logged_reason(reference: Reference) -> Reason:
    if "dropped_as" in reference:
        return Reason(reference["dropped_as"])
    return Reason.NO_ROOM if reference.get("offered_as") == "known" else Reason.OVER_BUDGET


def _other_reason(fact: Fact, entry: LoggedRecall | None, *, is_matching: bool) -> Reason:
    if entry is None:
        return Reason.NOT_ASKED
    if not entry.long_term:
        return Reason.SWITCHED_OFF
    if fact.bucket_id not in entry.buckets:
        return Reason.OTHER_BUCKET
    if fact.learned_at > entry.at:
        return Reason.NOT_DISTILLED
    if not is_matching:
        return Reason.FILTERED_OUT
    # An erasure has brought it back since.
    return Reason.NOT_CURRENT if entry.lists_every_fact else Reason.NO_ROOM
