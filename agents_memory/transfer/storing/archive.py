"""Stores an archive's lines, each in the bucket that it was in."""

from dataclasses import asdict
from itertools import groupby
from typing import Any

from django.utils import timezone

from agents_memory.agent_settings.configure import Settings, configure_agent
from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.common.redaction import redacted_value
from agents_memory.conversations.drafts import Draft, draft_turns
from agents_memory.conversations.threads import lock_thread
from agents_memory.conversations.titles import replace_opening
from agents_memory.conversations.transcript import clean_title, store_turns
from agents_memory.conversations.versions import replace_working_memory
from agents_memory.core_memory.blocks import Block, clean_sections, lock_block
from agents_memory.facts.replay import replay
from agents_memory.jobs.enqueue import (
    DigestDay,
    enqueue_comparisons,
    enqueue_digests,
    enqueue_reviews,
)
from agents_memory.models import (
    Agent,
    Bucket,
    CoreVersion,
    Digest,
    Distillation,
    Fact,
    Statement,
    StatementLink,
    Summary,
    Thread,
    Turn,
    WithheldTurn,
    WorkingMemory,
)
from agents_memory.people.aliases import link_alias, was_unlinked
from agents_memory.recall.checks import save_check
from agents_memory.search.indexing import index_thread
from agents_memory.search.passages import index_digest, index_summary
from agents_memory.summaries.digests import DigestSource
from agents_memory.summaries.notes import write_note
from agents_memory.tenancy.agents import ensure_agent
from agents_memory.tenancy.buckets import add_person, bucket_for, buckets_beside, lock_buckets
from agents_memory.tenancy.tombstones import was_forgotten
from agents_memory.transfer import archive_format as layout
from agents_memory.transfer.reading.formats.archive import ArchiveRecord
from agents_memory.transfer.storing.recognition import new_drafts
from agents_memory.transfer.storing.run import Counts, ImportRun

# The fields that a statement takes from its line as they are.
_COPIED_FIELDS = (
    *("chain", "origin", "text", "name", "subject", "relation", "value", "entities"),
    *("expires_at", "quote", "at", "retracts", "is_pinned", "vector", "needs_approval"),
    *Statement.MARKS,
)


def store_archived(run: ImportRun, record: ArchiveRecord) -> Counts:
    agent = run.agent_of(record, record.line.agent)
    match record.line:
        case layout.AgentLine() as line:
            return _store_settings(run, agent, line.settings)
        case layout.ThreadLine() as line:
            return _store_thread(run, agent, line)
        case layout.StatementLine() as line:
            return {"memories": 1} | _store_statement(run, agent, line)
        case layout.CoreLine() as line:
            return {"documents": 1} | _store_core(run, agent, line)
        case layout.DigestLine() as line:
            return {"documents": 1} | _store_digest(run, agent, line)
        case layout.AliasLine() as line:
            return {"documents": 1} | _store_alias(run, agent, line)
        case layout.CheckLine() as line:
            return {"documents": 1} | _store_check(run, agent, line)
    raise TypeError(record.line)


def _store_settings(run: ImportRun, agent: str, settings: Settings) -> Counts:
    existing = run.access.agent(agent)
    if existing is None:
        configure_agent(run.access, agent=agent, settings=settings)
    elif Settings.model_validate(existing).model_dump() != settings.model_dump():
        run.reading.remark(f"The agent {agent} exists, and keeps its own settings.")
    return {}


def _store_thread(run: ImportRun, agent: str, line: layout.ThreadLine) -> Counts:
    counts = {"conversations": 1, "messages": len(line.turns)}
    if run.was_erased(agent, key=line.thread, user=line.user):
        return counts | {"erased": 1}
    thread = lock_thread(
        run.access, agent=agent, key=line.thread, user=line.user, project=line.project
    )
    is_new = thread.turn_count == 0 and thread.checkpoint_count == 0
    drafts = draft_turns([turn.model_dump() for turn in line.turns], "turns")
    if len(drafts) < len(line.turns):
        raise Invalid("one has no text.", field="turns")
    new = new_drafts(thread, drafts)
    counts |= {"threads": 0, "turns": len(new), "known_turns": len(drafts) - len(new)}
    if is_new:
        counts["threads"] = 1
        run.seen_threads.add(agent, thread.key)
    elif not new:
        return counts
    saved = line.working_memory
    has_later_checkpoint = saved is not None and saved.version > thread.checkpoint_count
    if has_later_checkpoint:
        counts["checkpoints"] = 1
    if run.is_dry_run:
        return counts

    parts = {id(draft): part for draft, part in zip(drafts, line.turns, strict=True)}
    _store_turns(run, thread, new, parts)
    if saved and has_later_checkpoint:
        _store_working_memory(thread, [*line.earlier_working_memory, saved])
    if is_new:
        # In a thread that was here before, a summary could hold what has been forgotten since.
        _store_summaries(thread, line.summaries)
        # Its replies may have had recalls, which an archive does not bring.
        Agent.objects.filter(pk=thread.agent_id).update(recalls_logged_since=timezone.now())
    last_activity_at = max(line.last_activity_at, line.created_at)
    if not is_new:
        last_activity_at = max(last_activity_at, thread.last_activity_at)
    thread.title = thread.title or clean_title(thread, line.title)
    thread.created_at = line.created_at
    thread.last_activity_at = last_activity_at
    thread.save()
    return counts


def _store_turns(
    run: ImportRun, thread: Thread, new: list[Draft], parts: dict[int, layout.TurnPart]
) -> None:
    """`parts` holds what the archive says of each draft, by the draft's `id()`."""
    before = thread.turn_count
    for scope, group in groupby(new, key=lambda draft: parts[id(draft)].scope):
        store_turns(run.access, thread, list(group), title=None, scope=scope)
    index_thread(thread)
    stored = thread.turns.filter(seq__gt=before).order_by("seq").values_list("pk", flat=True)
    turns = [(pk, parts[id(draft)]) for pk, draft in zip(stored, new, strict=True)]
    Distillation.objects.filter(turn__in=[pk for pk, part in turns if part.distilled]).delete()
    WithheldTurn.objects.bulk_create(
        WithheldTurn(turn_id=pk, thread=thread) for pk, part in turns if part.withheld
    )
    if any(part.withheld for _, part in turns):
        replace_opening(thread)


def _store_working_memory(thread: Thread, versions: list[layout.WorkingMemoryPart]) -> None:
    for saved in versions:
        if saved.version > thread.checkpoint_count:
            memory = WorkingMemory(**_owner(thread), **dict(saved), size=len(saved.payload))
            replace_working_memory(thread, memory)
            thread.checkpoint_count = saved.version
    enqueue_reviews([thread])


def _store_summaries(thread: Thread, summaries: list[layout.SummaryPart]) -> None:
    for part in summaries:
        if not 1 <= part.last_seq <= thread.turn_count:
            raise Invalid("is not one of the turns.", field="summaries.last_seq")
        index_summary(Summary.objects.create(**_owner(thread), **dict(part)))


def _owner(thread: Thread) -> dict[str, Any]:
    return {"integration_id": thread.integration_id, "agent_id": thread.agent_id, "thread": thread}


def _lock_bucket_of(
    run: ImportRun, name: str, line: layout.BucketLine
) -> tuple[Agent, Bucket, Thread | None]:
    agent = ensure_agent(run.access, name)
    user = run.access.user(line.user)
    thread = None
    if line.thread:
        if not (run.seen_threads.has(name, line.thread) or _threads(run, name, [line.thread])):
            raise Invalid("is not among the conversations.", field="thread")
        thread = lock_thread(run.access, agent=name, key=line.thread, user=user)
    elif user:
        add_person(run.access, agent, user)
    project = run.access.project(line.project)
    bucket = bucket_for(
        run.access, agent, user=user, project=project, thread=thread, scope=line.scope
    )
    lock_buckets(pk=bucket.pk)
    return agent, bucket, thread


def _threads(run: ImportRun, agent: str, keys: list[str]) -> dict[str, Thread]:
    return {thread.key: thread for thread in run.access.threads(agent).filter(key__in=keys)}


def _store_statement(run: ImportRun, name: str, line: layout.StatementLine) -> Counts:
    if run.was_erased(name, key=line.thread, user=line.user) or was_forgotten(
        run.access.integration, agent=name, user=line.user, text=line.text, at=line.at
    ):
        return {"erased_facts": 1}
    agent, bucket, thread = _lock_bucket_of(run, name, line)
    worded = line.model_dump(include={"text", "quote", "value", "entities"})
    line = line.model_copy(update=redacted_value(worded, agent.redact) if agent.redact else {})
    turn = thread.turns.filter(seq=line.seq).first() if thread and line.seq else None
    if line.seq and turn is None and not run.is_dry_run:
        raise Invalid("is not one of the thread's turns.", field="seq")
    same = {"bucket": bucket, "turn": turn, "at": line.at, "text": line.text, "name": line.name}
    if Statement.objects.filter(**same, chain=line.chain, thread=thread).exists():
        return {"known_facts": 1}
    if not run.is_dry_run:
        statement = Statement.objects.create(
            integration=run.access.integration,
            agent=agent,
            bucket=bucket,
            user=line.user,
            project=line.project,
            thread=thread,
            turn=turn,
            speaker=turn.speaker
            if turn and line.speaker is None and line.origin != "agent"
            else line.speaker,
            traits=line.traits.model_dump(exclude_defaults=True) if line.traits else {},
            **{field: getattr(line, field) for field in _COPIED_FIELDS},
        )
        _store_links(statement, line.links or [])
        replay([statement])
        was_here = Fact.objects.filter(bucket=bucket, learned_at__lt=run.began_at)
        # An archive holds no links between buckets.
        if line.links is None or was_here.exists() or buckets_beside(bucket, statement.user):
            enqueue_comparisons([statement])
    return {"facts": 1}


def _store_links(statement: Statement, parts: list[layout.LinkPart]) -> None:
    """Not those to a statement that was erased or forgotten here."""
    if not parts:
        return
    by_place = {(part.chain, part.at, part.text): part for part in parts}
    near = Statement.objects.filter(
        bucket=statement.bucket_id,
        chain__in={part.chain for part in parts},
        at__in={part.at for part in parts if part.at <= statement.at},
    )
    rows = near.exclude(pk=statement.pk).values_list("pk", "chain", "at", "text")
    StatementLink.objects.bulk_create(
        StatementLink(later=statement, earlier_id=pk, kind=part.kind, chance=part.chance)
        for pk, chain, at, text in rows
        if (part := by_place.get((chain, at, text)))
    )


def _store_alias(run: ImportRun, name: str, line: layout.AliasLine) -> Counts:
    if run.was_erased(name, user=line.user) or run.was_erased(name, user=line.alias):
        return {"erased_documents": 1}
    if run.access.is_same_person(limits.clean_identifier(line.user, "user"), line.alias):
        return {"known_documents": 1}
    if was_unlinked(run.access, line.user, line.alias, since=line.created_at):
        return {"undone_aliases": 1}
    link_alias(run.access, user=line.user, alias=line.alias)
    return {"aliases": 1}


def _store_check(run: ImportRun, name: str, line: layout.CheckLine) -> Counts:
    if run.was_erased(name, key=line.thread, user=line.user):
        return {"erased_documents": 1}
    _, bucket, _ = _lock_bucket_of(run, name, line)
    asked = line.model_dump(exclude={"agent", "scope", "thread"})
    check = save_check(run.access, agent=name, bucket=bucket, **asked)
    return {"checks": 1} if check.created_at >= run.began_at else {"known_documents": 1}


def _store_core(run: ImportRun, name: str, line: layout.CoreLine) -> Counts:
    if run.was_erased(name, key=line.thread, user=line.user):
        return {"erased_documents": 1}
    bucket = None
    if line.scope:
        _, bucket, _ = _lock_bucket_of(run, name, line)
    block = lock_block(run.access, Block(ensure_agent(run.access, name), bucket))
    if block.latest and block.latest.at >= line.at:
        return {"known_documents": 1}
    CoreVersion.objects.create(
        integration=run.access.integration,
        agent=None if bucket else block.agent,
        bucket=bucket,
        version=max(line.version, block.version + 1),
        pairs=list(clean_sections(line.sections).items()),
        editor=line.editor,
        at=line.at,
    )
    return {"core": 1}


def _store_digest(run: ImportRun, name: str, line: layout.DigestLine) -> Counts:
    if run.was_erased(name, key=line.thread, user=line.user):
        return {"erased_documents": 1}
    # Any other is the workers' to write, from the turns and facts that are here now.
    has_its_threads = bool(line.read_to) and all(
        run.seen_threads.has(name, key) for key in line.read_to
    )
    if not (line.is_note or has_its_threads):
        return {}
    agent, bucket, _ = _lock_bucket_of(run, name, line)
    if line.is_note:
        is_new = write_note(agent, bucket, line.date, line.text)
        return {"digests": 1} if is_new else {"known_documents": 1}
    if not run.is_dry_run:
        threads = _threads(run, name, list(line.read_to))
        written = {
            "integration": run.access.integration,
            "agent": agent,
            "text": line.text,
            "model": line.model,
            "sources": [asdict(_source(threads, source)) for source in line.sources],
            "read_to": {str(thread.pk): line.read_to[key] for key, thread in threads.items()},
            "updated_at": timezone.now(),
        }
        digest, _ = Digest.objects.update_or_create(
            written, bucket=bucket, day=line.date, is_note=False
        )
        index_digest(digest)
        enqueue_digests([DigestDay(bucket.pk, line.date, agent)])
    return {"digests": 1}


def _source(threads: dict[str, Thread], part: layout.SourcePart) -> DigestSource:
    turns = Turn.objects.filter(thread=threads.get(part.thread), seq=part.seq)
    if (turn := turns.only("thread", "at").first()) is None:
        raise Invalid("one is not among the turns.", field="sources")
    at = turn.at.timestamp()
    return DigestSource(
        part.line, turn.thread_id, turn.pk, part.seq, None, at, part.sentence, part.worth
    )
