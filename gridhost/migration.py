"""Alembic, run inside a transaction of ours and without an env.py."""

from pathlib import Path

from alembic.config import Config
from alembic.runtime.environment import EnvironmentContext
from alembic.runtime.migration import MigrationStep
from alembic.script import ScriptDirectory
from sqlalchemy import Connection


def migrate(connection: Connection, directory: Path, version_table: str) -> None:
    """Apply, in order, each revision in the directory that the database lacks."""
    scripts = ScriptDirectory(directory, version_locations=[directory])

    def missing_steps(applied: tuple[str, ...], _context: object) -> list[MigrationStep]:
        revisions = scripts.iterate_revisions("head", applied[0] if applied else "base")
        return [
            MigrationStep.upgrade_from_script(scripts.revision_map, script)
            for script in reversed(list(revisions))
        ]

    with EnvironmentContext(Config(), scripts, fn=missing_steps) as context:
        context.configure(connection, version_table=version_table)
        context.run_migrations()
