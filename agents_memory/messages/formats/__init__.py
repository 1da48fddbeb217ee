"""One module per format. `decode` answers None for an item that is not in its format."""

from collections.abc import Callable

from agents_memory.messages.fields import Fields
from agents_memory.messages.formats import (
    anthropic,
    bedrock,
    gemini,
    gemini_interactions,
    langchain,
    octo,
    openai_chat,
    openai_responses,
    opentelemetry,
    pydantic_ai,
    sharegpt,
    vercel,
)
from agents_memory.messages.message import Message

PLAINEST_FORMAT = "OpenAI chat"
# From the most distinctive to the most general: plain `{role, content}` fits many of them.
FORMATS: dict[str, Callable[[Fields], Message | None]] = {
    "Pydantic AI": pydantic_ai.decode,
    "LangChain": langchain.decode,
    "ShareGPT": sharegpt.decode,
    "OpenTelemetry": opentelemetry.decode,
    "Vercel AI": vercel.decode,
    "Gemini": gemini.decode,
    "Gemini Interactions": gemini_interactions.decode,
    "Octo": octo.decode,
    "OpenAI Responses": openai_responses.decode,
    "Bedrock": bedrock.decode,
    "Anthropic": anthropic.decode,
    PLAINEST_FORMAT: openai_chat.decode,
}
