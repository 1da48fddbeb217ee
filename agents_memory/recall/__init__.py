"""What goes in front of the model for one query, and why something did not."""
