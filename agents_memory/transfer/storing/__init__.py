"""Stores each kind of record, through the same paths as an agent's writes."""
