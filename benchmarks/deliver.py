"""How many items a second one deliver worker sends to a quick receiver, from a backlog.

python -m benchmarks.deliver [ITEMS]
"""

import asyncio
import json
import os
import sys
import time
import uuid
from itertools import batched

from benchmarks.queue_worker import local_kafka, peak_megabytes
from streams.app.kafka import open_cluster
from streams.kafka.sending import send_messages
from streams.queue.records import write_change
from streams.settings import load_settings
from tests.faults.posts import post_id
from tests.faults.stand_ins import Ozone, Webhook
from tests.queue.test_deliver import added
from tests.stack import eventually, started

_SECRETS = {
    "WEBHOOK_SECRET": "whsec_" + "A" * 32,
    "OZONE_DID": "did:plc:labeller",
    "OZONE_PASSWORD": "password",
}


async def fill(count: int) -> None:
    await (cluster := open_cluster(load_settings())).create_topics()
    changes = (added(post_id(str(number)), revision="bafy") for number in range(count))
    for some in batched(changes, 5000):
        await send_messages(cluster, (write_change(change, cluster.topics) for change in some))


def main(count: int = 20_000) -> None:
    with local_kafka() as folder:
        for name, receiver in {"WEBHOOK": Webhook(), "OZONE": Ozone()}.items():
            os.environ["FACTSTREAM_TOPIC_PREFIX"] = uuid.uuid4().hex
            asyncio.run(fill(count))
            settings = {f"FACTSTREAM_{k}": v for k, v in (_SECRETS | {f"{name}_URL": receiver.url}).items()}
            start = time.monotonic()
            with started(folder / "deliver.log", "worker", "deliver", settings=settings) as worker:
                eventually(lambda ids=receiver.ids: len(ids) == count, 3600)
                rate, memory = round(count / (time.monotonic() - start)), peak_megabytes(worker)
            print(json.dumps({"receiver": name.lower(), "per_second": rate, "peak_mb": memory}), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
