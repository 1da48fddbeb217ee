"""The web console: parse, authorise, one call, render."""
