"""What went wrong in a conversation, in a form that a list can be filtered by."""
