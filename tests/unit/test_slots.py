"""Which requests the web server lets run, on a clock that the tests move."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from memory_console.parts import WEB_SLOTS
from memory_console.web.slots import ACTIVE_SECONDS, FEW_SLOTS, SWITCH_SECONDS, Slots, Tenant
from tests.support import eventually


class Web:
    def __init__(self):
        self.now, self.rests = 0, []
        self.slots = Slots(clock=lambda: self.now, sleep=self.rests.append)

    def ask(self, tenant, times):
        """Returns once each of these requests runs or waits."""
        expected = tenant.running + len(tenant.waiting) + times
        for _ in range(times):
            threading.Thread(target=self.slots.take, args=[tenant], daemon=True).start()
        eventually(lambda: tenant.running + len(tenant.waiting) == expected)

    def serve(self, tenant, cpu_seconds):
        self.slots.take(tenant)
        self.now += cpu_seconds
        self.slots.give_back(tenant, seconds=cpu_seconds, cpu_seconds=cpu_seconds)


@pytest.fixture
def web():
    yield Web()
    sys.setswitchinterval(SWITCH_SECONDS)


def test_one_tenant_leaves_slots_for_the_next(web):
    crowd, other = Tenant(), Tenant()
    web.ask(crowd, 2 * WEB_SLOTS)
    web.ask(other, FEW_SLOTS)
    assert (crowd.running, other.running) == (WEB_SLOTS - FEW_SLOTS, FEW_SLOTS)
    for tenant, times in ((other, FEW_SLOTS), (crowd, 2 * WEB_SLOTS)):
        for _ in range(times):
            web.slots.give_back(tenant, seconds=0, cpu_seconds=0)
    assert (crowd.running, len(crowd.waiting)) == (0, 0)


def test_a_tenant_that_is_alone_never_rests(web):
    alone, stranger = Tenant(), Tenant(is_known=False)
    for _ in range(20):
        web.serve(stranger, 0.001)
        web.serve(alone, 1)
    assert web.rests == []


def test_costly_requests_rest_only_while_a_quieter_tenant_is_active(web):
    costly, quiet = Tenant(), Tenant()
    web.serve(quiet, 0.01)
    web.serve(costly, 1)
    assert web.rests == []  # a few are allowed
    for _ in range(10):
        web.serve(quiet, 0.01)
        web.serve(costly, 1)
    assert web.rests
    web.rests.clear()
    web.now += ACTIVE_SECONDS
    web.serve(costly, 1)
    assert web.rests == []


def test_a_busy_tenant_lets_a_quieter_ones_request_pass(web, monkeypatch):
    monkeypatch.setattr("memory_console.web.slots.RIGHT_OF_WAY_SECONDS", 60)
    busy, quiet = Tenant(), Tenant()
    for _ in range(200):
        web.serve(busy, 0.02)
    assert not web.slots.take(quiet)
    assert web.slots.take(busy)
    web.slots.give_way(quiet)
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(web.slots.give_way, busy)
        assert not wait([waiting], timeout=0.05).done
        web.slots.give_back(quiet, seconds=0, cpu_seconds=0)
        waiting.result(30)
