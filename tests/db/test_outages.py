from django.db import transaction

from agents_memory.common.problems import WorkFailed
from agents_memory.facts.distillation import DistillationQueue
from agents_memory.jobs.runner import MOST_ATTEMPTS
from agents_memory.models import Distillation, Turn


def test_a_row_that_fails_in_an_outage_is_shown_and_gets_three_later_rounds(api, integration):
    api.say("t", "Hello.")
    turn, queue = Turn.objects.get(integration__name=integration, seq=1), DistillationQueue()
    with transaction.atomic():  # so that the real worker never sees the row
        row = Distillation.objects.create(integration=turn.integration, turn=turn, at=turn.at)
        outcomes = []
        for _ in range(4):
            with queue.attempting(row.pk, MOST_ATTEMPTS):
                raise WorkFailed("The LLM did not answer in time.", pause=1)
            row.refresh_from_db()
            outcomes.append((row.failed_with, row.retry_at is not None))
        assert outcomes == [("local", True)] * 3 + [("local", False)]
        transaction.set_rollback(True)
