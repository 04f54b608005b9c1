"""Alembic revisions of the accounting store. A released one never changes."""
