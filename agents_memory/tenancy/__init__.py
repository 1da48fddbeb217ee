"""Who owns what, who may sign in, and the record of what they did and erased."""
