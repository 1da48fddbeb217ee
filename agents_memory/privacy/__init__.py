"""Erasing, forgetting, and keeping it so."""
