"""Decides which requests run now. Each takes a slot, and with it a database connection.

A tenant that is alone is never held back. While a quieter one is active too, one that keeps the
process busy gets fewer slots, lets the other's requests pass, and rests after any that cost much.
"""

import math
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from memory_console.parts import WEB_SLOTS

# The last few slots are kept for tenants that have fewer than so many.
FEW_SLOTS = 2
# A tenant counts as active for this long after a request.
ACTIVE_SECONDS = 2
# One is busy if it took this much of a core, over about so many seconds.
BUSY_LOAD, LOAD_SECONDS = 0.25, 5
# It waits for a quieter tenant's request only while that is so new.
RIGHT_OF_WAY_SECONDS = 0.1
# A request that takes more CPU than this pays for its time by resting, once the allowance is used.
ORDINARY_SECONDS, ALLOWANCE_SECONDS = 0.05, 2
REST_PER_SECOND, LONGEST_REST_SECONDS = 10, 10
# A thread gives up the interpreter at each query, and waits this long for a busy one to hand it
# back. The short wait costs throughput, so it holds only while several tenants' requests run.
SWITCH_SECONDS, SHARED_SWITCH_SECONDS = sys.getswitchinterval(), 0.0002


@dataclass(eq=False)
class Tenant:
    # False for the one that stands for all callers who have not been recognised.
    is_known: bool = True
    running: int = 0
    resting: int = 0
    # Each is released to let its request run.
    waiting: deque[threading.Lock] = field(default_factory=deque)
    seen_at: float = -math.inf
    started_at: float = -math.inf
    # Its share of a core, as of `seen_at`.
    load: float = 0
    # When it will have paid for its costly requests.
    paid_at: float = -math.inf

    def load_at(self, now: float) -> float:
        return self.load * math.exp((self.seen_at - now) / LOAD_SECONDS)

    def is_in_debt(self, now: float) -> bool:
        """Or only just out of it. Resting lowers its load, which so does not show it to be busy."""
        return self.paid_at > now - LOAD_SECONDS

    def note(self, now: float, cpu_seconds: float = 0) -> None:
        self.load, self.seen_at = self.load_at(now) + cpu_seconds / LOAD_SECONDS, now


class Slots:
    def __init__(
        self,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._clock, self._sleep = clock, sleep
        self._lock = threading.Lock()
        self._one_has_ended = threading.Condition(self._lock)
        self._active: set[Tenant] = set()
        self._running = 0

    def take(self, tenant: Tenant) -> bool:
        """Waits until there is one for this tenant. Returns whether it is to give way."""
        turn = threading.Lock()
        turn.acquire()
        with self._lock:
            tenant.note(self._clock())
            tenant.waiting.append(turn)
            self._active.add(tenant)
            self._hand_out()
            gives_way = self._is_a_burden(tenant, self._clock())
        turn.acquire()
        return gives_way

    def give_way(self, tenant: Tenant) -> None:
        """Waits for the quieter tenants' running requests, unless those are slow themselves."""
        with self._lock:
            now = self._clock()
            ahead = [each for each in self._quieter(tenant, now) if each.running]
            if ahead:
                seconds = max(each.started_at for each in ahead) + RIGHT_OF_WAY_SECONDS - now
                self._one_has_ended.wait_for(lambda: not any(t.running for t in ahead), seconds)

    def give_back(self, tenant: Tenant, *, seconds: float, cpu_seconds: float) -> None:
        with self._lock:
            tenant.running -= 1
            self._running -= 1
            rest = self._charge(tenant, seconds, cpu_seconds)
            tenant.resting += bool(rest)
            self._one_has_ended.notify_all()
            self._hand_out()
        if rest:
            self._sleep(rest)
            with self._lock:
                tenant.resting -= 1
                self._hand_out()

    def _charge(self, tenant: Tenant, seconds: float, cpu_seconds: float) -> float:
        """Returns for how long the request has to rest."""
        now = self._clock()
        tenant.note(now, cpu_seconds)
        if cpu_seconds <= ORDINARY_SECONDS or not tenant.is_known:
            return 0
        price = (seconds - ORDINARY_SECONDS) * REST_PER_SECOND
        paid_at = max(tenant.paid_at, now - ALLOWANCE_SECONDS * REST_PER_SECOND) + price
        if not self._quieter(tenant, now):
            tenant.paid_at = min(paid_at, now)
            return 0
        tenant.paid_at = min(paid_at, now + LONGEST_REST_SECONDS)
        return max(tenant.paid_at - now, 0)

    def _is_a_burden(self, tenant: Tenant, now: float) -> bool:
        is_busy = tenant.load_at(now) >= BUSY_LOAD or tenant.is_in_debt(now)
        return is_busy and bool(self._quieter(tenant, now))

    def _quieter(self, tenant: Tenant, now: float) -> list[Tenant]:
        load = tenant.load_at(now)
        return [
            other
            for other in self._active
            if other.is_known
            and other is not tenant
            and now - other.seen_at < ACTIVE_SECONDS
            and not other.is_in_debt(now)
            and (other.load_at(now) < load / 2 or tenant.is_in_debt(now))
        ]

    def _hand_out(self) -> None:
        """To the tenant with the fewest first."""
        now = self._clock()
        while ready := [each for each in self._active if each.waiting and self._fits(each, now)]:
            tenant = min(ready, key=lambda each: (each.running, each.load_at(now)))
            tenant.running, tenant.started_at = tenant.running + 1, now
            self._running += 1
            tenant.waiting.popleft().release()
        self._active = {
            each
            for each in self._active
            if each.running or each.resting or each.waiting or now - each.seen_at < ACTIVE_SECONDS
        }
        is_shared = sum(each.running > 0 for each in self._active) > 1
        sys.setswitchinterval(SHARED_SWITCH_SECONDS if is_shared else SWITCH_SECONDS)

    def _fits(self, tenant: Tenant, now: float) -> bool:
        if tenant.running + tenant.resting < FEW_SLOTS:
            return self._running < WEB_SLOTS
        if tenant.resting or self._running >= WEB_SLOTS - FEW_SLOTS:
            return False
        return not self._is_a_burden(tenant, now)
