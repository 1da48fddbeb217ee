"""Stores what other tools have remembered: facts, core memory and daily notes."""

from datetime import UTC, datetime, time

from django.utils import timezone

from agents_memory.agent_settings.configure import Settings, configure_agent
from agents_memory.common import limits
from agents_memory.common.preconditions import Preconditions
from agents_memory.common.problems import Invalid
from agents_memory.core_memory.blocks import Block, write_core
from agents_memory.facts.remember import store_statement
from agents_memory.facts.replay import replay
from agents_memory.models import Agent, Bucket, Statement
from agents_memory.summaries.notes import write_note
from agents_memory.tenancy.agents import ensure_agent
from agents_memory.tenancy.buckets import add_person, bucket_for
from agents_memory.tenancy.tombstones import was_forgotten
from agents_memory.transfer.reading.records import CoreSection, DailyNote, WrittenFact
from agents_memory.transfer.storing.run import Counts, ImportRun

EDITOR = "import"
_NO_PERSON = "it names no person. Say whose it is with --user."


def store_fact(run: ImportRun, fact: WrittenFact) -> Counts:
    agent = run.agent_of(fact)
    user = run.person(fact.user)
    text = limits.clean_text(fact.text, "text").strip()
    at = run.time_parser.parse(fact.at, "its time")
    thread = None
    if not user and fact.thread is not None:
        thread = limits.clean_thread_key(fact.thread)
    if run.was_erased(agent, key=thread, user=user) or was_forgotten(
        run.access.integration, agent=agent, user=user, text=text, at=at
    ):
        return {"memories": 1, "erased_facts": 1}
    if not (user or thread):
        _bucket(run, ensure_agent(run.access, agent))  # refuses unless the scope is a shared one
    statement, is_new = store_statement(
        run.access,
        agent=agent,
        text=text,
        name=fact.name,
        user=user,
        thread=thread,
        at=at,
        source_id=fact.source_id or "",
    )
    if end := _end_of(run, fact, statement.at):
        _end_chain(statement, end)
        if end <= timezone.now():
            run.reading.remark("Memories that had expired or been replaced are kept as history.")
    if not is_new:
        return {"memories": 1, "known_facts": 1}
    return {"memories": 1, "facts": 1}


def _end_of(run: ImportRun, fact: WrittenFact, start: datetime) -> datetime | None:
    ends = []
    if fact.ends_at is True:
        ends.append(start)
    elif ended := run.time_parser.parse(fact.ends_at, "its end"):
        ends.append(ended)
    if last := run.time_parser.parse(fact.last_day, "its expiration date"):
        is_day = last.time() == time.min
        ends.append(datetime.combine(last.date(), time.max, UTC) if is_day else last)
    return max(min(ends), start) if ends else None


def _end_chain(statement: Statement, end: datetime) -> None:
    """An earlier import may have stored the same memory while it still held."""
    chain = Statement.objects.filter(bucket=statement.bucket_id, chain=statement.chain)
    outdated = chain.exclude(expires_at=end)
    changed = list(outdated.defer("vector"))
    outdated.update(expires_at=end)
    replay(changed)


def is_for_nobody(run: ImportRun, section: CoreSection) -> bool:
    return section.is_optional and not (section.is_agents_own or run.user)


def store_section(run: ImportRun, section: CoreSection) -> Counts:
    name = run.agent_of(section)
    if is_for_nobody(run, section):
        run.reading.remark("Core memory about the person was left out. Name them with --user.")
        return {"documents": 1}
    if not section.is_agents_own and run.was_erased(name, user=run.user):
        return {"documents": 1, "erased_documents": 1}
    agent = ensure_agent(run.access, name)
    block = Block(agent, None if section.is_agents_own else _bucket(run, agent))
    text = limits.clean_text(section.text, "text")
    # An earlier version counts too, so that an operator's edit is not undone.
    if any(version.sections.get(section.name) == text for version in block.versions):
        return {"documents": 1, "known_documents": 1}
    sections = block.sections | {section.name: text}
    tokens = block.tokens_with(sections)
    if agent.core_max_tokens < tokens <= limits.CORE_TOKENS:
        wider = Settings.model_validate({"core_max_tokens": tokens})
        block.agent = configure_agent(run.access, agent=name, settings=wider)
        run.reading.remark("The agent's core_max_tokens is raised, so that core memory fits whole.")
    write_core(run.access, block, sections, preconditions=Preconditions(), editor=EDITOR)
    return {"documents": 1, "core": 1}


def store_note(run: ImportRun, note: DailyNote) -> Counts:
    name = run.agent_of(note)
    if run.was_erased(name, user=run.user):
        return {"documents": 1, "erased_documents": 1}
    agent = ensure_agent(run.access, name)
    is_new = write_note(agent, _bucket(run, agent), note.day, limits.clean_text(note.text, "text"))
    if not is_new:
        return {"documents": 1, "known_documents": 1}
    return {"documents": 1, "digests": 1}


def _bucket(run: ImportRun, agent: Agent) -> Bucket:
    """A person's files are theirs alone, whatever the agent's scope."""
    if run.user:
        add_person(run.access, agent, run.user)
    elif agent.scope not in (Agent.Scope.AGENT, Agent.Scope.INTEGRATION):
        raise Invalid(_NO_PERSON)
    scope = Agent.Scope.PERSON if run.user else None
    return bucket_for(run.access, agent, user=run.user, project=None, thread=None, scope=scope)
