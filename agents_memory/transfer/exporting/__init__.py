"""Writes memory out as plain files."""
