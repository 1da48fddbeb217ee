from agents_memory.models.conversations import Thread, Turn, WorkingMemory
from agents_memory.models.credentials import ApiKey, Grant
from agents_memory.models.facts import Bucket, Fact, FactSource
from agents_memory.models.privacy import Erasure
from agents_memory.models.retrieval import Embedding, Heartbeat, Passage
from agents_memory.models.tenancy import Agent, Integration

__all__ = [
    "Agent",
    "ApiKey",
    "Bucket",
    "Embedding",
    "Erasure",
    "Fact",
    "FactSource",
    "Grant",
    "Heartbeat",
    "Integration",
    "Passage",
    "Thread",
    "Turn",
    "WorkingMemory",
]
