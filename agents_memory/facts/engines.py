"""The two ways of making facts: with the built-in networks, or with an LLM."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cache
from typing import Protocol

from django.conf import settings

from agents_memory.facts.distillers.claim import Claim, Exchange
from agents_memory.models import Statement, StatementLink


class Engine(Protocol):
    # They run `distil` and the work that `comparison` returns.
    threads: Executor
    # After so long on one batch, even the results that it has are dropped, to be made again.
    most_seconds: float

    def distil(self, exchange: Exchange) -> list[list[Claim]]:
        """The claims of each of its utterances. It touches no table."""

    def prepare(self, statements: list[Statement]) -> None:
        """Does what `link_new` would otherwise have to do while their bucket is locked."""

    def link_new(self, statements: list[Statement]) -> list[StatementLink]:
        """Of statements that were stored just now. It may leave the slow part to jobs."""

    def comparison(self, statement: Statement) -> Callable[[], list[StatementLink]]:
        """The work of a statement's own job, which touches no table."""


@cache
def load_engine() -> Engine:
    # Imported here because only workers need them, and they are heavy.
    if settings.MEMORY_LLM_URL:
        from agents_memory.common.llm import configured_llm
        from agents_memory.facts.llm_engine import LlmEngine

        return LlmEngine(configured_llm(), ThreadPoolExecutor(settings.MEMORY_LLM_CONCURRENCY))
    from agents_memory.facts.local_engine import LocalEngine

    return LocalEngine.load()
