from django.db import transaction
from django.http import HttpResponse
from ninja import Router

from agents_memory.api.requests import READ, WRITE, ApiRequest, Key, preconditions_of
from agents_memory.api.schemas import CoreIn, CoreOut, PinnedOut
from agents_memory.common.preconditions import etag
from agents_memory.common.problems import NotFound
from agents_memory.core_memory.blocks import Block, write_core
from agents_memory.core_memory.pins import set_pinned
from agents_memory.models import Agent
from agents_memory.people.shown import people_in
from agents_memory.tenancy.agents import agent_or_new, ensure_agent
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.buckets import add_person, bucket_for, named_bucket

router = Router(tags=["Core memory"])
PATH = "/agents/{agent}/core"
PIN = "/agents/{agent}/facts/{id}/pin"


def _seen_as(agent: Agent, private: bool) -> Agent:
    """With `private`, a person names their own bucket, whatever the scope. It is not saved."""
    if private:
        agent.scope = Agent.Scope.PERSON
    return agent


def _core_out(block: Block, response: HttpResponse) -> CoreOut:
    response["ETag"] = etag(block.version)
    return CoreOut(
        sections=block.sections,
        pinned=[
            PinnedOut(fact_id=fact.pk, text=fact.text, left_out=obstacle)
            for fact, obstacle in block.pins.items()
        ],
        shared=block.bucket is None or block.bucket.is_shared,
        version=block.version,
        tokens=block.tokens,
        max_tokens=block.agent.core_max_tokens,
    )


@router.get(PATH, auth=READ, response=CoreOut)
def get_core(
    request: ApiRequest,
    response: HttpResponse,
    agent: str,
    bucket: str | None = None,
    user: str | None = None,
    project: str | None = None,
    private: bool = False,
) -> CoreOut:
    """With no bucket, person or project: the agent's own block."""
    owner = _seen_as(agent_or_new(request.auth, agent), private)
    named = named_bucket(request.auth, owner, bucket=bucket, user=user, project=project)
    if named and not request.auth.reads_core(named):
        raise NotFound("No such bucket.")
    block, person = Block(owner, named), named.user if named else None
    record(
        request.auth, Action.READ, "core memory", agent=agent, user=person, shown=people_in(block)
    )
    return _core_out(block, response)


@router.put(PATH, auth=Key("write", "configure"), response=CoreOut)
@transaction.atomic
def put_core(
    request: ApiRequest,
    response: HttpResponse,
    agent: str,
    body: CoreIn,
    bucket: str | None = None,
    user: str | None = None,
    project: str | None = None,
    private: bool = False,
) -> CoreOut:
    """Replaces the block. The agent's own takes `configure`. A stale `If-Match` answers 412."""
    access, owner = request.auth, _seen_as(ensure_agent(request.auth, agent), private)
    named = named_bucket(access, owner, bucket=bucket, user=user, project=project)
    if named:
        access.require("write")
    if named and bucket is None:
        if person := access.user(user):
            add_person(access, owner, person)
        named = bucket_for(access, owner, user=person, project=access.project(project), thread=None)
    block = write_core(
        access, Block(owner, named), body.sections, preconditions=preconditions_of(request)
    )
    return _core_out(block, response)


@router.put(PIN, auth=WRITE, response=CoreOut)
def pin_fact(request: ApiRequest, response: HttpResponse, agent: str, id: str) -> CoreOut:
    """Puts it in its bucket's core memory. The pin follows it when it is superseded."""
    return _core_out(set_pinned(request.auth, agent=agent, fact_id=id, is_pinned=True), response)


@router.delete(PIN, auth=WRITE, response=CoreOut)
def unpin_fact(request: ApiRequest, response: HttpResponse, agent: str, id: str) -> CoreOut:
    return _core_out(set_pinned(request.auth, agent=agent, fact_id=id, is_pinned=False), response)
