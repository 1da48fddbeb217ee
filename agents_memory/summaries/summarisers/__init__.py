"""From turns to a summary, by extraction or by LLM. No tables."""
