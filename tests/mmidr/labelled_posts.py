"""A few made-up labelled posts."""

import json

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"

FAKE = ["my kettle is sulking", "angry mailbox", "this potato knows secrets"]
REAL = ["council repairs Marlow Dam", "ferry fares rise in March", "library opens on Sundays"]
POSTS = [
    {"id": f"p{number}", "text": text, "label": "fake" if text in FAKE else "real"}
    for number, text in enumerate(FAKE + REAL)
]


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
