"""Small tools that every tier uses. Nothing here knows a table."""
