"""How work runs: the record of units, the Celery app and its workers."""

import logging

logging.getLogger(__name__).addHandler(logging.NullHandler())  # silent until the program sets up its logs
