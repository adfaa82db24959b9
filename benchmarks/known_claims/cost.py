"""Times matching among 100,000 fact-checks: at the screen, at the verifier, and of a claim just decided.

python -m benchmarks.known_claims.cost DATA
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.known_claims.splits import Half
from streams.app.evidence import open_evidence
from streams.app.verifier import open_verify
from streams.core.events import Escalation, LabelEvent
from streams.core.evidence import DECIDED_CLAIM, FactCheck
from streams.core.post import Content
from streams.settings import Settings, load_settings

COPIES = 7


async def seconds_to_drop(settings: Settings, posts: list[Content]) -> list[float]:
    """For each post that ends as `no_match`, but the first, which loads the models."""
    event = LabelEvent(
        event_id="e", post_id="p", content_hash="", stage="screen", label="escalated", reason="match"
    )
    seconds = []
    async with open_verify(settings) as verify:
        for post in posts:
            start = time.monotonic()
            [[verified]] = await verify([Escalation(event=event, content=post)])
            seconds += [time.monotonic() - start] * (verified.reason == "no_match")
    return sorted(seconds[1:])


def main(half: Half, settings: Settings) -> None:
    store, checks = open_evidence(settings), half.whole("checkthat/factchecks")
    store.update(
        FactCheck(**check | {"id": f"{check['id']}-{copy}"}) for check in checks for copy in range(COPIES)
    )
    index = store.current()
    index.screen_matches(Content(text="This loads the models."))
    for name, rows in (
        ("covered", half.whole("checkthat/devtest")),
        ("ordinary", half.by_line("ordinary/posts")[::3]),
    ):
        posts, start = [Content(text=row["text"]) for row in rows], time.process_time()
        escalated = [post for post in posts if index.screen_matches(post)]
        milliseconds = (time.process_time() - start) / len(posts) * 1000
        print(f"screen, {name} tweets: {milliseconds:.1f} ms of a core each")
    seconds = asyncio.run(seconds_to_drop(settings, escalated))
    mean, most = sum(seconds) / len(seconds), seconds[-1]
    print(f"verifier, {len(seconds)} false matches: {mean:.3f} s each, and {most:.3f} s at most")
    for count in 1, 1000:
        own = [FactCheck(**row | {"id": f"{DECIDED_CLAIM}{n}"}) for n, row in enumerate(checks[:count])]
        store.own.update(own[:-1])
        start = time.monotonic()
        store.own.update(own[-1:])
        assert own[-1].id in {
            match.id for match in store.current().screen_matches(Content(text=own[-1].claim))
        }
        print(f"decided claim number {count:,} is added and matched in {time.monotonic() - start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        main(Half(Path(sys.argv[1]), 1), load_settings().model_copy(update={"home": Path(home)}))
