"""Connections and transactions. All that differs between SQLite and PostgreSQL is here."""

import asyncio
import importlib
import re
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Concatenate

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Row,
    Table,
    create_engine,
    event,
    exc,
    func,
    inspect,
    make_url,
    select,
)

from streams import metrics
from streams.core.failures import Outage, Refusal
from streams.database import tables

AnyRow = Row[*tuple[Any, ...]]

SERVICE = "the database"
_WAIT_SECONDS = 20
_TURNED_DOWN = re.compile(r"authentication failed|no password supplied|does not exist|no pg_hba\.conf entry")
_NOT_ALLOWED = "42501"
_SQLITE_SETUP = """
PRAGMA secure_delete = ON;
PRAGMA cache_size = -8192;
PRAGMA wal_autocheckpoint = 20000;
PRAGMA journal_size_limit = 100000000;
"""
# A frozen worker must not keep its locks. The planner's compiler costs more than it saves on these queries.
_POSTGRESQL_WRITE = f"SET LOCAL jit = off; SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'"
_POSTGRESQL_READ = """
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL jit = off; SET LOCAL work_mem = '64MB'
"""
# A server that vanishes without closing its connections is noticed within a minute.
_POSTGRESQL_OPTIONS = {
    "connect_timeout": "10",
    "keepalives_idle": "20",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "50000",
}


class Database:
    """It connects when it is first used, and then creates or migrates the tables. Any thread may use it.

    After that it calls `on_open`, once. A server that is down, or a disk that is full, is an `Outage`.
    A rejected login is a `Refusal`.
    """

    def __init__(self, address: str | Path, on_open: Callable[[Connection], None] | None = None) -> None:
        url = URL.create("sqlite", database=str(address)) if isinstance(address, Path) else make_url(address)
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        place = f"{url.host or 'its socket'}:{url.port or 5432}/{url.database or ''}"
        self.name = str(self.file) if self.file else f"PostgreSQL at {place}"
        self._engine = _sqlite_engine(url) if self.file else _postgresql_engine(url)
        # SQLite has one writer. Threads wait for it in turn here, and not by polling.
        self._writer = threading.RLock() if self.file else nullcontext()
        self._migrating, self._is_migrated = threading.Lock(), False
        self._on_open = on_open
        weakref.finalize(self, self._engine.dispose)

    async def read[T, **P](
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await asyncio.to_thread(self._run, False, query, *args, **kwargs)

    async def write[T, **P](
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await asyncio.to_thread(self._run, True, change, *args, **kwargs)

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[Connection]:
        """It blocks. One that does not write sees one moment of the database throughout."""
        with self._named_failures():
            with self._migrating:
                if not self._is_migrated:
                    self._migrate()
                    if self._on_open:
                        with self._begin(writes=True) as connection:
                            self._on_open(connection)
                    self._is_migrated = True
            with self._begin(writes) as connection:
                yield connection

    def drop_log(self) -> None:
        """SQLite's log keeps old copies of pages until it is written over. A reader may delay this."""
        if self.file:
            with self._named_failures(), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA busy_timeout = 1000")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                connection.invalidate()

    def _run[T](self, writes: bool, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        with self.transaction(writes=writes) as connection:
            return work(connection, *args, **kwargs)

    @contextmanager
    def _begin(self, writes: bool) -> Iterator[Connection]:
        starts = ("BEGIN", "BEGIN IMMEDIATE") if self.file else (_POSTGRESQL_READ, _POSTGRESQL_WRITE)
        with (
            metrics.DATABASE_TRANSACTION_SECONDS.labels("write" if writes else "read").time(),
            self._writer if writes else nullcontext(),
            self._engine.begin() as connection,
        ):
            connection.exec_driver_sql(starts[writes])
            yield connection

    def _migrate(self) -> None:
        if self.file:
            self._create_file(self.file)
        with self._begin(writes=False) as connection:
            if _revision(connection) == tables.REVISION:
                return
        from alembic import command, config  # Slow to import.

        with self._begin(writes=True) as connection:
            lock(connection, "migration")
            if int(_revision(connection) or 0) > int(tables.REVISION):
                raise Refusal(f"a later release of factstream has migrated {self.name}; upgrade this one")
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "streams.database:migrations")
            command.upgrade(settings, tables.REVISION)

    def _create_file(self, file: Path) -> None:
        """Setting the journal's mode does not wait for another process that is setting it."""
        if file.exists() and file.stat().st_size:
            return
        from filelock import FileLock

        with FileLock(f"{file}.lock"), self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    @contextmanager
    def _named_failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, exc.TimeoutError) as error:
            raise Outage(SERVICE, f"{self.name}: {getattr(error, 'strerror', 'it is busy')}") from None
        except exc.DBAPIError as error:
            cause, state = str(error.orig).partition("\n")[0], getattr(error.orig, "sqlstate", None)
            is_damaged = type(error) is exc.DatabaseError
            if is_damaged or state == _NOT_ALLOWED or (not state and _TURNED_DOWN.search(cause)):
                raise Refusal(f"cannot use {self.name}: {cause}") from None
            if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.InternalError):
                raise Outage(SERVICE, f"{self.name}: {cause}") from None
            raise


def lock(connection: Connection, name: str) -> None:
    """Until the transaction ends, no other passes this point. On SQLite, a writer is alone anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(f"factstream {name}".encode()))))


def size_in_bytes(connection: Connection) -> int:
    """Without the write-ahead log. It reads no table."""
    query = (
        "SELECT pg_database_size(current_database())"
        if connection.dialect.name == "postgresql"
        else "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    )
    return int(connection.exec_driver_sql(query).scalar_one())


def insert_new(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> Sequence[AnyRow]:
    """Leaves out rows whose key is there already, and gives the keys of the others."""
    return _write(connection, _insert(connection, table).on_conflict_do_nothing(), rows)


def upsert(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], *, add: bool = False
) -> None:
    """Where the key is there already, the values replace that row's or, with `add`, are added to them."""
    if rows:
        statement = _insert(connection, table)
        given = {name: statement.excluded[name] for name in rows[0] if name not in table.primary_key.columns}
        values = {name: table.c[name] + value for name, value in given.items()} if add else given
        _write(
            connection, statement.on_conflict_do_update(index_elements=table.primary_key, set_=values), rows
        )


def _write(connection: Connection, statement: Any, rows: Sequence[Mapping[str, Any]]) -> Sequence[AnyRow]:
    """With RETURNING, SQLAlchemy sends many rows in one statement."""
    return connection.execute(statement.returning(*statement.table.primary_key), rows).all() if rows else []


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": _WAIT_SECONDS})
    event.listen(engine, "connect", lambda connection, _: connection.executescript(_SQLITE_SETUP))
    return engine


def _postgresql_engine(url: URL) -> Engine:
    import psycopg

    def set_up(connection: psycopg.Connection, _: object) -> None:
        # Its usual cursors rewrite each statement's placeholders, which takes longer than a large insert.
        connection.cursor_factory, connection.server_cursor_factory = (
            psycopg.RawCursor,
            psycopg.RawServerCursor,
        )
        connection.prepare_threshold = None  # So that it also works behind a pooler.

    url = url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_OPTIONS, **url.query})
    engine = create_engine(url, hide_parameters=True, pool_pre_ping=True, paramstyle="numeric_dollar")
    event.listen(engine, "connect", set_up, insert=True)
    return engine


def _insert(connection: Connection, table: Table) -> Any:
    return importlib.import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
