from django.db import models

from agents_memory.models.jobs import Job


class Upload(Job):
    """A file to import, and afterwards its report."""

    QUEUE = "import"

    class State(models.TextChoices):
        PREVIEW = "preview"
        IMPORTING = "importing"
        DONE = "done"
        STOPPED = "stopped"
        # By an erasure, before it was imported.
        DISCARDED = "discarded"

    actor = models.TextField()
    name = models.TextField()
    size = models.BigIntegerField()
    state = models.TextField(choices=State, default=State.PREVIEW)
    # A transfer.importer.Options and a transfer.report.Report.
    options = models.JSONField(default=dict)
    report = models.JSONField(default=dict)
    # How much of the file has been read, from 0 to 1.
    share = models.FloatField(default=0)

    class Meta:
        db_table = "uploads"

    @classmethod
    def is_undone(cls) -> models.Q:
        return models.Q(state=cls.State.IMPORTING)


class UploadPiece(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="pieces", db_index=False)
    number = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        db_table = "upload_pieces"
        constraints = [models.UniqueConstraint(fields=["upload", "number"], name="piece_number")]
