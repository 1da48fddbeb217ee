"""Conversations in from files."""
