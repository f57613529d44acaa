"""Connections, transactions and migrations."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from app.errors import StartError
from app.shipped import shipped_folder

_LOCK_WAIT_S = 30.0
_CONNECTIONS = 16
_MIGRATION_LOCK = int.from_bytes(b"fissura")


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.engine = _create_engine(make_url(url))
        except (ArgumentError, ImportError, OSError, ValueError) as error:
            raise StartError(f"FISSURA_DATABASE_URL can't be used: {error}") from error
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        # SQLite has one writer, and makes the others sleep and poll. Threads queue here instead.
        self._turn: AbstractContextManager[object] = (
            threading.Lock() if self._is_sqlite else nullcontext()
        )

    def reading(self) -> Connection:
        """For a `with` block. It waits for no writer."""
        return self.engine.connect()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction: on the disk when the block ends, or undone if it raises."""
        with self._turn, self.engine.begin() as connection:
            if self._is_sqlite:
                # A transaction that read first could not wait for another process's write lock.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self) -> None:
        """Brings the tables up to date. Of several processes that try at once, one does it."""
        config = Config()
        config.set_main_option(
            "script_location", str(shipped_folder("migrations")).replace("%", "%%")
        )
        try:
            with self.writing() as connection:
                if not self._is_sqlite:
                    connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except DBAPIError as error:
            raise StartError(f"{self.engine.url} can't be opened: {error.orig}") from error
        except CommandError as error:
            raise StartError(f"{self.engine.url} is from a newer release: {error}") from error

    def close(self) -> None:
        self.engine.dispose()


def _create_engine(url: URL) -> Engine:
    # An error's text would otherwise hold a whole measurement.
    options = {"pool_size": _CONNECTIONS, "hide_parameters": True}
    if url.get_backend_name() == "postgresql":
        return create_engine(url, pool_pre_ping=True, **options)
    if url.get_backend_name() != "sqlite":
        raise ValueError(f"expected sqlite or postgresql, got {url.get_backend_name()}")
    if not url.database or url.database == ":memory:":
        raise ValueError("expected a file, such as sqlite:///fissura.sqlite, got memory")
    path = Path(url.database).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        url.set(database=str(path)),
        connect_args={"timeout": _LOCK_WAIT_S, "isolation_level": None},
        **options,
    )
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    _use_write_ahead_log(connection)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """SQLite doesn't wait for the lock that this takes on a new file, so it is tried again."""
    deadline = time.monotonic() + _LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
