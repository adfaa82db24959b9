"""A record of the sightings topic: what the trends worker needs of a post. It holds no text and no id."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from streams.core.events import EARLIEST, LATEST
from streams.core.fields import Frozen

WORDS_WIDTH, PICTURE_BITS = 384, 256
MOST_PICTURES = 8

Key = Annotated[bytes, Field(min_length=16, max_length=16)]
PictureHash = Annotated[bytes, Field(min_length=PICTURE_BITS // 8, max_length=PICTURE_BITS // 8)]


class Sighting(Frozen):
    """It replaces the post's last one. So one without words and pictures takes the post out of the counts."""

    schema_version: Literal[1] = 1
    post: Key
    author: Key | None = None
    content_hash: str = Field(max_length=64)
    seen_at: AwareDatetime = Field(gt=EARLIEST, lt=LATEST)
    screened_at: AwareDatetime = Field(gt=EARLIEST, lt=LATEST)
    """The window goes by it, so that the posts of a backlog count too."""
    is_deleted: bool = False
    words: bytes | None = Field(None, min_length=WORDS_WIDTH, max_length=WORDS_WIDTH)
    """The sentence vector of its claim, less that of the average post, as int8."""
    worthiness: float = Field(0, ge=0, le=1)
    """Of those words."""
    pictures: tuple[PictureHash, ...] = Field((), max_length=MOST_PICTURES)
    """PDQ hashes."""

    @property
    def speaker(self) -> bytes:
        """Posts without an author count one each."""
        return self.author or self.post
