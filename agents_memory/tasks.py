from celery import shared_task

from agents_memory.retrieval.backfill import embed_for_a_while
from agents_memory.wakeup import wake_workers


@shared_task  # type: ignore[untyped-decorator]
def embed() -> None:
    if embed_for_a_while():
        wake_workers()
