"""Alembic's entry: the server lends its connection, and the `alembic` command opens its own."""

from contextlib import nullcontext

from alembic import context

from app.monitoring.database import Database
from app.monitoring.tables import metadata
from app.settings import Settings

lent = context.config.attributes.get("connection")
with nullcontext(lent) if lent else Database(Settings().database_url).writing() as connection:
    # SQLite changes a column by copying its table, which batch mode does.
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True)
    context.run_migrations()
