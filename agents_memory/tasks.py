from celery import shared_task

from agents_memory.pipeline import QUEUES
from agents_memory.wakeup import wake_workers


@shared_task  # type: ignore[untyped-decorator]
def work(queue: str) -> None:
    if QUEUES[queue].work_for_a_while():
        wake_workers(queue)
