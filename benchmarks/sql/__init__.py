"""Hand-written SQL against the ORM."""
