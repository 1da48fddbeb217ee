from celery import shared_task
from celery.signals import worker_init

from agents_memory.fallback import Fallback
from agents_memory.pipeline import QUEUES
from agents_memory.wakeup import wake_workers

_fallbacks = {name: Fallback(queue) for name, queue in QUEUES.items()}


@shared_task  # type: ignore[untyped-decorator]
def work(queue: str) -> None:
    _fallbacks[queue].heard_a_message()
    if QUEUES[queue].work_for_a_while():
        wake_workers(queue)


def _start_fallbacks(**_: object) -> None:
    for fallback in _fallbacks.values():
        fallback.start()


worker_init.connect(_start_fallbacks)
