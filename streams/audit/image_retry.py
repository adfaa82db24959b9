"""Screens a post again, when an image of it could not be had for a reason that may pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

from streams.audit.retry_sender import Outputs
from streams.core.concurrency import run_concurrently
from streams.core.events import Escalation, LabelEvent
from streams.core.failures import BadRecord
from streams.core.fields import digest
from streams.core.post import IncomingPost, Skipped
from streams.core.sighting import Sighting
from streams.database.connection import Database
from streams.kafka.cluster import Cluster
from streams.kafka.loop.processor import Processed, Processor
from streams.kafka.reading.lookup import Position, records_at
from streams.kafka.records import Message, write_output
from streams.queue.retries import Retry
from streams.queue.state_store import load_states
from streams.stages.stage import Output

_AT_ONCE = 128


@dataclass(frozen=True)
class ImageRetry:
    cluster: Cluster
    database: Database
    screen: Processor[IncomingPost]

    async def room(self) -> int:
        return _AT_ONCE

    async def attempt(self, due: Sequence[Retry]) -> Outputs:
        """The retry of a post that its topic has dropped is over."""
        by_source = {retry.event.source: retry for retry in due}
        places = [Position(each.topic, each.partition, each.offset) for each in by_source if each]
        records = [record async for record in records_at(self.cluster, places)]
        batches = await run_concurrently(*map(self.screen.run, batched(records, self.screen.batch_size)))
        results = {by_source[r.source].post: r for batch in batches for r in batch if r.source in by_source}
        states = await self.database.read(load_states, list(results))
        outputs = {
            retry.post: self._outputs(retry.event, results[retry.post], states[retry.post].current)
            if retry.post in results
            else []
            for retry in due
        }
        return {post: messages for post, messages in outputs.items() if messages is not None}

    def _outputs(
        self, before: LabelEvent, result: Processed, standing: LabelEvent | None
    ) -> list[Message] | None:
        """None, if an image is still awaited and there is nothing new to say."""
        if isinstance(result.outcome, BadRecord | Skipped):
            return result.messages
        outputs = [output for output in result.outcome if not isinstance(output, Sighting)]
        now, *escalations = outputs
        assert isinstance(now, LabelEvent)
        has_read_more = now.images_missing < before.images_missing
        is_as_before = standing and now.label == before.label == standing.label
        if not has_read_more:
            return None if now.awaits_images else []
        # The post stays the version that was labelled, and its pictures now count.
        same = {"content_hash": before.content_hash}
        news: list[Output] = [
            each.model_copy(update=same) for each in result.outcome if isinstance(each, Sighting)
        ]
        if escalations or not is_as_before:
            news.append(_as_retry(outputs[-1], before))
        elif now.awaits_images:
            return None
        return [write_output(output, self.cluster.topics) for output in news]


def _as_retry(output: LabelEvent | Escalation, before: LabelEvent) -> Output:
    """A record has one `screen` event. So a post that needs no check after all gets a `verify` event."""
    again = {"event_id": digest("image_retry", before.event_id), "cause": "image_retry"}
    if isinstance(output, Escalation):
        return output.model_copy(update={"event": output.event.model_copy(update=again)})
    return output.model_copy(update=again).verified(
        "low_risk", reason=None, evidence=output.evidence, matches=(), verdict=None
    )
