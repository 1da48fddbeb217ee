"""The small block that is in every recall."""
