"""Provides Postgres and Redis, and supervises every process of a standalone install."""
