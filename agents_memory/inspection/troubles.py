"""What can go wrong in a conversation, as conditions on its thread."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet
from django.utils import timezone

from agents_memory.conversations.replies import PATIENCE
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
            failures = Distillation.objects.failed().filter(integration=self.integration)
            return Q(pk__in=failures.exclude(turn=None).values("turn__thread"))
        raise ValueError(f"No such trouble: {name}")

    def annotate(self, threads: QuerySet[Thread]) -> QuerySet[Thread]:
        """Adds what `troubles_of` reads."""
        flags = {
            _annotation(name): ExpressionWrapper(self.condition(name), BooleanField())
            for name in LABELS
        }
        return threads.annotate(**flags)


def troubles_of(thread: Thread) -> Sequence[str]:
    return [name for name in LABELS if getattr(thread, _annotation(name))]


def _annotation(name: str) -> str:
    return f"trouble_{name.replace('-', '_')}"
