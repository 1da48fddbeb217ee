"""No integration's backlog or lock keeps the distillation of another's turns waiting."""

from dataclasses import replace

import pytest
from django.db import connection, transaction
from django.utils import timezone

from agents_memory.facts import distillation, exchanges
from agents_memory.facts.engines import load_engine
from agents_memory.jobs import batch
from agents_memory.jobs.runner import Runner
from agents_memory.models import Distillation
from agents_memory.pipeline.queues import QUEUES
from agents_memory.tenancy.buckets import lock_buckets
from tests.support import chat, in_another_thread

SAID = ["I live in Leeds.", "I speak Spanish.", "My manager is Priya."]


def work_on(queue):
    while Runner(QUEUES[queue]).run_for_a_while():
        pass
    connection.close()


def test_turns_of_a_locked_bucket_are_put_off_and_the_others_go_on(api, client_for, monkeypatch):
    monkeypatch.setattr(batch, "LOCK_WAIT_SECONDS", 0.05)
    other = client_for(integration="other")
    api.append("t", chat(SAID[0], "Noted."), user="mei")
    other.append("t", chat(SAID[1], "Noted."), user="ann")
    work_on("filing")
    with transaction.atomic():
        lock_buckets(user="mei")
        in_another_thread(lambda: work_on("distillation"))
    assert (api.facts(), other.facts()) == ([], [SAID[1]])
    job = Distillation.objects.get()
    assert (job.attempts, job.error, job.retry_at > timezone.now()) == (0, None, True)
    api.wait_for_facts()
    assert api.facts() == [SAID[0]]


@pytest.mark.parametrize("limit", ["characters", "seconds"])
def test_what_is_too_much_for_one_batch_is_handed_back(api, monkeypatch, limit):
    api.append("t", chat(*(text for said in SAID for text in (said, "Noted."))), user="mei")
    work_on("filing")
    Distillation.objects.update(attempts=1)
    leased = dict(Distillation.objects.values_list("pk", "attempts"))
    with monkeypatch.context() as limits:
        if limit == "characters":
            limits.setattr(exchanges, "CHARACTERS_AT_ONCE", 10)
        else:
            engine = replace(load_engine(), jobs_ahead=1)
            limits.setattr(distillation, "WORK_SECONDS", 0)
            limits.setattr(distillation, "load_engine", lambda: engine)
        distillation.distil(batch.Batch(Distillation, leased, lease_seconds=30))
    assert api.facts() == SAID[:1]
    assert Distillation.objects.due().filter(attempts=0).count() == len(SAID) - 1
    api.wait_for_facts()
    assert sorted(api.facts()) == sorted(SAID)
