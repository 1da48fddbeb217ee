"""The names of the models that the settings choose."""

from django.conf import settings

# Stands for a model's name where our own code does the work.
LOCAL = "local"


def embedding_model() -> str | None:
    """None: embeddings are switched off."""
    name: str = settings.MEMORY_EMBEDDING_MODEL
    return None if name.lower() == "off" else name


def language_model() -> str:
    """What distils and summarises."""
    return str(settings.MEMORY_LLM_MODEL) if settings.MEMORY_LLM_URL else LOCAL
