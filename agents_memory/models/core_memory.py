from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents_memory.models.facts import Bucket
from agents_memory.models.tenancy import Agent, Integration


class CoreVersion(models.Model):
    """One version of an agent's own core memory, or of a bucket's. The latest is in use."""

    integration = models.ForeignKey(Integration, models.PROTECT, related_name="+", db_index=False)
    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, related_name="core_versions", db_index=False
    )
    bucket = models.ForeignKey(
        Bucket, models.CASCADE, null=True, related_name="core_versions", db_index=False
    )
    version = models.PositiveIntegerField()
    # Pairs of name and text, since a JSON object would lose their order.
    pairs = models.JSONField()
    # An operator's name. Null: it came through the API.
    editor = models.TextField(null=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "agent_core_memory"
        constraints = [
            models.UniqueConstraint(fields=["agent", "version"], name="agents_core_version"),
            models.UniqueConstraint(fields=["bucket", "version"], name="buckets_core_version"),
            models.CheckConstraint(
                condition=Q(agent=None) ^ Q(bucket=None), name="core_has_one_owner"
            ),
        ]

    @property
    def sections(self) -> dict[str, str]:
        return dict(self.pairs)
