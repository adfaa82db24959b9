"""Measures which screenshots, memes and known photos `factstream label` catches.

    python -m benchmarks.images.measure DATA [--events FOLDER] [--only words|photos|captions]

It runs the commands with default settings, on fonts and photos that no threshold was chosen on.
"""

import random
import tempfile
from datetime import timedelta
from pathlib import Path

import typer

from benchmarks.images import splits
from benchmarks.images.drawing import Artist, encoded
from benchmarks.known_claims.measure import Home, Outcome, report, where
from benchmarks.known_claims.splits import Half
from streams.core.events import LabelEvent
from streams.core.fields import digest
from streams.queue.items import QueueItem, is_urgent
from streams.vision.pdq import SAME_IMAGE_BITS, pdq_hashes
from streams.vision.views import summarize

COPIES_OF_A_KIND = 100


def saved(home: Home, image: bytes) -> list[str]:
    (home.folder / digest(image)).write_bytes(image)
    return [digest(image)]


def queued_for_a_photo(outcome: Outcome) -> bool:
    return outcome.queued() and any(match["via"] == "image" for match in outcome.event["matches"])


def escalated_for_a_match(outcome: Outcome) -> bool:
    is_risky = outcome.event["risk"] is not None and outcome.event["risk"] >= outcome.event["threshold"]
    return outcome.checked() and not is_risky


def delivered(outcome: Outcome) -> bool:
    item = QueueItem.of(LabelEvent(**outcome.event), timedelta(days=1))
    return bool(item and is_urgent(item))


def found_by_one_pdq_hash(outcome: Outcome) -> bool:
    copy, original = (pdq_hashes(splits.opened(Path(outcome.post[key]))) for key in ("copy", "original"))
    if not (copy and original):
        return False
    return (int.from_bytes(copy[0]) ^ int.from_bytes(original[0])).bit_count() <= SAME_IMAGE_BITS


def words(half: Half, home: Home) -> None:
    home.add(half.whole("checkthat/factchecks"))
    as_text = home.label(half.whole("checkthat/devtest"), "texts")
    tweets = [outcome.post for outcome in as_text if outcome.queued_with_the_right_one()]
    chance, photos = random.Random(0), splits.reported_photos(half.data)[1]
    shots, memes = (
        Artist(splits.fonts(f), chance) for f in (splits.REPORTED_FONTS, splits.REPORTED_MEME_FONTS)
    )
    for kind, draw in {
        "screenshots": shots.screenshot,
        "memes": lambda text: memes.meme(text, splits.opened(chance.choice(photos))),
    }.items():
        images = (encoded(draw(tweet["text"]), chance.choice([None, 90, 70, 50, 30])) for tweet in tweets)
        posts = [
            {"images": saved(home, i), "matches": t["matches"]} for i, t in zip(images, tweets, strict=True)
        ]
        report(kind, home.label(posts, kind), Outcome.queued_with_the_right_one, Outcome.refuted)
    counted = [(splits.words_in(path), summarize(path.read_bytes()).may_hold_words) for path in photos]
    for kind, passes in {
        "no words": [passed for count, passed in counted if count == 0],
        "five words or more": [passed for count, passed in counted if count >= 5],
    }.items():
        print(f"photos with {kind}, passed by the gate: {sum(passes)} of {len(passes)}")


def photos(half: Half, home: Home) -> None:
    banked, others = splits.reported_photos(half.data)
    claims = [check["claim"] for check in half.whole("checkthat/factchecks")]
    checks = [
        {"id": path.name, "claim": claim, "images": [str(path)]}
        for path, claim in zip(banked, claims, strict=False)
    ]
    home.add(checks)
    chance, chatter = random.Random(0), [post["text"] for post in half.by_line("ordinary/posts")]
    for kind, edit in Artist(splits.fonts(splits.REPORTED_FONTS), chance).edits(chatter).items():
        posts = []
        for path in chance.sample(banked, COPIES_OF_A_KIND):
            images = saved(home, edit(splits.opened(path)))
            files = {"copy": str(home.folder / images[0]), "original": str(path)}
            posts.append({"images": images, "matches": [path.name]} | files)
        report(
            kind,
            home.label(posts, kind),
            Outcome.queued_with_the_right_one,
            Outcome.refuted,
            found_by_one_pdq_hash,
        )
    for kind, paths in {"other photos": others, "tuning photos": splits.tuning_photos(half.data)}.items():
        outcomes = home.label([{"images": [str(path)]} for path in paths], kind)
        report(kind, outcomes, queued_for_a_photo, escalated_for_a_match)


def captions(half: Half, home: Home) -> None:
    """Each photo is banked with its false caption, and posted with that and with its true one."""
    stories: dict[str, dict[str, dict]] = {}
    for post in half.whole("verite/posts"):
        images = [str(half.data.absolute() / "verite" / image) for image in post["images"]]
        stories.setdefault(post["group"], {})[post["kind"]] = post | {"images": images}
    chosen = [stories[group] for group in sorted(stories)[half.number :: 2]]
    pairs = [(story["miscaptioned"], story["true"]) for story in chosen if "miscaptioned" in story]
    home.add([{"id": false["id"], "claim": false["text"], "images": false["images"]} for false, _ in pairs])
    posts = [
        {"kind": kind, "text": text, "images": true["images"]}
        for false, true in pairs
        for kind, text in {"true caption": true["text"], "false caption": f"Wow. {false['text']}"}.items()
    ]
    outcomes = home.label(posts, "captions")
    for kind in ("true caption", "false caption"):
        found = where(outcomes, "kind", kind)
        report(f"known photos with their {kind}", found, Outcome.queued, delivered, Outcome.refuted)


def main(data: Path, events: Path | None = None, only: str | None = None) -> None:
    """`--events` keeps the homes, each with its posts and their last events."""
    with tempfile.TemporaryDirectory() as scratch:
        for part in (words, photos, captions):
            if only in {None, part.__name__}:
                part(Half(data, 1), Home((events or Path(scratch)).absolute() / part.__name__))


if __name__ == "__main__":
    typer.run(main)
