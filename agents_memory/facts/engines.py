"""The two ways of making facts: with the built-in networks, or with an LLM."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cache
from typing import Protocol

from django.conf import settings

from agents_memory.facts.distillers.claim import Claim, Exchange
from agents_memory.facts.peers import Comparison
from agents_memory.models import Statement, StatementLink


class Engine(Protocol):
    # They run `distil` and the work that `comparisons` returns.
    threads: Executor
    # How many jobs they are given before the first one's result is stored.
    jobs_ahead: int

    def distil(self, exchange: Exchange) -> list[list[Claim]]:
        """The claims of each of its utterances. It touches no table."""

    def prepare(self, statements: list[Statement]) -> None:
        """Does what `link_new` would otherwise have to do while their bucket is locked."""

    def link_new(self, statements: list[Statement]) -> list[StatementLink]:
        """Of statements that were stored just now. It may leave the slow part to jobs."""

    def comparisons(self, statements: list[Statement]) -> Iterator[Comparison]:
        """The work of each statement's own job."""


@cache
def load_engine() -> Engine:
    # Imported here because only workers need them, and they are heavy.
    if settings.MEMORY_LLM_URL:
        from agents_memory.common.llm import configured_llm
        from agents_memory.facts.llm_engine import LlmEngine

        at_once = settings.MEMORY_LLM_CONCURRENCY
        return LlmEngine(configured_llm(), ThreadPoolExecutor(at_once), at_once)
    from agents_memory.facts.local_engine import LocalEngine

    return LocalEngine.load()
