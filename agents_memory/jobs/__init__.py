"""How workers find, lease and retry the work that is kept in Postgres."""
