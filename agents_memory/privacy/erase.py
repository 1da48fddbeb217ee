"""Erases a thread or a person.

One transaction removes all that was made from their turns, and hides the turns. Then purge.py
deletes those in batches, so a large erasure holds no lock for long.
"""

import math
import uuid
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, TextField, Value
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.core_memory.pins import keep_pins
from agents_memory.facts.replay import delete_statements, replay
from agents_memory.jobs.enqueue import DigestDay
from agents_memory.models import (
    Agent,
    Bucket,
    Digest,
    Erasure,
    Fact,
    Job,
    Purge,
    Statement,
    Thread,
    Turn,
    WaitingSpan,
)
from agents_memory.privacy.declarations import Deleted, Owner, Owners
from agents_memory.privacy.held_data import HeldData
from agents_memory.privacy.purge import REQUEST_SECONDS, purge_for_a_while
from agents_memory.privacy.receipts import earlier_receipt, issue_receipt
from agents_memory.privacy.registry import PERSONAL_DATA
from agents_memory.privacy.uploads import clear_uploads, holds_files
from agents_memory.recall.log import strike_queries
from agents_memory.summaries.invalidation import days_of_turns, discard_days
from agents_memory.tenancy import hashes
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.buckets import lock_buckets
from agents_memory.tenancy.tombstones import (
    add_tombstones,
    lock_aliases,
    lock_person,
    lock_thread_to_erase,
)


def erase_thread(
    access: Access,
    *,
    agent: str,
    key: str,
    reason: str | None = None,
    if_idle_since: datetime | None = None,
) -> Erasure:
    return purge_for_a_while(_hide_thread(access, agent, key, reason, if_idle_since))


def erase_person(
    access: Access, *, user: str, agent: str | None = None, reason: str | None = None
) -> Erasure:
    """From one agent or, with none named, from all."""
    return purge_for_a_while(_hide_person(access, access.whole_person(user, agent), agent, reason))


@transaction.atomic
def discard_thread(thread: Thread) -> None:
    """For one that is about to be stored anew. It leaves its spans, and no receipt or tombstone."""
    held = replace(HeldData.of_thread(thread), spans=WaitingSpan.objects.none())
    erasure = Erasure.objects.create(
        integration=thread.integration,
        kind=Erasure.Kind.THREAD,
        subject_hash="",
        removed={},
        done=False,
    )
    _remove_and_hide(held, erasure, _lock(held), uploads=[])
    purge_for_a_while(erasure, seconds=math.inf)
    erasure.tombstones.all().delete()
    erasure.delete()


@transaction.atomic
def _hide_thread(
    access: Access, agent: str, key: str, reason: str | None, if_idle_since: datetime | None
) -> Erasure:
    key = limits.clean_thread_key(key)
    subject = hashes.thread_hash(access.integration, agent, key)
    threads = access.threads(agent).filter(key=key)
    if if_idle_since:
        threads = threads.filter(last_activity_at__lt=if_idle_since)
    lock_thread_to_erase(subject)
    thread = threads.select_for_update().first()
    if thread is None:
        return earlier_receipt(access, subject, "thread")
    held = HeldData.of_thread(thread)
    touched = _lock(held)
    strike_queries(thread, thread.turns.all())
    receipt = issue_receipt(
        access,
        Erasure.Kind.THREAD,
        subject,
        held.counts,
        reason=reason,
        agent=agent,
        user=thread.user,
        project=thread.project,
        thread=key,
    )
    # Retention erases all day long, and would leave no time to confirm an upload.
    uploads = [] if if_idle_since else clear_uploads(access.integration, [key])
    _remove_and_hide(held, receipt, touched, uploads)
    return receipt


@transaction.atomic
def _hide_person(access: Access, user: str, agent: str | None, reason: str | None) -> Erasure:
    lock_aliases(access.integration)
    access.known_people.clear()
    ids, reach = access.ids_of(user), agent or hashes.EVERY_AGENT
    subjects = [hashes.person_hash(access.integration, reach, each) for each in ids]
    subject = subjects[0]
    for each in sorted(ids):
        lock_person(access.integration, each, to_erase=True)
    held = HeldData.of_person(access, user, agent)
    if held.is_empty() and not holds_files(access.integration):
        return earlier_receipt(access, subject, "person")
    touched = _lock(held)
    receipt = issue_receipt(
        access,
        Erasure.Kind.PERSON,
        subject,
        held.counts,
        reason=reason,
        agent=agent,
        user=user,
    )
    # Excel saves a CSV in Windows-1252, which makes "?ukasz" of "Łukasz".
    resaved = {each.encode("cp1252", "replace").decode("cp1252") for each in ids} - set(ids)
    subjects += [hashes.person_hash(access.integration, reach, each) for each in resaved]
    add_tombstones(receipt, subjects)
    _remove_and_hide(held, receipt, touched, clear_uploads(access.integration, ids))
    access.known_people.clear()
    return receipt


def _lock(held: HeldData) -> list[int]:
    """Locks the threads, and then every bucket that they touch, whose ids it returns."""
    list(held.threads.select_for_update().order_by("pk").values_list("pk"))
    turns = Turn.objects.filter(thread__in=held.threads)
    touched = set(turns.values_list("bucket", flat=True).distinct())
    touched |= set(held.buckets.values_list("pk", flat=True))
    touched |= set(held.statements.order_by().values_list("bucket", flat=True).distinct())
    locked = Q(pk__in=touched)
    for agent, user in held.threads.exclude(user=None).values_list("agent", "user").distinct():
        locked |= Q(agent=agent, user=user)
    return [bucket.pk for bucket in lock_buckets(locked)]


def _remove_and_hide(
    held: HeldData, erasure: Erasure, touched: list[int], uploads: list[int]
) -> None:
    key_hashes = dict(held.threads.values_list("pk", "key_hash"))
    threads, buckets = list(key_hashes), list(held.buckets.values_list("pk", flat=True))
    add_tombstones(erasure, key_hashes.values())
    _discard_digests(threads, in_buckets=[pk for pk in touched if pk not in buckets])
    _delete_at_once(held.owners() | {Owner.THREAD: threads, Owner.BUCKET: buckets})
    _delete_statements(held, whole_buckets=buckets)

    # The rows stay until their turns are gone, under names that say nothing.
    nameless = Concat(Value(f"{uuid.uuid4()}/"), Cast("pk", TextField()), output_field=TextField())
    Thread.objects.filter(pk__in=threads).update(
        erasure=erasure, key=nameless, user=None, project=None, title=None, opening=""
    )
    Bucket.objects.filter(pk__in=buckets).update(
        scope=Bucket.ERASED_SCOPE, project=nameless, user=None, user_hash=None, thread=None
    )
    Purge.objects.create(
        integration=erasure.integration,
        erasure=erasure,
        buckets=touched,
        uploads=uploads,
        at=erasure.at,
        retry_at=timezone.now() + timedelta(seconds=REQUEST_SECONDS),
    )


def _discard_digests(threads: list[int], *, in_buckets: list[int]) -> None:
    """Those that drew on these threads. They are written again from what is left."""
    for agent in Agent.objects.filter(threads__in=threads).distinct():
        turns = Turn.objects.filter(thread__in=threads, agent=agent, bucket__in=in_buckets)
        days = days_of_turns(agent, turns)
        # A digest that was written just as the time zone changed is found by what it read.
        digests = Digest.objects.filter(bucket__in=in_buckets, agent=agent)
        having_read = digests.filter(read_to__has_any_keys=[str(pk) for pk in threads])
        days += [DigestDay(*day, agent) for day in having_read.values_list("bucket", "day")]
        discard_days(days)


def _delete_at_once(owners: Owners) -> None:
    # Jobs first: deleting one waits for a worker that is storing its result.
    jobs_first = sorted(PERSONAL_DATA, key=lambda model: not issubclass(model, Job))
    for model in jobs_first:
        table = PERSONAL_DATA[model]
        if table.erased == Deleted.AT_ONCE:
            for rows in table.rows(model, owners):
                rows.only("pk").delete()


def _delete_statements(held: HeldData, *, whole_buckets: list[int]) -> None:
    in_other_buckets = held.statements.exclude(bucket__in=whole_buckets)
    keep_pins(in_other_buckets)
    changes = delete_statements(in_other_buckets)
    Statement.objects.filter(bucket__in=whole_buckets).only("pk").delete()
    Fact.objects.filter(bucket__in=whole_buckets).only("pk").delete()
    replay(changes)  # what they had superseded is current again
