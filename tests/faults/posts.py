"""The records that a run sends. Each has a key that says how it must end."""

import itertools
import json

from tests.faults.stand_ins import UNWANTED

# It matches a fact-check in examples/evidence.jsonl, so it is escalated whatever the model thinks.
_RUMOUR = "Eating garlic cures the flu, says nurse {}."
SLOW = "Slowcoach"
KILLS_THE_MODEL, KILLS_THE_WORKER = "hemlock", "nightshade"
MAX_ESCALATION_BYTES = 250_000

DEAD_LETTERS = {
    b"broken": "not_json",
    b"large": "output_too_large",
    KILLS_THE_MODEL.encode(): "model_failed",
    KILLS_THE_WORKER.encode(): "stage_failed",
}
_CHANGES = [
    {"op": "delete"},
    {"op": "update", "text": "I take that back."},
    {"op": "update", "text": "For friends only.", "visibility": "private"},
]
# Without its image, the first two would pass and the third have no score.
_WITH_IMAGES = [
    ("Look at this", "flooded-street-cropped.jpg"),
    ("From my aunt", "garlic-screenshot.jpg"),
    ("", "sunset.jpg"),
    ("A fine evening", "sunset.jpg"),
    (_RUMOUR, "sunset.jpg"),
]


class Posts:
    def __init__(self, random, image_host):
        self._random, self._image_host = random, image_host
        self._numbers, self._rumours = itertools.count(), []

    def usual(self):
        """Mostly small talk. Some rumours, which change later, some images, and some broken records."""
        luck = self._random.random()
        if luck < 0.005:
            return f"broken-{next(self._numbers)}".encode(), b'{"id": '
        if luck < 0.02 and self._rumours:
            return self._record(self._random.choice(self._rumours[-200:]), **self._random.choice(_CHANGES))
        if luck < 0.04:
            return self.with_image()
        if luck < 0.09:
            self._rumours.append((record := self.rumour())[0].decode())
            return record
        text = f"My bus {self._random.randrange(300)} is late again"
        return self._record(f"talk-{next(self._numbers)}", text=text)

    def rumour(self, teller="", kind="rumour"):
        number = next(self._numbers)
        return self._record(f"{kind}-{number}", text=_RUMOUR.format(f"{teller}{number}"))

    def with_image(self, kind=None):
        number, (text, image) = next(self._numbers), kind or self._random.choice(_WITH_IMAGES)
        images = [f"{self._image_host}/{image}?{number}"]
        return self._record(f"image-{number}", text=text.format(number), images=images)

    def each_with_image(self):
        return list(map(self.with_image, _WITH_IMAGES))

    def unwanted(self):
        return self.rumour(kind=UNWANTED)

    def too_large(self):
        return self.rumour("\N{EM SPACE}" * 95_000, kind="large")

    def poison(self, name):
        number = next(self._numbers)
        return self._record(f"{name}-{number}", text=f"A cup of {name} for table {number}")

    def _record(self, key, **fields):
        post = {"id": post_id(key), "revision": f"bafy{next(self._numbers)}", **fields}
        return key.encode(), json.dumps(post).encode()


def post_id(key):
    return f"at://did:plc:someone/app.bsky.feed.post/{key}"


def planted_cause(key):
    """That of the dead letter that the record must become, if any."""
    return DEAD_LETTERS.get(key.split(b"-")[0])
