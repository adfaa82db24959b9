"""How many messages a second `follow` moves into Kafka, and whether kills and dropped connections lose any.

python -m benchmarks.follow DATA [MESSAGES]

The messages are posts with the texts of the ordinary tweets. A mock server sends them without pause.
"""

import itertools
import json
import os
import random
import sys
import time
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.queue_worker import local_kafka, peak_megabytes
from streams.app.kafka import open_cluster
from streams.settings import load_settings
from tests.firehose.following import following, once_all_came, post_ids
from tests.firehose.servers import JetstreamServer, MastodonServer
from tests.intake.platforms import blob, status
from tests.stack import eventually

_FAULTS = 20
_SERVERS = {
    "jetstream 1": partial(JetstreamServer, 1),
    "jetstream 2": partial(JetstreamServer, 2),
    "mastodon": MastodonServer,
}


def add_post(server: JetstreamServer | MastodonServer, number: int, text: str) -> str:
    """A fifth have a picture."""
    has_picture = number % 5 == 0
    if isinstance(server, MastodonServer):
        media = [{"type": "image", "url": f"https://files.example/{number}.jpg"}] * has_picture
        server.add("update", status(f"<p>{text}</p>", id=str(number), media_attachments=media))
        return str(number)
    embed = {"embed": {"images": [{"alt": "", "image": blob("b" * 59)}]}} if has_picture else {}
    now = time.strftime("%FT%TZ", time.gmtime())
    return server.post(
        f"3m{number:011o}".replace("0", "a").replace("1", "b"), {"text": text, "createdAt": now} | embed
    )


def speed(server: JetstreamServer | MastodonServer, texts: Iterator[str], count: int, log: Path) -> dict:
    with following(server, log, firehose_silence_seconds=600) as follower:
        server.is_silent = True
        for number in range(count):
            add_post(server, number, next(texts))
        server.is_silent, start = False, time.monotonic()
        while follower.metric("factstream_firehose_records_total") < count:
            time.sleep(0.25)
        return {"per_second": round(count / (time.monotonic() - start)), "peak_mb": peak_megabytes(follower)}


def losses(server: JetstreamServer, texts: Iterator[str], log: Path) -> dict:
    """Each run has its connection dropped, and is then killed. Posts come before, between and after."""
    cluster, chance, sent = open_cluster(load_settings()), random.Random(0), []

    def flow() -> None:
        sent.extend(add_post(server, len(sent), next(texts)) for _ in range(chance.randint(500, 3000)))
        time.sleep(chance.uniform(0, 0.5))

    for run in range(_FAULTS):
        with following(server, log) as follower:
            flow()
            if run == 0:
                eventually(lambda: post_ids(cluster))
            server.drop()
            flow()
            follower.process.kill()
        flow()
    with following(server, log):
        flow()
        found = once_all_came(cluster, sent[-1:])
    return {"sent": len(sent), "lost": len(set(sent) - set(found)), "repeated": len(found) - len(set(found))}


def main(data: Path, count: int) -> None:
    lines = (data / "ordinary/posts.jsonl").read_text().splitlines()
    texts = itertools.cycle([json.loads(line)["text"] for line in lines])
    with local_kafka() as folder:
        for name, new_server in _SERVERS.items():
            os.environ["FACTSTREAM_TOPIC_PREFIX"] = uuid.uuid4().hex
            with new_server() as server:
                figures = speed(server, texts, count, folder / "follow.log")
            if isinstance(server, JetstreamServer):
                os.environ["FACTSTREAM_TOPIC_PREFIX"] = uuid.uuid4().hex
                with new_server() as server:
                    figures |= losses(server, texts, folder / "follow.log")
            print(json.dumps({"source": name} | figures), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200_000)
