"""The records that a run sends. Each has a key that says how it must end."""

import itertools
import json

# It matches a fact-check in examples/evidence.jsonl, so it is escalated whatever the model thinks.
_RUMOUR = "Eating garlic cures the flu, says nurse {}."
SLOW = "Slowcoach"
POISON = "hemlock"
MAX_ESCALATION_BYTES = 40_000

DEAD_LETTERS = {b"broken": "not_json", b"large": "output_too_large", b"poison": "model_failed"}


class Posts:
    def __init__(self, random):
        self._random, self._numbers, self._rumours = random, itertools.count(), []

    def usual(self):
        """Mostly small talk. Some rumours, which are later edited or deleted, and some broken records."""
        number, luck = next(self._numbers), self._random.random()
        if luck < 0.005:
            return f"broken-{number}".encode(), b'{"id": '
        if luck < 0.02 and self._rumours:
            change = self._random.choice([{"op": "delete"}, {"op": "update", "text": "I take that back."}])
            return _record(self._random.choice(self._rumours), **change)
        if luck < 0.08:
            self._rumours.append(f"rumour-{number}")
            return _record(f"rumour-{number}", text=_RUMOUR.format(number))
        return _record(f"talk-{number}", text=f"My bus {self._random.randrange(300)} is late again")

    def rumour(self, teller=""):
        number = next(self._numbers)
        return _record(f"rumour-{number}", text=_RUMOUR.format(f"{teller}{number}"))

    def too_large(self):
        number = next(self._numbers)
        return _record(f"large-{number}", text=_RUMOUR.format(f"{' ' * MAX_ESCALATION_BYTES}{number}"))

    def poison(self):
        number = next(self._numbers)
        return _record(f"poison-{number}", text=f"A cup of {POISON} for table {number}")


def _record(id, **fields):
    return id.encode(), json.dumps({"id": id, **fields}).encode()
