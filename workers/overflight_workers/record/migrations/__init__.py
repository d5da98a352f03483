"""Alembic's scripts. Revisions are numbered in order, so that a newer schema can be told without loading them."""
