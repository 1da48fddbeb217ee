"""Whose data each table holds, and how it is erased, exported and expired.

Erasure, export and retention work from this. A test fails for a model that is not here.
"""

from datetime import timedelta

from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from agents_memory import models
from agents_memory.models import Upload
from agents_memory.privacy import export_rows
from agents_memory.privacy.declarations import (
    Deleted,
    Exported,
    ExportedInThread,
    NotExported,
    Owner,
    PersonalData,
    ReceiptLine,
)

_A_JOB = NotExported("It only notes work that is still to be done.")
_AN_INDEX = NotExported("It is computed from text that is exported.")
_AN_UPLOAD = NotExported("What is imported from it is exported.")
UNCONFIRMED_UPLOAD_KEPT_FOR, IMPORT_REPORT_KEPT_FOR = timedelta(hours=1), timedelta(days=1)


def _old_uploads() -> QuerySet[Upload]:
    now = timezone.now()
    is_abandoned = Q(state=Upload.State.PREVIEW, at__lt=now - UNCONFIRMED_UPLOAD_KEPT_FOR)
    is_running = Q(state=Upload.State.IMPORTING, failed_with=None)
    return Upload.objects.filter(is_abandoned | Q(~is_running, at__lt=now - IMPORT_REPORT_KEPT_FOR))


# In the order of a receipt's lines, and of an export's parts.
PERSONAL_DATA: dict[type[Model], PersonalData] = {
    models.Thread: PersonalData(
        belongs_to={Owner.THREAD: "pk"},
        erased=Deleted.BY_PURGE,
        receipt=ReceiptLine("threads", "Conversations", is_shown_at_zero=True),
        export=Exported("threads", export_rows.threads),
    ),
    models.Turn: PersonalData(
        belongs_to={Owner.THREAD: "thread"},
        erased=Deleted.BY_PURGE,
        receipt=ReceiptLine("turns", "Turns", is_shown_at_zero=True),
        export=ExportedInThread(
            "turns",
            ("seq", "client_id", "role", "text", "at", "utc_offset", "speaker", "metadata"),
            order="seq",
        ),
    ),
    models.WorkingMemory: PersonalData(
        belongs_to={Owner.THREAD: "thread"},
        erased=Deleted.AT_ONCE,
        receipt=ReceiptLine("working_memory", "Working-memory checkpoints", is_shown_at_zero=True),
        export=ExportedInThread(
            "working_memory",
            ("payload", "content_type", "version", "updated_at"),
            convert=export_rows.payload_as_text,
        ),
    ),
    models.EarlierWorkingMemory: PersonalData(
        belongs_to={Owner.THREAD: "thread"},
        erased=Deleted.AT_ONCE,
        receipt=ReceiptLine("working_memory_versions", "Earlier versions of working memory"),
        export=Exported("working_memory_versions", export_rows.earlier_working_memory),
    ),
    models.Summary: PersonalData(
        belongs_to={Owner.THREAD: "thread"},
        erased=Deleted.AT_ONCE,
        receipt=ReceiptLine("summaries", "Summaries"),
        export=ExportedInThread("summaries", ("last_seq", "text", "passes"), order="last_seq"),
    ),
    models.Fact: PersonalData(
        belongs_to={Owner.FACT: "pk"},
        erased=Deleted.BY_REPLAY,
        receipt=ReceiptLine("facts", "Facts", is_shown_at_zero=True),
        export=Exported("facts", export_rows.facts),
    ),
    models.Statement: PersonalData(
        belongs_to={Owner.STATEMENT: "pk"},
        erased=Deleted.BY_REPLAY,
        export=NotExported("It is in the export as one of its fact's sources."),
    ),
    models.StatementLink: PersonalData(
        belongs_to={Owner.STATEMENT: "later"},
        erased=Deleted.BY_CASCADE,
        export=NotExported("It shows in the export as its facts' status and sources."),
    ),
    models.Digest: PersonalData(
        belongs_to={Owner.BUCKET: "bucket"},
        erased=Deleted.AT_ONCE,
        receipt=ReceiptLine("digests", "Daily digests", counted=~Q(text="")),
        export=Exported("digests", export_rows.digests),
    ),
    models.CoreVersion: PersonalData(
        belongs_to={Owner.BUCKET: "bucket"},
        erased=Deleted.AT_ONCE,
        receipt=ReceiptLine("core_versions", "Versions of core memory"),
        export=Exported("core", export_rows.core_versions),
    ),
    models.Passage: PersonalData(
        belongs_to={Owner.THREAD: "thread", Owner.FACT: "fact", Owner.BUCKET: "digest__bucket"},
        erased=Deleted.BY_CASCADE,
        export=_AN_INDEX,
    ),
    models.ToolText: PersonalData(
        belongs_to={Owner.THREAD: "thread"}, erased=Deleted.AT_ONCE, export=_AN_INDEX
    ),
    models.Embedding: PersonalData(
        belongs_to={
            Owner.THREAD: "passage__thread",
            Owner.FACT: "passage__fact",
            Owner.BUCKET: "passage__digest__bucket",
        },
        erased=Deleted.BY_CASCADE,
        receipt=ReceiptLine(
            "vectors",
            "Search vectors",
            counted=~Q(model="") & Q(passage__digest=None),
            is_shown_at_zero=True,
        ),
        export=_AN_INDEX,
    ),
    models.LoggedRecall: PersonalData(
        belongs_to={Owner.RECALL: "pk"},
        erased=Deleted.AT_ONCE,
        receipt=ReceiptLine("recalls", "Logged recalls"),
        export=Exported("recalls", export_rows.recalls),
        expired=models.LoggedRecall.objects.expired,
    ),
    models.RecallCheck: PersonalData(
        belongs_to={Owner.CHECK: "pk"},
        erased=Deleted.AT_ONCE,
        receipt=ReceiptLine("recall_checks", "Saved recall checks"),
        export=Exported("recall_checks", export_rows.recall_checks),
    ),
    models.Alias: PersonalData(
        belongs_to={Owner.ALIAS: "pk"},
        erased=Deleted.AT_ONCE,
        receipt=ReceiptLine("aliases", "Links between their ids"),
        export=Exported("aliases", export_rows.aliases),
    ),
    models.ApiKey: PersonalData(
        belongs_to={Owner.KEY: "pk"},
        erased=Deleted.AT_ONCE,
        receipt=ReceiptLine("keys", "API keys"),
        export=Exported("keys", export_rows.keys),
    ),
    models.Bucket: PersonalData(
        belongs_to={Owner.BUCKET: "pk"},
        erased=Deleted.BY_PURGE,
        export=NotExported("It holds only the person's id."),
    ),
    models.WithheldTurn: PersonalData(
        belongs_to={Owner.THREAD: "thread"},
        erased=Deleted.BY_CASCADE,
        export=NotExported("It is only a mark on a turn."),
    ),
    models.WaitingSpan: PersonalData(
        belongs_to={Owner.SPAN: "pk"},
        erased=Deleted.AT_ONCE,
        export=Exported("waiting_model_calls", export_rows.waiting_model_calls),
        expired=lambda: models.WaitingSpan.objects.filter(
            outline__isnull=False, retry_at__lt=timezone.now()
        ),
    ),
    models.TracedCall: PersonalData(
        belongs_to={Owner.THREAD: "thread"},
        erased=Deleted.AT_ONCE,
        export=NotExported("It only notes that a span has been read."),
    ),
    models.IndexJob: PersonalData(
        belongs_to={Owner.THREAD: "thread"}, erased=Deleted.AT_ONCE, export=_A_JOB
    ),
    models.SummaryJob: PersonalData(
        belongs_to={Owner.THREAD: "thread", Owner.BUCKET: "bucket"},
        erased=Deleted.AT_ONCE,
        export=_A_JOB,
    ),
    models.Distillation: PersonalData(
        belongs_to={Owner.THREAD: "turn__thread", Owner.STATEMENT: "statement"},
        erased=Deleted.BY_CASCADE,
        export=_A_JOB,
    ),
    models.Review: PersonalData(
        belongs_to={Owner.THREAD: "thread"}, erased=Deleted.BY_CASCADE, export=_A_JOB
    ),
    # Nobody knows whose these are, so privacy.uploads empties them at every erasure.
    models.Upload: PersonalData(
        belongs_to={}, erased=Deleted.BY_EXPIRY, export=_AN_UPLOAD, expired=_old_uploads
    ),
    # They also go with their upload, and as soon as its import ends.
    models.UploadPiece: PersonalData(
        belongs_to={},
        erased=Deleted.BY_EXPIRY,
        export=_AN_UPLOAD,
        expired=lambda: models.UploadPiece.objects.filter(upload__in=Upload.objects.failed()),
    ),
}

_HASHES = "It names people and threads by keyed hashes alone, and must outlast their erasure."
_OPERATORS = "It is about operators, not about the people whom agents talk to."
# Every other model, by its label, with the reason why it holds no person's data.
NO_PERSONAL_DATA = {
    "agents_memory.Integration": "It holds settings.",
    "agents_memory.Agent": "It holds settings.",
    "agents_memory.Heartbeat": "It is about workers.",
    "agents_memory.QualityCount": "It holds an agent's counts.",
    "agents_memory.PassageChange": "It holds random numbers, in slots that many people share.",
    "agents_memory.WriteProblem": "It holds causes and counts.",
    "agents_memory.Purge": "It holds only row ids.",
    "agents_memory.Erasure": _HASHES,
    "agents_memory.Tombstone": _HASHES,
    "agents_memory.AuditEntry": _HASHES,
    "agents_memory.Grant": _OPERATORS,
    "agents_memory.SentForm": _OPERATORS,
    "auth.User": _OPERATORS,
    "auth.Group": _OPERATORS,
    "auth.Permission": _OPERATORS,
    "sessions.Session": _OPERATORS,
    "axes.AccessAttempt": _OPERATORS,
    "axes.AccessAttemptExpiration": _OPERATORS,
    "axes.AccessFailureLog": _OPERATORS,
    "axes.AccessLog": _OPERATORS,
    "contenttypes.ContentType": "It lists the models.",
}


def labelled(counts: dict[str, int]) -> dict[str, int]:
    """A receipt's counts under the words for them, in their order."""
    lines = (table.receipt for table in PERSONAL_DATA.values() if table.receipt)
    return {line.label: counts[line.name] for line in lines if line.name in counts}
