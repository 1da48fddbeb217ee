"""What agents remember: storage, the API and the console."""
