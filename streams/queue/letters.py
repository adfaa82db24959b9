"""Dead letters in the database. The records that failed stay in Kafka."""

from collections.abc import Collection, Iterable, Sequence
from itertools import batched
from typing import Any

from sqlalchemy import Connection, select

from streams.core.fields import digest, key_of
from streams.database.connection import upsert
from streams.database.erasures import Erased
from streams.database.tables import dead_letters
from streams.kafka.reading.dead_letters import DeadLetter
from streams.queue.state_store import lock_queue


def letter_id(letter: DeadLetter) -> str:
    return digest(letter.model_dump_json(include={"topic", "partition", "offset", "failed_at"}))


def letter_row(letter: DeadLetter) -> dict[str, Any]:
    return {
        "id": letter_id(letter),
        "post": letter.post_id and key_of(letter.post_id),
        "author": letter.author and key_of(letter.author),
        "seen_at": letter.seen_at,
        "failed_at": letter.failed_at,
        "is_retried": letter.retried,
        "body": letter.model_dump_json(),
    }


def without_erased(connection: Connection, letters: Sequence[DeadLetter]) -> list[DeadLetter]:
    kept = []
    for some in batched(letters, 1000):
        erased = Erased.load(
            connection, {key_of(id) for each in some for id in (each.post_id, each.author) if id}
        )
        kept += [each for each in some if not erased.covers(each.post_id, each.author, each.seen_at)]
    return kept


def letters_of(connection: Connection, keys: Collection[bytes]) -> list[tuple[bytes, DeadLetter]]:
    """Oldest first, each with its post's key."""
    query = select(dead_letters).where(dead_letters.c.post.in_(keys)).order_by("failed_at")
    return [
        (row.post, DeadLetter.model_validate_json(row.body).model_copy(update={"retried": row.is_retried}))
        for row in connection.execute(query)
    ]


def retried_among(connection: Connection, letters: Iterable[DeadLetter]) -> set[str]:
    """Their ids. Kafka forgets which it was, once the retry has not run for a week."""
    retried = select(dead_letters.c.id).where(dead_letters.c.is_retried)
    batches = batched(map(letter_id, letters), 1000)
    return {id for ids in batches for id in connection.scalars(retried.where(dead_letters.c.id.in_(ids)))}


def as_they_stand(connection: Connection, letters: Sequence[DeadLetter]) -> list[DeadLetter]:
    """Of letters that were read from their topic."""
    retried = retried_among(connection, letters)
    kept = without_erased(connection, letters)
    return [
        each.model_copy(update={"retried": True}) if letter_id(each) in retried else each for each in kept
    ]


def close_letters(connection: Connection, letters: Iterable[DeadLetter]) -> None:
    """Notes that they have been retried. The queue worker may not have stored them yet."""
    lock_queue(connection)
    closed = {letter_id(letter): letter for letter in without_erased(connection, list(letters))}
    rows = [letter_row(letter) | {"is_retried": True} for letter in closed.values()]
    upsert(connection, dead_letters, rows)
