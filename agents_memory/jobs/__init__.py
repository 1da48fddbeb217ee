"""How background work is asked for, leased and retried. pipeline.queues declares the queues.

A job is a row in Postgres. A worker polls for rows, and a message through Redis only cuts its wait
short.
"""
