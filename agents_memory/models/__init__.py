from agents_memory.models.audit import AuditEntry
from agents_memory.models.conversations import IndexJob, Review, Thread, Turn, WorkingMemory
from agents_memory.models.core_memory import CoreVersion
from agents_memory.models.credentials import ApiKey, Grant
from agents_memory.models.facts import Bucket, Distillation, Fact, Statement, StatementLink
from agents_memory.models.jobs import Heartbeat, Job
from agents_memory.models.privacy import Erasure, Purge, Tombstone, WithheldTurn
from agents_memory.models.search import Embedding, Passage
from agents_memory.models.summaries import Digest, Summary, SummaryJob
from agents_memory.models.tenancy import Agent, Integration
from agents_memory.models.uploads import Upload, UploadPiece

__all__ = [
    "Agent",
    "ApiKey",
    "AuditEntry",
    "Bucket",
    "CoreVersion",
    "Digest",
    "Distillation",
    "Embedding",
    "Erasure",
    "Fact",
    "Grant",
    "Heartbeat",
    "IndexJob",
    "Integration",
    "Job",
    "Passage",
    "Purge",
    "Review",
    "Statement",
    "StatementLink",
    "Summary",
    "SummaryJob",
    "Thread",
    "Tombstone",
    "Turn",
    "Upload",
    "UploadPiece",
    "WithheldTurn",
    "WorkingMemory",
]
