from django.db import models

from agents_memory.models.tenancy import Integration


class WriteProblem(models.Model):
    """How often writes were refused, or partly skipped, for one cause. It holds no content."""

    integration = models.ForeignKey(Integration, models.PROTECT, related_name="+", db_index=False)
    # Empty if it is not known.
    agent = models.TextField()
    # Such as "Turns" or "OpenTelemetry".
    write = models.TextField()
    was_refused = models.BooleanField()
    cause = models.TextField()
    count = models.PositiveBigIntegerField()
    last_at = models.DateTimeField()

    class Meta:
        db_table = "write_problems"
        constraints = [
            models.UniqueConstraint(
                fields=["integration", "agent", "write", "cause"], name="one_row_a_cause"
            )
        ]
