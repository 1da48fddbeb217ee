from django.db import models
from django.utils import timezone


class SentForm(models.Model):
    """A form that the console has acted on, so that the same one again does nothing more."""

    # Of the form's random id and its values. The id is not kept, so no value can be guessed.
    digest = models.TextField(primary_key=True)
    # Where a repeat is sent. None while the first is still being handled.
    location = models.TextField(null=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        db_table = "sent_forms"
