"""Tells the workers that there is work, without ever making a request wait for the broker."""

import threading
import time
from contextlib import suppress
from functools import cache

from celery import Celery
from django.conf import settings
from django.db import transaction

PAUSE_SECONDS = 0.1
_wanted = threading.Event()


def wake_workers() -> None:
    transaction.on_commit(_wanted.set)
    _sender()


@cache
def _sender() -> None:
    threading.Thread(target=_send_forever, name="wakeup", daemon=True).start()


def _send_forever() -> None:
    broker = Celery(broker=settings.REDIS_URL, set_as_current=False, fixups=[])
    while _wanted.wait():
        _wanted.clear()
        # A lost message costs a few seconds: the scheduler's sweep finds the work.
        with suppress(Exception):
            broker.send_task(
                "agents_memory.tasks.embed", queue="embedding", expires=15, retry=False
            )
        time.sleep(PAUSE_SECONDS)  # a burst of writes becomes one message
