from agents_memory.agent_settings.configure import Settings, configure_agent
from agents_memory.common.preconditions import Preconditions
from agents_memory.core_memory.blocks import Block, write_core
from agents_memory.core_memory.pins import set_pinned
from agents_memory.demo import advice, platform, shop, wedding
from agents_memory.demo.playing import Player
from agents_memory.demo.script import (
    AgentSetup,
    Corrections,
)
from agents_memory.facts.marks import Mark, mark_facts
from agents_memory.recall.checks import run_checks, save_check
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.buckets import named_bucket
from agents_memory.tenancy.credentials import ensure_integration
from agents_memory.tenancy.tombstones import last_erasure


def load_demo() -> None:
    """Loading again adds nothing, and does not bring back what was erased."""
    for story in (platform, shop, advice, wedding):
        access = Access(ensure_integration(story.INTEGRATION))
        setups = [each for each in getattr(story, "SETUPS", []) if not access.agent(each.agent)]
        corrections = [
            each for each in getattr(story, "CORRECTIONS", []) if not access.agent(each.agent)
        ]
        for conversation in story.CONVERSATIONS:
            agent = conversation.agent
            key = conversation.key
            known = access.threads(agent).filter(key=key).exists()
            if not known and not last_erasure(access.integration, agent=agent, key=key):
                Player(access, conversation, story.SYSTEM_PROMPT).play()
        for setup in setups:
            _set_up(access, setup)
        for each in corrections:
            _correct(access, each)


def _set_up(access: Access, setup: AgentSetup) -> None:
    agent = configure_agent(access, agent=setup.agent, settings=Settings(**setup.settings))
    for user, sections in setup.core:
        bucket = named_bucket(access, agent, bucket=None, user=user, project=None)
        write_core(access, Block(agent, bucket), sections, preconditions=Preconditions())
    for fact in access.facts(agent.name).current().filter(name__in=setup.pinned):
        set_pinned(access, agent=agent.name, fact_id=str(fact.pk), is_pinned=True)


def _correct(access: Access, corrections: Corrections) -> None:
    agent = corrections.agent
    for mark, texts in [(Mark.REJECTED, corrections.rejected), (Mark.KEPT, corrections.kept)]:
        facts = access.facts(agent).filter(text__in=texts)
        mark_facts(access, agent=agent, fact_ids=[fact.pk for fact in facts], mark=mark)
    for user, query, expected in corrections.checks:
        bucket = access.people(agent).get(user=user)
        check = save_check(
            access, agent=agent, bucket=bucket, user=user, query=query, expected=expected
        )
        run_checks(access, [check])
