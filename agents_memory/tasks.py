from typing import Any

from celery import shared_task
from celery.signals import celeryd_after_setup

from agents_memory.jobs.wakeup import wake_workers
from agents_memory.jobs.worker import Fallback
from agents_memory.pipeline.status import QUEUES

_fallbacks = {name: Fallback(queue) for name, queue in QUEUES.items()}


@shared_task  # type: ignore[untyped-decorator]
def work(queue: str) -> None:
    _fallbacks[queue].heard_a_message()
    if QUEUES[queue].work_for_a_while():
        wake_workers(queue)


def _start_fallbacks(instance: Any, **_: object) -> None:
    for name in instance.app.amqp.queues.consume_from.keys() & _fallbacks.keys():
        _fallbacks[name].start()


celeryd_after_setup.connect(_start_fallbacks)
