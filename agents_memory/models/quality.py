from django.db import models
from django.db.models import Q

from agents_memory.models.tenancy import Integration


class QualityCount(models.Model):
    """A part of one count, for a quarter of an hour. Only sums of these mean anything.

    Triggers add a row whenever a fact, a thread or a logged recall changes a count, so that writers
    never wait for each other. inspection.quality merges the rows.
    """

    integration = models.ForeignKey(
        Integration, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    agent = models.TextField()
    # An inspection.quality.Measure.
    measure = models.TextField()
    at = models.DateTimeField()
    amount = models.IntegerField()
    is_merged = models.BooleanField(db_default=False)

    class Meta:
        db_table = "quality_counts"
        indexes = [
            models.Index(fields=["integration", "agent", "at"], name="counts_of_agent"),
            models.Index(fields=["id"], condition=Q(is_merged=False), name="counts_to_merge"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["integration", "agent", "at", "measure"],
                condition=Q(is_merged=True),
                name="one_merged_count",
            )
        ]
