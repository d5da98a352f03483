"""How work runs: the record of units, the Celery app and its workers."""
