"""Threads, their transcripts and their working memory."""
