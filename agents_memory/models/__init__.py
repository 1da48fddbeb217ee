from agents_memory.models.audit import AuditEntry
from agents_memory.models.conversations import (
    EarlierWorkingMemory,
    IndexJob,
    Review,
    Thread,
    Turn,
    WorkingMemory,
)
from agents_memory.models.core_memory import CoreVersion
from agents_memory.models.credentials import ApiKey, Grant
from agents_memory.models.facts import Bucket, Distillation, Fact, Statement, StatementLink
from agents_memory.models.jobs import Heartbeat, Job
from agents_memory.models.privacy import Erasure, Purge, Tombstone, WithheldTurn
from agents_memory.models.quality import QualityCount
from agents_memory.models.recall import LoggedRecall, RecallCheck
from agents_memory.models.search import Embedding, Passage, PassageChange, ToolText
from agents_memory.models.sent_forms import SentForm
from agents_memory.models.summaries import Digest, Summary, SummaryJob
from agents_memory.models.tenancy import Agent, Alias, Integration
from agents_memory.models.traces import TracedCall, WaitingSpan
from agents_memory.models.uploads import Upload, UploadPiece
from agents_memory.models.write_problems import WriteProblem

__all__ = [
    "Agent",
    "Alias",
    "ApiKey",
    "AuditEntry",
    "Bucket",
    "CoreVersion",
    "Digest",
    "Distillation",
    "EarlierWorkingMemory",
    "Embedding",
    "Erasure",
    "Fact",
    "Grant",
    "Heartbeat",
    "IndexJob",
    "Integration",
    "Job",
    "LoggedRecall",
    "Passage",
    "PassageChange",
    "Purge",
    "QualityCount",
    "RecallCheck",
    "Review",
    "SentForm",
    "Statement",
    "StatementLink",
    "Summary",
    "SummaryJob",
    "Thread",
    "Tombstone",
    "ToolText",
    "TracedCall",
    "Turn",
    "Upload",
    "UploadPiece",
    "WaitingSpan",
    "WithheldTurn",
    "WorkingMemory",
    "WriteProblem",
]
