from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, zip_longest
from typing import Any

from django.utils import timezone

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.sql import last_erasure_of
from agents_memory.tenancy.tombstones import erasure_subjects
from agents_memory.transfer.reading.records import ReadingState, Record
from agents_memory.transfer.reading.spreadsheets import earlier_spellings
from agents_memory.transfer.reading.times import TimeParser
from agents_memory.transfer.report import Report
from agents_memory.transfer.scratch import DiskSet

Counts = dict[str, int]


class NeedsAgent(Invalid):
    """It would hold for every record, so the import stops."""


@dataclass
class ImportRun:
    """One import: what it was told, and what it has seen so far."""

    access: Access
    agent: str | None
    user: str | None
    is_dry_run: bool
    time_parser: TimeParser
    reading: ReadingState
    report: Report = field(default_factory=Report)
    # The agents and keys of threads that came earlier in this import.
    seen_threads: DiskSet = field(default_factory=DiskSet)
    # The account whose conversations `user` stands for.
    account: str | None = None
    began_at: datetime = field(default_factory=timezone.now)

    def agent_of(self, record: Record, fallback: str | None = None) -> str:
        if record.agent:
            self.reading.remark("It holds several agents, so each keeps its own name.")
        if name := record.agent or self.agent or fallback:
            return self.access.agent_name(name)
        raise NeedsAgent("Name the agent that this is for, with --agent.")

    def person(self, named: Any) -> str | None:
        return limits.optional_user(self.user if named in (None, "") else named)

    def was_erased(
        self,
        agent: str,
        *,
        key: str | None = None,
        user: str | None = None,
        is_from_a_table: bool = False,
    ) -> bool:
        """A spreadsheet makes 123 of the id 00123, and that must not bring its person back."""
        ids = [(key, user)]
        if is_from_a_table:
            ids += zip_longest(earlier_spellings(key), earlier_spellings(user))
        integration = self.access.integration
        subjects = (erasure_subjects(integration, agent=agent, key=k, user=u) for k, u in ids)
        return last_erasure_of(chain.from_iterable(subjects)) is not None
