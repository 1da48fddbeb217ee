"""Context strategies, the summaries that they fold turns into, and daily digests."""
