"""Makes a statement of what a distiller claims, and decides whose chain it belongs to."""

from agents_memory.facts.distillers.claim import Claim
from agents_memory.facts.replay import chain_key
from agents_memory.models import Agent, Bucket, Statement, Turn

ASSISTANT = "Assistant"
NAMES_OF_THE_PERSON = ("user", "human", "me")


def persons_chain(bucket: Bucket, person: str | int | None) -> str:
    """In a shared bucket each person has a chain, and `None` has what they have in common."""
    return chain_key(Statement.Origin.DISTILLED.value, person if bucket.is_shared else None)


def written_chain(
    bucket: Bucket, user: str | None, project_pin: str | None, name: str | None, unnamed: str = ""
) -> str:
    """One person's name never supersedes another's, nor a pinned key's one beyond its reach."""
    return chain_key(
        user if bucket.is_shared else None,
        None if bucket.project else project_pin,
        name,
        None if name else unnamed,
    )


def distilled_statement(turn: Turn, claim: Claim) -> Statement:
    thread, bucket = turn.thread, turn.bucket
    user = None if bucket.thread_id else thread.user
    speaker = _speaker(turn, claim, thread.user)
    # People who share a bucket share "the budget", and a project's people share "we".
    is_common = claim.concerns == "nobody" or (claim.concerns == "group" and bool(bucket.project))
    chain = persons_chain(bucket, None if is_common else user or thread.pk)
    owner = speaker or (is_common and bucket.project) or user or "the person"

    def named(entity: str) -> str:
        if entity == "I":
            return owner
        if entity.startswith("my "):
            return f"{owner}'s {entity.removeprefix('my ')}"
        return entity

    subject = named(claim.subject)
    if turn.role == Turn.Role.ASSISTANT:
        chain = chain_key(ASSISTANT, persons_chain(bucket, user or thread.pk))
        subject = ASSISTANT.lower()
    wants_entities = turn.agent.distillation == Agent.Distillation.GRAPH
    return Statement(
        integration_id=turn.integration_id,
        agent_id=turn.agent_id,
        bucket=bucket,
        chain=chain,
        user=user,
        project=thread.project,
        origin=Statement.Origin.DISTILLED,
        text=f"{speaker}: {claim.text}" if speaker else claim.text,
        subject=subject,
        relation=claim.relation,
        value=claim.value,
        entities=list(map(named, claim.entities)) if wants_entities else [],
        expires_at=claim.expires_at,
        needs_approval=claim.needs_approval,
        thread=thread,
        turn=turn,
        speaker=speaker,
        quote=claim.quote,
        at=turn.effective_at,
        retracts=claim.retracts,
        traits=claim.traits.model_dump(exclude_defaults=True),
        vector=claim.vector,
    )


def _speaker(turn: Turn, claim: Claim, user: str | None) -> str:
    """Empty for the thread's own person."""
    if turn.role == Turn.Role.ASSISTANT:
        return ASSISTANT
    name = claim.speaker or turn.speaker or ""
    is_the_person = name.casefold() in (*NAMES_OF_THE_PERSON, (user or "").casefold())
    return "" if is_the_person else name
