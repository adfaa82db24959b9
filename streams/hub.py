"""Loads transformers models, from the model hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streams.core.failures import Refusal


def from_pretrained(auto_class: str, name: str | Path, **options: object) -> Any:
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    return getattr(transformers, auto_class).from_pretrained(name, **options)


@contextmanager
def loading(what: str, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot load the {what} {name}: {error}") from None
