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
        """On Thread."""
        if name == ANY:
            return Q(*map(self.condition, LABELS), _connector=Q.OR)
        if name == "distillation-failed":
            failures = Distillation.objects.failed().filter(integration=self.integration)
            return Q(pk__in=failures.values("turn__thread"))
        return {
            "no-reply": Q(missed_reply=True) | Q(waiting_since__lt=timezone.now() - PATIENCE),
            "context-lost": Q(first_lost_seq__isnull=False),
            "tool-error": Q(has_tool_error=True),
        }[name]

    def marked(self, threads: QuerySet[Thread]) -> QuerySet[Thread]:
        """For `troubles_of`."""
        marks = {name: ExpressionWrapper(self.condition(name), BooleanField()) for name in LABELS}
        return threads.annotate(**{_mark(name): mark for name, mark in marks.items()})


def troubles_of(thread: Thread) -> Sequence[str]:
    return [name for name in LABELS if getattr(thread, _mark(name))]


def _mark(name: str) -> str:
    return f"trouble_{name.replace('-', '_')}"
