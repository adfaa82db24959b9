"""Opens the database."""

from functools import partial

from streams.app.kafka import open_cluster
from streams.core.concurrency import run_concurrently
from streams.core.failures import Notice, Outage, Report
from streams.database.connection import SERVICE, Database
from streams.database.first_release import import_ledger
from streams.database.installation import read_installation
from streams.queue.binding import check_binding, unread_records
from streams.settings import Settings

_CATCH_UP_SECONDS = 5


def open_database(settings: Settings) -> Database:
    url, ledger = settings.database_url, settings.home / "verifier-1.sqlite3"
    address = (
        url.get_secret_value() if url else settings.home / "database" / f"{settings.topic_prefix}.sqlite3"
    )
    return Database(address, partial(import_ledger, file=ledger) if ledger.exists() else None)


async def checked_database(settings: Settings) -> Database:
    """Refuses one that is not the cluster's."""
    await check_binding(open_cluster(settings), database := open_database(settings))
    return database


async def current_database(
    settings: Settings, report: Report, seconds: float = _CATCH_UP_SECONDS
) -> Database:
    """The same, once it has what the topics have now. If it is still behind after so long, it says so."""
    cluster, database = open_cluster(settings), open_database(settings)
    try:
        _, unread = await run_concurrently(
            check_binding(cluster, database), unread_records(cluster, database, seconds)
        )
    except Outage as outage:
        if outage.service == SERVICE or not (await database.read(read_installation)).is_bound:
            raise
        report(Notice(f"{outage}. So the database may be behind."))
    else:
        if unread:
            behind = f"The database is behind by up to {unread} records"
            report(Notice(f"{behind}: the queue worker is busy or not running, so this may be out of date."))
    return database
