"""The small standing block in every recall."""
