"""Sightings with made-up vectors, and a window that raises trends into a real database."""

import asyncio
from datetime import UTC, datetime, timedelta

import numpy as np

from streams.core.fields import digest, key_of
from streams.core.sighting import WORDS_WIDTH, Sighting
from streams.evidence.fact_checks import as_codes
from streams.trends.raising import Raiser
from streams.trends.store import TrendStore
from streams.trends.window import Window

NOW, HOUR = datetime.now(UTC), timedelta(hours=1)


def _random(name):
    return np.random.default_rng(int(digest(name), 16))


def sighting(id, claim=None, *, author=None, picture=None, at=NOW, noise=0.6, worthiness=0.9, text=None):
    """Posts with the same `claim` have near vectors, and those with the same `picture` near hashes."""
    words, pictures = None, []
    if claim:
        vector = _random(claim).standard_normal(WORDS_WIDTH) + noise * _random(id).standard_normal(
            WORDS_WIDTH
        )
        words = as_codes([vector / np.linalg.norm(vector)]).tobytes()
    if picture:
        bits = (_random(picture).random(256) < 0.5) ^ (_random(id).random(256) < 0.02)
        pictures = [np.packbits(bits).tobytes()]
    return Sighting(
        post=key_of(id),
        author=author and key_of(author),
        content_hash=digest(text or f"{claim} {picture}"),
        seen_at=at,
        screened_at=at,
        words=words,
        worthiness=worthiness,
        pictures=pictures,
    )


def told(claim, count, first=0, **fields):
    return [sighting(f"{claim}-{n}", claim, **fields) for n in range(first, first + count)]


class Counting:
    def __init__(self, database, per_day=30):
        self.window, self._raiser = Window(6 * HOUR), Raiser(TrendStore(database, 24 * HOUR), per_day)

    def add(self, *sightings, now=NOW):
        self.window.add(sightings, now)
        self.window.expire(now)
        closed = asyncio.run(self._raiser.store.closed_centres(self.window.changed_clusters()))
        self.window.split_off_claims(5, closed)
        asyncio.run(self._raiser.update(self.window.changed_clusters(), 5, now))
        self.window.forget_changes()

    def trend_of(self, id):
        its = [each for clusters in self.window.clusters.values() for each in clusters.of_post(key_of(id))]
        return next((each.trend for each in its if each.trend), None)
