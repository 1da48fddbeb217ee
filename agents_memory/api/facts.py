from contextlib import suppress
from typing import Literal

from ninja import Query, Router, Status

from agents_memory.api.requests import ERASE, READ, WRITE, ApiRequest, Key
from agents_memory.api.schemas import (
    BucketOut,
    FactIn,
    FactOut,
    Listing,
    Paging,
    Reason,
    ReceiptOut,
    SourceOut,
)
from agents_memory.common import limits
from agents_memory.common.paging import page_of
from agents_memory.common.problems import NotFound
from agents_memory.facts.history import current_counts, with_sources
from agents_memory.facts.marks import Mark, mark_facts
from agents_memory.facts.remember import remember
from agents_memory.models import Erasure, Fact
from agents_memory.people.shown import people_in
from agents_memory.privacy.forget import forget_fact, forget_facts
from agents_memory.privacy.forgetting import Forgetting
from agents_memory.tenancy.access import one
from agents_memory.tenancy.agents import agent_or_new
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.buckets import named_bucket, with_linked_buckets

router = Router(tags=["Facts"])
CORRECT = Key("write", "erase")


def _fact_out(fact: Fact) -> FactOut:
    return FactOut(
        id=fact.id,
        bucket=str(fact.bucket_id),
        user=fact.user,
        text=fact.text,
        name=fact.name,
        subject=fact.subject,
        relation=fact.relation,
        value=fact.value,
        entities=fact.entities,
        status=fact.status,
        origin=fact.origin,
        valid_from=fact.valid_from,
        valid_to=fact.valid_to,
        superseded_by=fact.superseded_by_id,
        rejected_at=fact.rejected_at,
        kept_at=fact.kept_at,
        approved_at=fact.approved_at,
        sources=[
            SourceOut(
                agent=source.thread.agent.name,
                thread=source.thread.key,
                seq=source.turn.seq if source.turn else None,
                quote=source.quote,
            )
            for source in fact.citations
            if source.thread
        ],
    )


@router.post("/agents/{agent}/facts", auth=WRITE, response={201: FactOut})
def write_fact(request: ApiRequest, agent: str, body: FactIn) -> Status[FactOut]:
    """The same `name` supersedes."""
    return Status(201, _fact_out(remember(request.auth, agent=agent, **dict(body))))


@router.get("/agents/{agent}/facts", auth=READ, response=Listing[FactOut])
def list_facts(
    request: ApiRequest,
    agent: str,
    paging: Query[Paging],
    bucket: str | None = None,
    user: str | None = None,
    project: str | None = None,
    status: Literal["current", "superseded", "ended", "rejected", "held", "all"] = "current",
    as_of: str | None = None,
) -> Listing[FactOut]:
    """Latest first. With `as_of`, the facts that had that status then."""
    access = request.auth
    facts = access.facts(agent).having_status(status, limits.optional_time(as_of, "as_of"))
    person = access.user(user)
    if (bucket, user, project) != (None, None, None):
        named = named_bucket(
            access, agent_or_new(access, agent), bucket=bucket, user=user, project=project
        )
        if named and bucket is None:
            facts = facts.filter(bucket__in=with_linked_buckets(named))
        else:
            facts = facts.filter(bucket=named)
        person = named.user if named else person
    page = page_of(with_sources(facts, access), order=Fact.LATEST_FIRST, **dict(paging))
    record(access, Action.READ, "facts", agent=agent, user=person, shown=people_in(page))
    return Listing[FactOut](items=list(map(_fact_out, page.items)), next=page.next)


@router.delete("/agents/{agent}/facts/{id}", auth=ERASE, response=ReceiptOut)
def forget(
    request: ApiRequest,
    agent: str,
    id: str,
    reason: Reason = None,
    user: str | None = None,
    copies: bool = False,
) -> Erasure:
    """Forgets it and its earlier versions: with `user`, only theirs. The transcript stays.

    With `copies`, the person's copies of it in other buckets go too, each with its own receipt.
    """
    access, others = request.auth.on_behalf_of(user), []
    if copies:
        with suppress(NotFound):  # the request is being repeated
            others = Forgetting(access, agent, one(access.own_facts(agent), "fact", pk=id)).copies
    forget_facts(access, others, reason=reason)
    return forget_fact(access, agent=agent, fact_id=id, reason=reason)


def _marked(request: ApiRequest, agent: str, id: str, mark: Mark, *, is_set: bool) -> FactOut:
    access = request.auth
    (fact,) = mark_facts(access, agent=agent, fact_ids=[id], mark=mark, is_set=is_set)
    fact = one(with_sources(Fact.objects.all(), access), "fact", pk=fact.pk)
    if others := people_in(fact) - {fact.user}:  # its own person has the entry of the change
        record(access, Action.READ, "facts", agent=agent, shown=others)
    return _fact_out(fact)


@router.post("/agents/{agent}/facts/{id}/reject", auth=CORRECT, response=FactOut)
def reject_fact(request: ApiRequest, agent: str, id: str) -> FactOut:
    """Says that it is wrong. It leaves recall, and what it replaced is current again."""
    return _marked(request, agent, id, Mark.REJECTED, is_set=True)


@router.delete("/agents/{agent}/facts/{id}/reject", auth=CORRECT, response=FactOut)
def undo_reject(request: ApiRequest, agent: str, id: str) -> FactOut:
    return _marked(request, agent, id, Mark.REJECTED, is_set=False)


@router.post("/agents/{agent}/facts/{id}/keep", auth=CORRECT, response=FactOut)
def keep_fact(request: ApiRequest, agent: str, id: str) -> FactOut:
    """Says that it is still true. Only what is said from now on can replace it.

    For a held fact, this is its approval.
    """
    return _marked(request, agent, id, Mark.KEPT, is_set=True)


@router.delete("/agents/{agent}/facts/{id}/keep", auth=CORRECT, response=FactOut)
def undo_keep(request: ApiRequest, agent: str, id: str) -> FactOut:
    return _marked(request, agent, id, Mark.KEPT, is_set=False)


@router.get("/agents/{agent}/buckets", auth=READ, response=Listing[BucketOut])
def list_buckets(request: ApiRequest, agent: str, paging: Query[Paging]) -> Listing[BucketOut]:
    page = page_of(request.auth.buckets(agent), order=["id"], **dict(paging))
    shown = [bucket.user for bucket in page.items if bucket.user]
    record(request.auth, Action.READ, "list of buckets", agent=agent, shown=shown)
    counts = current_counts(request.auth.facts(agent), "bucket", page.items)
    items = [
        BucketOut(
            bucket=str(bucket.pk),
            scope=bucket.scope,
            user=bucket.user,
            project=bucket.project,
            fact_count=counts.get(bucket.pk, 0),
        )
        for bucket in page.items
    ]
    return Listing[BucketOut](items=items, next=page.next)
