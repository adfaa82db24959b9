"""What `factstream up` raises, with default settings and no evidence.

python -m benchmarks.trends.measure DATA [rumours | photos]

`rumours` streams the ordinary tweets in a seeded order, with each held-out rumour told by 30 authors.
`photos` streams MediaEval's test tweets in a seeded order, with one author each.
"""

import asyncio
import base64
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from benchmarks.known_claims.splits import Half, write_rows
from benchmarks.trends.fit import written
from streams.app.database import open_database
from streams.app.health import all_health
from streams.core.fields import key_of
from streams.database.tables import events, trend_posts, trends
from streams.settings import load_settings
from tests.stack import COMMAND, eventually, local_settings, started

_AUTHORS = 30
_OPENINGS = ["", "", "Wow. ", "RT @user: ", "Just heard this: ", "Unbelievable! "]
_ENDINGS = ["", "", " 😱", " Please share", " https://t.example/x", " #news"]


class Outcome:
    """What the database and the queue hold, once the stream has caught up."""

    def __init__(self, posts: list[dict]) -> None:
        by_key = {key_of(post["id"]): post for post in posts}
        with open_database(load_settings()).transaction(writes=False) as connection:
            self.raised_at = {row.id: row.raised_at for row in connection.execute(select(trends))}
            self.posts = defaultdict[str, list[dict]](list)
            for row in connection.execute(select(trend_posts)):
                self.posts[row.trend].append(by_key[row.post])
            rows = connection.execute(select(events).order_by(events.c.labeled_at.desc())).all()
        self.screened_at = {by_key[row.post]["id"]: row.labeled_at for row in rows}
        self.reasons = Counter(f"{row.label} {row.reason}" for row in rows)
        listed = subprocess.run([*COMMAND, "queue", "--claims"], capture_output=True, text=True).stdout
        self.lines = list(map(json.loads, listed.splitlines()))
        items = map(json.loads, subprocess.check_output([*COMMAND, "queue"], text=True).splitlines())
        self.queued_at = {
            item["trend"]: datetime.fromisoformat(item["labeled_at"]) for item in items if "trend" in item
        }

    def posts_before(self, trend: str, posts: list[dict]) -> list[datetime]:
        """When each of those that were screened before the trend was raised was screened."""
        times = sorted(self.screened_at[post["id"]] for post in posts)
        return [time for time in times if time <= self.raised_at[trend]]


@contextmanager
def streamed(posts: list[dict]) -> Iterator[Outcome]:
    with tempfile.TemporaryDirectory() as name:
        os.environ |= local_settings(Path(name, "home"))
        with started(Path(name, "up.log"), "up") as up:
            up.wait_for("is ready")
            rows = [{"author": post["id"]} | post for post in posts]
            file = write_rows(Path(name, "posts.jsonl"), rows)
            subprocess.run([*COMMAND, "send", file, "--wait"], check=True, stdout=subprocess.DEVNULL)
            for _ in range(3):
                eventually(
                    lambda: not any(part.lag for part in asyncio.run(all_health(load_settings()))), 600
                )
                asyncio.run(asyncio.sleep(3))
            yield Outcome(posts)


def rumours(data: Path) -> None:
    chance = random.Random(0)
    told = [
        [
            {
                "id": f"rumour-{number}-{n}",
                "text": chance.choice(_OPENINGS) + its[n % len(its)] + chance.choice(_ENDINGS),
            }
            for n in range(_AUTHORS)
        ]
        for number, its in enumerate(written("rumours")["report"])
    ]
    posts = Half(data, 0).whole("ordinary/posts") + [post for its in told for post in its]
    with streamed(chance.sample(posts, len(posts))) as outcome:
        for its in told:
            counted = {
                id: n for id, members in outcome.posts.items() if (n := sum(m in its for m in members))
            }
            ids = {post["id"] for post in its}
            figures = {
                "trends": len(counted),
                "lines": sum(bool(ids & set(each["post_ids"])) for each in outcome.lines),
            }
            if trend := max(counted, key=counted.get, default=None):
                before = outcome.posts_before(trend, its)
                seconds = (outcome.queued_at[trend] - before[-1]).total_seconds()
                figures |= {
                    "counted": counted[trend],
                    "raised_after": len(before),
                    "seconds": round(seconds, 1),
                }
            print(json.dumps({"rumour": its[0]["text"]} | figures))
        for line in outcome.lines:
            if line["examples"] and not line["post_id"].startswith("rumour"):
                print(json.dumps({"ordinary": line["text"], "reach": line["reach"]}))
        print(json.dumps({"trends": len(outcome.raised_at), "events": outcome.reasons}))


def photos(data: Path) -> None:
    folder, by_photo = (data / "mediaeval2016").absolute(), defaultdict[str, list[dict]](list)
    posts = Half(data, 0).whole("mediaeval2016/test")
    for post in posts:
        by_photo[post["images"][0]].append(post)
        post["images"] = [embedded(folder / name) for name in post["images"]]
    with streamed(random.Random(0).sample(posts, len(posts))) as outcome:
        trend_of = {
            post["id"]: id for id, its in outcome.posts.items() for post in its if id in outcome.queued_at
        }
        for label in "fake", "real":
            its, waits, covered = [each for each in by_photo.values() if each[0]["label"] == label], [], 0
            for copies in its:
                for trend, count in Counter(trend_of.get(post["id"]) for post in copies).most_common(1):
                    if trend and 2 * count >= len(copies):
                        waits.append(len(outcome.posts_before(trend, copies)))
                        covered += len(copies)
            figures = {
                "photos": len(its),
                "with_5_posts": sum(len(each) >= 5 for each in its),
                "surfaced": len(waits),
            }
            figures |= {"median_posts_before": statistics.median(waits or [0]), "their_posts": covered}
            print(json.dumps({"label": label, "posts": sum(map(len, its))} | figures))
        print(json.dumps({"trends": len(outcome.raised_at)}))


def embedded(image: Path) -> str:
    return f"data:;base64,{base64.b64encode(image.read_bytes()).decode()}"


if __name__ == "__main__":
    for part in sys.argv[2:] or ["rumours", "photos"]:
        {"rumours": rumours, "photos": photos}[part](Path(sys.argv[1]))
