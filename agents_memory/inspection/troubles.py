"""What can go wrong in a conversation, as conditions on its thread."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents_memory.conversations.replies import PATIENCE, has_unanswered_turn
from agents_memory.inspection import sql
from agents_memory.models import Distillation, Integration, Thread

LABELS = {
    "no-reply": "No reply",
    "context-lost": "Context lost",
    "tool-error": "Tool error",
    "distillation-failed": "Distillation failed",
}
ANY = "any"


@dataclass
class Troubles:
    integration: Integration

    def condition(self, name: str) -> Q:
        """A filter for the threads that have this trouble."""
        if name == ANY:
            return Q(*map(self.condition, LABELS), _connector=Q.OR)
        if name == "no-reply":
            return Q(missed_reply=True) | Q(waiting_since__lt=timezone.now() - PATIENCE)
        if name == "context-lost":
            return Q(first_lost_seq__isnull=False)
        if name == "tool-error":
            return Q(has_tool_error=True)
        if name == "distillation-failed":
            return Q(pk__in=self._failures().values("turn__thread"))
        raise ValueError(f"No such trouble: {name}")

    def mark(self, threads: list[Thread]) -> list[Thread]:
        """Sets `troubles` on each to the names of the conditions that would find it."""
        failed: set[int] = set()
        if threads and sql.has_failed_distillation(self.integration):
            failures = self._failures().filter(turn__thread__in=threads)
            failed.update(failures.values_list("turn__thread", flat=True).distinct())
        for thread in threads:
            found = {
                "no-reply": has_unanswered_turn(thread),
                "context-lost": thread.first_lost_seq is not None,
                "tool-error": thread.has_tool_error,
                "distillation-failed": thread.pk in failed,
            }
            thread.troubles = [name for name in LABELS if found[name]]
        return threads

    def _failures(self) -> QuerySet[Distillation]:
        return Distillation.objects.failed().filter(integration=self.integration).exclude(turn=None)
