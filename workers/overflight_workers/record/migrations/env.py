"""Alembic's entry point: migrates inside the transaction that `schema.py` has opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
