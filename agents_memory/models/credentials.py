from django.conf import settings
from django.db import models
from django.utils import timezone

from agents_memory.models.tenancy import Integration


class ApiKey(models.Model):
    class Scope(models.TextChoices):
        READ = "read"
        WRITE = "write"
        ERASE = "erase"
        CONFIGURE = "configure"

    integration = models.ForeignKey(Integration, models.CASCADE, related_name="keys")
    # The key's first characters, which name it in lists.
    prefix = models.TextField(unique=True)
    # What it is for, in its maker's words.
    name = models.TextField(null=True)
    digest = models.TextField(unique=True)
    scopes = models.JSONField()
    # Pins. The agent goes by name, since it need not exist yet.
    agent = models.TextField(null=True)
    user = models.TextField(null=True, db_column="user_id")
    project = models.TextField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    # To the minute.
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "api_keys"


class Grant(models.Model):
    """An operator's role in one integration or, with none named, in all."""

    class Role(models.TextChoices):
        VIEWER = "viewer"
        SUPPORT = "support"
        ADMIN = "admin"

    operator = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="grants", db_index=False
    )
    integration = models.ForeignKey(Integration, models.CASCADE, null=True, related_name="grants")
    role = models.TextField(choices=Role)

    class Meta:
        db_table = "grants"
        constraints = [
            models.UniqueConstraint(
                fields=["operator", "integration"], name="one_role_each", nulls_distinct=False
            )
        ]
