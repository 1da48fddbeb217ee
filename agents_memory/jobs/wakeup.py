"""Tells the workers that there is work, without ever making a request wait for the broker."""

import threading
import time
from contextlib import suppress
from functools import cache

from celery import Celery
from django.conf import settings
from django.db import transaction

PAUSE_SECONDS = 0.1


def wake_workers(queue: str) -> None:
    transaction.on_commit(_doorbell(queue).set)


@cache
def _doorbell(queue: str) -> threading.Event:
    rung = threading.Event()
    threading.Thread(target=_send_forever, args=(queue, rung), daemon=True).start()
    return rung


def _send_forever(queue: str, rung: threading.Event) -> None:
    broker = Celery(broker=settings.REDIS_URL, set_as_current=False, fixups=[])
    while rung.wait():
        rung.clear()
        # A lost message costs a few seconds: the scheduler's sweep finds the work.
        with suppress(Exception):
            broker.send_task(
                "agents_memory.tasks.work", [queue], queue=queue, expires=15, retry=False
            )
        time.sleep(PAUSE_SECONDS)  # a burst of writes becomes one message
