"""Tells the workers that there is work, without ever making a request wait for the broker."""

import threading
import time
from contextlib import suppress
from functools import cache

from celery import Celery
from django.conf import settings
from django.db import transaction

from agents_memory.models import Job

PAUSE_SECONDS = 0.1


def wake_workers(table: type[Job]) -> None:
    """Once the present transaction has committed."""
    transaction.on_commit(_start_sender(table.QUEUE).set)


@cache
def _start_sender(queue: str) -> threading.Event:
    """A thread that sends the queue a message whenever the event is set."""
    has_news = threading.Event()
    threading.Thread(target=_send_forever, args=(queue, has_news), daemon=True).start()
    return has_news


def _send_forever(queue: str, has_news: threading.Event) -> None:
    broker = Celery(broker=settings.REDIS_URL, set_as_current=False, fixups=[])
    while has_news.wait():
        has_news.clear()
        with suppress(Exception):  # the workers' next poll finds the work
            broker.send_task(
                "agents_memory.tasks.work", [queue], queue=queue, expires=15, retry=False
            )
        time.sleep(PAUSE_SECONDS)  # a burst of writes becomes one message
