from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone

from agents_memory.models.tenancy import Integration

DISTILLED_AGAIN = "distilled history again"
# Only these entries are in the index of settings, so a query must say this to use it.
IS_OF_SETTINGS = models.Q(what__startswith="settings: ") | models.Q(what=DISTILLED_AGAIN)


class AuditEntry(models.Model):
    """Holds no content and no ids. A trigger refuses to change or delete one."""

    LATEST_FIRST = ("-id",)

    class Action(models.TextChoices):
        READ = "read"
        SEARCH = "search"
        EXPORT = "export"
        CHANGE = "change"
        ERASE = "erase"

    class Reason(models.TextChoices):
        REQUEST = "request", "The person asked"
        WRONG = "wrong", "It is wrong"
        SENSITIVE = "sensitive", "It should not have been stored"
        LEGAL = "legal", "A legal duty"
        TEST = "test", "It is test data"
        RETENTION = "retention", "Its retention period ended"
        RESTORE = "restore", "A restore brought it back"

    integration = models.ForeignKey(Integration, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    # An operator's name, "key" and a key's prefix, or a part of the system.
    actor = models.TextField()
    action = models.TextField(choices=Action)
    # Words of ours, such as "conversation" or "settings: scope".
    what = models.TextField()
    reason = models.TextField(choices=Reason, null=True)
    agent = models.TextField(null=True)
    user_hash = models.TextField(null=True)
    # Hashes of the further people whose data a read showed, as a list or a search does.
    others = ArrayField(models.TextField(), null=True)
    thread_hash = models.TextField(null=True)
    receipt = models.UUIDField(null=True)

    class Meta:
        db_table = "audit_log"
        indexes = [
            models.Index(fields=["integration", "-id"], name="audit_latest"),
            models.Index(fields=["integration", "user_hash", "-id"], name="audit_of_person"),
            models.Index(
                fields=["receipt"],
                condition=models.Q(receipt__isnull=False),
                name="audit_of_receipt",
            ),
            models.Index(
                fields=["integration", "agent"], condition=IS_OF_SETTINGS, name="audit_of_settings"
            ),
            GinIndex(
                fields=["others"], name="audit_of_others", condition=models.Q(others__isnull=False)
            ),
        ]
