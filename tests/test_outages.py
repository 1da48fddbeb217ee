"""What a failure costs a row, when the LLM is down and when the row is to blame."""

from django.db import transaction

from agents_memory.facts.distillation import DistillationQueue
from agents_memory.models import Distillation, Turn
from agents_memory.problems import WorkFailed
from agents_memory.work import MOST_ATTEMPTS


def test_an_outage_uses_up_no_tries_but_failing_among_successes_does(api, integration):
    api.say("t", "Hello.")
    turn, queue = Turn.objects.get(integration__name=integration, seq=1), DistillationQueue()
    with transaction.atomic():  # so that the real worker never sees the row
        row = Distillation.objects.create(integration=turn.integration, turn=turn, at=turn.at)

        def time_out():
            row.attempts += 1
            row.save()
            with queue.attempting(row.pk, row.attempts):
                raise WorkFailed("The LLM did not answer in time.", pause=1)
            row.refresh_from_db()

        for _ in range(MOST_ATTEMPTS * 3):
            time_out()
        assert (row.attempts, row.failed_with) == (1, None)

        for _ in range(MOST_ATTEMPTS - 1):
            with queue.attempting(0, 1):
                pass
            time_out()
        assert row.failed_with == queue.model
        transaction.set_rollback(True)
