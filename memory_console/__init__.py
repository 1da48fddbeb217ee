"""The deployable: settings, routes, the Celery app and the command."""
