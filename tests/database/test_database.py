import asyncio
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from streams.app.database import open_database
from streams.core.events import LabelEvent
from streams.core.failures import Outage, Refusal
from streams.database import events as stored_events
from streams.database import tables
from streams.database.connection import Database
from streams.database.events import StoredEvent, read_events
from streams.database.installation import read_installation
from streams.queue.maintenance import Retention, maintain
from streams.settings import load_settings
from tests.audit.events import minute, screened
from tests.postgresql import PASSWORD
from tests.queue.stored import DAY, Stored, decision, post
from tests.stack import free_ports

FORMATS = Path(__file__).parents[1] / "formats"


def id_of(database):
    with database.transaction(writes=False) as connection:
        return read_installation(connection).id


def test_the_migrations_make_the_tables_once_however_many_start_together(database):
    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(lambda _: id_of(open_database(load_settings())), range(6)))) == 1
    with database.transaction(writes=False) as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_later_releases_database_is_refused(database):
    with database.transaction(writes=True) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(Refusal, match="later release"):
        id_of(open_database(load_settings()))


def test_a_server_that_is_away_is_an_outage_and_a_wrong_login_or_file_a_refusal(postgresql_server, tmp_path):
    url = postgresql_server.url()
    (tmp_path / "text").write_text("not a database" * 100)
    for address, failure, words in [
        (url.replace(str(postgresql_server.port), str(free_ports(1)[0])), Outage, "refused"),
        (url.replace(PASSWORD, f"{PASSWORD}2"), Refusal, "authentication failed"),
        (postgresql_server.url("missing"), Refusal, "does not exist"),
        (tmp_path / "text", Refusal, "not a database"),
    ]:
        with pytest.raises(failure, match=words) as raised:
            id_of(Database(address))
        assert PASSWORD not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    ["mysql://u:hunter2@h/d", "postgresql://u:p@hunter2@h/d", "postgresql://u:a/hunter2@h/d", "sqlite://"],
)
def test_a_url_that_cannot_be_read_is_refused_and_not_repeated(url, monkeypatch):
    monkeypatch.setenv("FACTSTREAM_DATABASE_URL", url)
    with pytest.raises(Refusal, match="database_url") as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_stored_events_of_every_version_open_whole():
    lines = (FORMATS / "label-event-1.jsonl").read_bytes().splitlines()
    bodies = map(bytes.fromhex, (FORMATS / "stored-event-1.hex").read_text().split())
    assert [StoredEvent.unpack(body) for body in bodies] == [
        (LabelEvent.model_validate_json(each), each) for each in lines
    ]


def test_the_first_releases_calls_still_count(database, home):
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(home / "verifier-1.sqlite3")) as ledger, ledger:
        ledger.execute("CREATE TABLE calls (id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL)")
        ledger.executemany("INSERT INTO calls (at) VALUES (?)", [[time.time()]] * 3)
    with open_database(load_settings()).transaction(writes=False) as connection:
        assert connection.scalar(select(func.count()).select_from(tables.calls)) == 3
    assert not (home / "verifier-1.sqlite3").exists()


@pytest.mark.parametrize("newest_first", [False, True])
def test_pages_miss_no_event_that_shares_its_time(stored, monkeypatch, newest_first):
    monkeypatch.setattr(stored_events, "_PAGE", 4)
    stored.add(*(screened(f"p{number}", number // 7, "low_risk") for number in range(20)))

    async def read():
        return [
            each.event
            async for page in read_events(stored.database, newest_first=newest_first)
            for each in page
        ]

    found = asyncio.run(read())
    assert len({event.post_id for event in found}) == len(found) == 20
    assert found == sorted(found, key=lambda event: event.labeled_at, reverse=newest_first)


def test_old_records_are_deleted_but_not_those_of_a_post_in_the_queue(stored):
    stored.add(
        post("queued"), post("old", "Old words.", label="supported"), screened("quiet", label="low_risk")
    )
    stored.add(screened("recent", 50, "low_risk"), decision("fake", 2, post_id="old"))
    with stored.database.transaction(writes=True) as connection:
        connection.execute(tables.posts.update().values(changed_at=None))
        connection.execute(tables.claims.update().values(changed_at=minute(0)))
        maintain(connection, Retention(DAY, timedelta(minutes=30), DAY))
    assert [id for id in ("queued", "old", "quiet", "recent") if stored.history(id)] == ["queued", "recent"]
    assert stored.history("recent").removed_before > minute(29)
    assert "Old words" not in stored.everything()


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_postgresqls_own_dump_restores_whole(stored, postgresql_server):
    stored.add(post("p"), decision("fake", 2, post_id="p"))
    dump = subprocess.check_output(
        ["pg_dump", "--format=custom", load_settings().database_url.get_secret_value()]
    )
    subprocess.run(
        ["pg_restore", "--dbname", url := postgresql_server.new_database()], input=dump, check=True
    )
    assert Stored(Database(url)).everything() == stored.everything()
