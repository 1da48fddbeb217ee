"""Us beside LangGraph's PostgresStore and Mem0, on one Postgres, model and data set."""
