"""Every provider's messages as one Message type. Knows nothing of Django."""

from agents_memory.messages.decode import (
    Decoded,
    decode_document,
    decode_message,
    decode_payload,
    message_list,
)
from agents_memory.messages.message import Message

__all__ = [
    "Decoded",
    "Message",
    "decode_document",
    "decode_message",
    "decode_payload",
    "message_list",
]
