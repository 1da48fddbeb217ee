"""A replay looks only at the facts concerned, and gives what a replay of everything would."""

import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from django.db import transaction

from agents_memory.facts import replay as replaying
from agents_memory.facts.fold import Fold
from agents_memory.facts.llm_engine import LlmEngine
from agents_memory.facts.peers import MOST_ALIKE
from agents_memory.facts.replay import delete_statements, replay
from agents_memory.models import Bucket, Fact, Statement, StatementLink

START = datetime(2026, 3, 1, tzinfo=UTC)
MARKED_AT = [START + timedelta(hours=hours) for hours in (6, 40)]
SEEDS, STEPS = 4, 30


@pytest.fixture
def bucket(api):
    api.remember("Anything.", user="mei")
    replay(delete_statements(Statement.objects.all()))
    return Bucket.objects.get()


def statement(bucket, text, hour, *, name=None, **fields):
    return Statement(
        integration_id=bucket.integration_id,
        agent_id=bucket.agent_id,
        bucket=bucket,
        chain=name or "said",
        origin="agent" if name else "distilled",
        name=name,
        text=text,
        at=START + timedelta(hours=hour),
        **fields,
    )


def memory():
    """Each fact goes by the statement that began it, since ids are made up."""
    began = dict(Statement.objects.filter(effect="begins").values_list("fact", "pk"))
    fields = ("text", "valid_from", "closed_at", *Fact.MARKS)
    facts = {
        began.get(pk): (began.get(successor), *rest)
        for pk, successor, *rest in Fact.objects.values_list("pk", "superseded_by", *fields)
    }
    said = Statement.objects.values_list("pk", "fact", "effect")
    return facts, {pk: (began.get(fact), effect) for pk, fact, effect in said}


def assert_is_as_if_replayed_whole():
    stored = memory()
    with transaction.atomic():
        Fact.objects.all().delete()
        replay(Statement.objects.all())
        assert stored == memory()
        transaction.set_rollback(True)


def add_at_random(seeded, bucket):
    """Few hours and few words, so that ties and repeats are common."""
    hour, others = seeded.randrange(12), list(Statement.objects.all())
    if seeded.random() < 0.25:
        new = statement(bucket, seeded.choice("xyz"), hour, name=seeded.choice(["home", "job"]))
    else:
        new = statement(
            bucket,
            seeded.choice("abcdefgh"),
            hour,
            retracts=seeded.random() < 0.2,
            traits={"tentative": seeded.random() < 0.15},
            needs_approval=seeded.random() < 0.1,
            expires_at=START + timedelta(hours=hour + 3) if seeded.random() < 0.1 else None,
        )
    new.save()
    changes = [new]
    for other in seeded.sample(others, min(len(others), seeded.randrange(4))):
        earlier, later = sorted([new, other], key=lambda each: (each.at, each.pk))
        may_repeat = not (new.name or other.name)
        kind = seeded.choice(["replaces", "repeats"]) if may_repeat else "replaces"
        chance = seeded.choice([0.5, 0.7, 1])
        StatementLink.objects.create(earlier=earlier, later=later, kind=kind, chance=chance)
        changes.append(later)
    return changes


def mark_at_random(seeded, _bucket):
    facts = list(Statement.objects.filter(effect="begins").values_list("fact", flat=True))
    sources = Statement.objects.affirming().filter(
        fact__in=seeded.sample(facts, min(len(facts), 1))
    )
    sources.update(**{seeded.choice(Statement.MARKS): seeded.choice([*MARKED_AT, None])})
    return list(sources)


def delete_at_random(seeded, _bucket):
    ids = list(Statement.objects.values_list("pk", flat=True))
    return delete_statements(Statement.objects.filter(pk__in=seeded.sample(ids, len(ids) // 6)))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_over_random_changes(bucket, monkeypatch, seed):
    if seed % 2:  # or so short a history would seldom be widened in steps
        monkeypatch.setattr(replaying, "WIDENING", 1)
    seeded = random.Random(seed)
    for step in range(STEPS):
        change = seeded.choices([add_at_random, mark_at_random, delete_at_random], [7, 2, 1])[0]
        with transaction.atomic():
            replay(change(seeded, bucket))
        if step % 3 == 2:
            assert_is_as_if_replayed_whole()


@pytest.fixture
def folded(monkeypatch):
    """How many statements each fold has read."""
    counts = []

    def counting(excerpt):
        fold = Fold(excerpt)
        counts.append(len(fold.statements))
        return fold

    monkeypatch.setattr(replaying, "Fold", counting)
    return counts


@pytest.mark.parametrize(
    ("words", "name"), [("Fact {}", None), ("Version {}", "plan"), ("The same", None)]
)
def test_a_change_to_the_oldest_of_many_reads_few_of_the_others(bucket, folded, words, name):
    said = [statement(bucket, words.format(n), n, name=name) for n in range(200)]
    replay(Statement.objects.bulk_create(said))
    folded.clear()
    with transaction.atomic():
        replay(delete_statements(Statement.objects.filter(pk__in=[said[0].pk, said[2].pk])))
        replay(Statement.objects.bulk_create([statement(bucket, "Backdated", 1.5, name=name)]))
    assert sum(folded) < 50
    assert_is_as_if_replayed_whole()


def test_a_change_that_runs_through_a_whole_chain_takes_few_rounds(bucket, folded):
    # Each retracts the one before it if that stands, and is a fact of its own if not.
    said = [statement(bucket, f"Not {n}", n, retracts=True) for n in range(60)]
    Statement.objects.bulk_create(said)
    StatementLink.objects.bulk_create(
        StatementLink(earlier=earlier, later=later, kind="replaces")
        for earlier, later in pairwise(said)
    )
    with transaction.atomic():
        replay(said)
        replay(delete_statements(Statement.objects.filter(pk=said[0].pk)))
    assert len(folded) < 10
    assert Fact.objects.current().get().text == "Not 59"
    assert_is_as_if_replayed_whole()


def test_with_an_llm_a_thing_said_often_is_linked_to_few_of_the_other_times(bucket):
    said = [statement(bucket, "Lives in Leeds", n, relation="home") for n in range(40)]
    Statement.objects.bulk_create(said)
    links = LlmEngine(llm=None, threads=None, jobs_ahead=1).link_new(said[-1:])
    assert {link.earlier for link in links} == set(said[-1 - MOST_ALIKE : -1])
