"""The characters that a terminal obeys. A post may hold any of them."""

import re

_COMMANDS = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"
# The carriage return, and the overrides of the writing direction.
_LAYOUT = "\r\u202a-\u202e\u2066-\u2069"
_PRINTABLE_ASCII = bytes(range(0x20, 0x7F))

CONTROLS = re.compile(f"[{_COMMANDS}{_LAYOUT}]")
"""All but the tab and the line feed."""
TERMINAL_COMMANDS = re.compile(f"[{_COMMANDS}]")
"""Without those that only lay out text, which honest posts use too."""


def escape_controls(text: str, controls: re.Pattern[str] = CONTROLS) -> str:
    r"""Writes each as JSON does, such as `\u001b`. So JSON keeps its meaning."""
    return controls.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def escape_encoded_controls(data: bytes, controls: re.Pattern[str]) -> bytes:
    """The same for UTF-8. Most output has none, and leaving out its ASCII shows that much sooner."""
    if controls.search(data.translate(None, _PRINTABLE_ASCII).decode()):
        return escape_controls(data.decode(), controls).encode()
    return data
