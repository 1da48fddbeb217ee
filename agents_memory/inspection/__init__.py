"""What an operator sees in a conversation: what the model still carries, and its troubles."""
