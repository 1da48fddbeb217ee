from agents_memory.models.conversations import Thread, Turn, WorkingMemory
from agents_memory.models.credentials import ApiKey, Grant
from agents_memory.models.facts import Bucket, Distillation, Fact, Statement
from agents_memory.models.privacy import Erasure, Forgotten
from agents_memory.models.retrieval import Embedding, Passage
from agents_memory.models.work import Heartbeat
from agents_memory.models.tenancy import Agent, Integration

__all__ = [
    "Agent",
    "ApiKey",
    "Bucket",
    "Distillation",
    "Forgotten",
    "Embedding",
    "Erasure",
    "Fact",
    "Statement",
    "Grant",
    "Heartbeat",
    "Integration",
    "Passage",
    "Thread",
    "Turn",
    "WorkingMemory",
]
