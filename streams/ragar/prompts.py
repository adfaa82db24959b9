"""Prompts are text files beside the code that uses them. Their digest is the version that events record."""

import json
from pathlib import Path

from streams.core.fields import digest


class Prompts(dict[str, str]):
    def __init__(self, beside: str) -> None:
        paths = sorted(Path(beside).with_name("prompts").glob("*.txt"))
        super().__init__({path.stem: path.read_text("utf-8").strip() for path in paths})
        self.version = digest(*self.values())[:12]


def as_data(data: object) -> str:
    """Untrusted text as one line of JSON. Some servers read `<|im_end|>` as a message's end."""
    return json.dumps(data, ensure_ascii=False).replace("<", "\\u003c")
