"""Every queue, and what each has left to do."""
