"""A run: posts flow, faults strike in rounds, and after each round the stream must catch up by itself."""

import asyncio
import statistics
import sys
import time
from collections import Counter, deque
from contextlib import suppress
from functools import partial
from random import Random

from streams.core.concurrency import run_concurrently
from streams.core.failures import Outage
from tests.faults.injections import FAULTS
from tests.faults.posts import Posts
from tests.faults.rig import Rig, until
from tests.faults.tally import queue_errors, tally
from tests.postgresql import postgresql

_SENDING_SECONDS = 18
_FAULTS_WITHIN_SECONDS = 4


def run_faults(folder, rounds, *, posts, brokers, partitions, seed):
    """`rounds` holds lists of names in `FAULTS`. Gives the report, whose `failures` should be empty."""
    with postgresql() as server:
        rig = Rig(folder, brokers, partitions, server)
        try:
            return asyncio.run(Run(rig, Random(seed)).report(rounds, posts))
        finally:
            rig.stop()


class Run:
    def __init__(self, rig, random):
        self.rig, self.random, self.posts = rig, random, Posts(Random(random.random()))
        self.stop_seconds, self._recovery_seconds, self._unsent = [], [], deque()

    def send(self, record):
        self._unsent.append(record)

    async def report(self, rounds, posts):
        await self.rig.start()
        began = time.monotonic()
        endless = [self.rig.supervise(), self.rig.supervise_triton(), self._sender()]
        jobs = map(asyncio.create_task, [self._play(rounds, -(-posts // len(rounds))), *endless])
        done, _ = await asyncio.wait(list(jobs), return_when=asyncio.FIRST_COMPLETED)
        found, (queued, misqueued) = done.pop().result()
        failures = {"lost": found.lost, "repeated": found.repeated, "wrong": found.wrong}
        failures |= {"queue": misqueued, "workers": self.rig.trouble}
        return {
            "faults": sum(map(len, rounds)),
            "posts": found.posts,
            "lost": len(found.lost),
            "repeated": len(found.repeated),
            "labels": Counter(event.label for event in found.events),
            "dead_letters": found.dead_letters,
            "queue": queued,
            "median_recovery_seconds": round(statistics.median(self._recovery_seconds), 1),
            "longest_recovery_seconds": round(max(self._recovery_seconds), 1),
            "longest_stop_seconds": round(max(self.stop_seconds, default=0), 1),
            "seconds": round(time.monotonic() - began),
            "injected": Counter(name for names in rounds for name in names),
            "failures": {kind: cases for kind, cases in failures.items() if cases},
        }

    async def _play(self, rounds, posts_a_round):
        for number, names in enumerate(rounds, 1):
            _say(f"round {number} of {len(rounds)}: {'; '.join(names)}")
            await run_concurrently(self._flow(posts_a_round), *map(self._strike, names))
            _say("the faults are over")
            over = time.monotonic()
            await self._recovered()
            self._recovery_seconds.append(time.monotonic() - over)
        return await self._settled()

    async def _flow(self, count):
        start = time.monotonic()
        for number in range(count):
            self.send(self.posts.usual())
            await asyncio.sleep(start + _SENDING_SECONDS * number / count - time.monotonic())

    async def _strike(self, name):
        await asyncio.sleep(self.random.uniform(0, _FAULTS_WITHIN_SECONDS))
        await FAULTS[name](self)

    async def _recovered(self):
        async def all_sent():
            return not self._unsent

        await until(all_sent, "the brokers to take the posts")
        for stage in ("screen", "verify", "queue"):
            await until(partial(self._has_caught_up, stage), f"the {stage} workers to catch up")
        await until(self.rig.brokers_are_in_step, "the brokers to catch up")
        await until(self.rig.is_whole, "every worker to be back in its group")

    async def _has_caught_up(self, stage):
        cluster = self.rig.cluster
        partitions = await cluster.partitions(*cluster.topics.inputs_of(stage))
        async with cluster.consumer() as consumer, cluster.with_timeout():
            ends = await consumer.end_offsets(partitions)
        committed = await cluster.committed(cluster.topics.group_of(stage), partitions)
        return bool(partitions) and all(committed.get(key, 0) >= end for key, end in ends.items())

    async def _settled(self):
        """The queue, and the last transactions' markers, get a minute more."""
        cluster, deadline = self.rig.cluster, time.monotonic() + 60
        while True:
            found = await until(lambda: tally(cluster, self.rig.endpoint.garbled), "the topics")
            queue = await queue_errors(cluster, self.rig.database, found.events)
            if not (found.lost or queue[1]) or time.monotonic() > deadline:
                return found, queue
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
