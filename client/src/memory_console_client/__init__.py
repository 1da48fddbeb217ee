"""Connects an agent to Memory Console. The adapters are modules of their own."""

from memory_console_client.answers import Context, Core, Fact, Hit, Recall, Receipt, WorkingMemory
from memory_console_client.client import AsyncMemory, Memory
from memory_console_client.errors import MemoryConsoleError, Refused, Unavailable

__all__ = [
    "AsyncMemory",
    "Context",
    "Core",
    "Fact",
    "Hit",
    "Memory",
    "MemoryConsoleError",
    "Recall",
    "Receipt",
    "Refused",
    "Unavailable",
    "WorkingMemory",
]
