"""A run: posts flow, faults strike in rounds, and after each round the stream must catch up by itself.

Then the same posts are sent through new topics with no faults, and each must end with the same label.
"""

import asyncio
import statistics
import sys
import time
from collections import Counter, deque
from contextlib import suppress
from functools import partial
from random import Random

from sqlalchemy import func, select

from streams.core.concurrency import run_concurrently
from streams.core.failures import Outage
from streams.database.tables import retries
from tests.faults.injections import FAULTS
from tests.faults.posts import Posts, planted_cause
from tests.faults.rig import GROUPS, Rig, until
from tests.faults.tally import final_labels, needless_changes, queue_errors, receiver_errors, tally
from tests.postgresql import postgresql

_SENDING_SECONDS = 18
_FAULTS_WITHIN_SECONDS = 4
_SETTLE_SECONDS = 60
_RECORDS_AT_ONCE = 10_000


def run_faults(folder, rounds, *, posts, brokers, partitions, seed, without=()):
    """`rounds` holds lists of names in `FAULTS`. Gives the report, whose `failures` should be empty."""
    with postgresql() as server:
        rig = Rig(folder, brokers, partitions, server, without)
        try:
            return asyncio.run(Run(rig, Random(seed)).report(rounds, posts))
        finally:
            rig.stop()


class Run:
    def __init__(self, rig, random):
        self.rig, self.random = rig, random
        self.posts = Posts(Random(random.random()), rig.image_host.url)
        self.stop_seconds, self._recovery_seconds = [], []
        self.unmet = 0
        """Faults of a stand-in that no request met."""
        self._sent, self._unsent = [], deque()

    def send(self, *records):
        self._sent += records
        self._unsent += records

    def send_again(self, count):
        self._unsent += self._sent[-count:]

    async def report(self, rounds, posts):
        await self.rig.start()
        began = time.monotonic()
        found, failures = await self._supervised(self._play(rounds, -(-posts // len(rounds))))
        seconds, labels = time.monotonic() - began, final_labels(found.events)
        await self.rig.start_afresh()
        calm = await self._supervised(self._play_without_faults())
        differing = (id for id in labels | calm if labels.get(id) != calm.get(id))
        failures["labels"] = [f"{id} is {labels.get(id)}, not {calm.get(id)}" for id in differing]
        return {
            "faults": sum(map(len, rounds)),
            "faults_that_no_request_met": self.unmet,
            "posts": len(calm),
            "records": found.records,
            "lost": len(found.lost),
            "repeated": len(found.repeated),
            "final_labels": Counter(labels.values()),
            "later_checks": Counter(event.cause for event in found.events if event.cause),
            "withdrawn": sum(event.reason == "withdrawn" for event in found.events),
            "dead_letters": found.dead_letters,
            "held_by_receivers": {
                "webhook": len(self.rig.webhook.items),
                "ozone": len(self.rig.ozone.reported),
            },
            "median_recovery_seconds": round(statistics.median(self._recovery_seconds), 1),
            "longest_recovery_seconds": round(max(self._recovery_seconds), 1),
            "longest_stop_seconds": round(max(self.stop_seconds, default=0), 1),
            "seconds": round(seconds),
            "injected": Counter(name for names in rounds for name in names),
            "failures": {kind: cases for kind, cases in failures.items() if cases},
        }

    async def _supervised(self, work):
        endless = [self.rig.supervise(), self.rig.supervise_triton(), self._sender()]
        jobs = list(map(asyncio.create_task, [work, *endless]))
        done, others = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        for job in others:
            job.cancel()
        await asyncio.wait(others)
        return done.pop().result()

    async def _play(self, rounds, posts_a_round):
        for number, names in enumerate(rounds, 1):
            _say(f"round {number} of {len(rounds)}: {'; '.join(names)}")
            await run_concurrently(self._flow(posts_a_round), *map(self._strike, names))
            _say("the faults are over")
            over = time.monotonic()
            await self._recovered()
            self._recovery_seconds.append(time.monotonic() - over)
        return await self._settled()

    async def _play_without_faults(self):
        _say("the same posts, with no faults")
        records = [record for record in self._sent if not planted_cause(record[0])]
        for start in range(0, len(records), _RECORDS_AT_ONCE):
            self._unsent += records[start : start + _RECORDS_AT_ONCE]
            await self.caught_up(["screen"])
        await self.caught_up(["verify"])
        return final_labels((await until(self._whole_tally, "the last labels")).events)

    async def _whole_tally(self):
        found = await tally(self.rig.cluster, [])
        return not found.lost and found

    async def _flow(self, count):
        start = time.monotonic()
        for number in range(count):
            self.send(self.posts.usual())
            await asyncio.sleep(start + _SENDING_SECONDS * number / count - time.monotonic())

    async def _strike(self, name):
        await asyncio.sleep(self.random.uniform(0, _FAULTS_WITHIN_SECONDS))
        await FAULTS[name](self)

    async def _recovered(self):
        await self.caught_up(GROUPS[:3])
        await until(self.rig.brokers_are_in_step, "the brokers to catch up")
        await until(self.rig.is_whole, "every worker to be back in its group")

    async def caught_up(self, groups):
        async def all_sent():
            return not self._unsent

        for group in groups:
            await until(all_sent, "the brokers to take the posts")
            await until(partial(self._has_caught_up, group), f"the {group} workers to catch up")

    async def _has_caught_up(self, stage):
        cluster = self.rig.cluster
        partitions = await cluster.partitions(*cluster.topics.inputs_of(stage))
        async with cluster.consumer() as consumer, cluster.with_timeout():
            ends = await consumer.end_offsets(partitions)
        committed = await cluster.committed(cluster.topics.group_of(stage), partitions)
        return bool(partitions) and all(committed.get(key, 0) >= end for key, end in ends.items())

    async def _settled(self):
        """The retries that are due, and then the queue and the receivers, get time to end."""
        rig, waiting = self.rig, select(func.count()).where(retries.c.due_at.is_not(None))

        async def has_no_retries():
            await self.caught_up(GROUPS[:3])
            return not await rig.database.read(lambda connection: connection.scalar(waiting))

        async def is_delivered():
            if await self._has_caught_up("deliver.webhook"):
                return True
            # A worker that has just started can blame a change only once it has had another accepted.
            self.send(self.posts.rumour())
            return False

        await until(is_delivered, "the webhook's changes")
        await until(has_no_retries, "the retries")
        await self.caught_up(GROUPS)
        deadline = time.monotonic() + _SETTLE_SECONDS
        while True:
            found = await until(lambda: tally(rig.cluster, rig.endpoint.garbled), "the topics")
            failures = {
                "lost": found.lost,
                "queue": await queue_errors(rig.cluster, rig.database, found.events),
                "receivers": await receiver_errors(rig.cluster, rig.webhook, rig.ozone),
            }
            if not any(failures.values()) or time.monotonic() > deadline:
                needless = await needless_changes(rig.cluster, rig.ozone, found.events)
                final = {"repeated": found.repeated, "wrong": found.wrong, "changed by a repeat": needless}
                return found, failures | final | {"workers": rig.trouble}
            await asyncio.sleep(1)

    async def _sender(self):
        """It may send a post twice. That makes two records, and each must end once."""
        cluster = self.rig.cluster
        while True:
            with suppress(Outage):
                async with cluster.producer() as producer:
                    while True:
                        records = list(self._unsent)
                        async with cluster.with_timeout():
                            sends = [await producer.send(cluster.topics.posts, v, k) for k, v in records]
                            await asyncio.gather(*sends)
                        for _ in records:
                            self._unsent.popleft()
                        await asyncio.sleep(0.2)
            await asyncio.sleep(0.5)


def _say(progress):
    print(time.strftime("%X"), progress, file=sys.stderr)
