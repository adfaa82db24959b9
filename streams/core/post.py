"""A post, as it arrives and as the models see it."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field

from streams.core.fields import AnyCase, Frozen, Id, Text, Timestamp, digest

PrivatePosts = Literal["unscored", "screen", "verify"]
"""How far a private post goes."""
SkipKind = Literal["like", "repost", "account", "filtered", "other"]

_WEB_ADDRESS = re.compile(r"https?://\S{1,2048}", re.IGNORECASE)
_YES = re.compile(r"true|t|yes|y|[1-9]\d*(\.0)?", re.IGNORECASE)


def read_visibility(value: object) -> str:
    """Whatever is not plainly public, such as `direct` or `friends`, is private."""
    return "public" if str(value).strip().lower() == "public" else "private"


def read_id(value: object) -> str | None:
    """It refuses nothing. For an author, many platforms give the whole account."""
    id = value.get("id") if isinstance(value, dict) else value
    id = int(id) if isinstance(id, float) and id.is_integer() else id
    if isinstance(id, bool) or not isinstance(id, str | int):
        return None
    return str(id).encode(errors="replace").decode().strip()[:1024] or None


def read_flag(value: object) -> bool:
    """It refuses nothing. A spreadsheet writes TRUE, and a platform may give a count."""
    return bool(_YES.fullmatch(str(value).strip()))


def as_web_address(value: object) -> str | None:
    """None, unless it is an http(s) URL: a review tool may show it as a link."""
    address = str(value).strip()
    return address if _WEB_ADDRESS.fullmatch(address) and address.isprintable() else None


class Post(Frozen):
    id: Id
    author: Annotated[str | None, BeforeValidator(read_id)] = None
    """The platform's opaque id of the account."""
    url: Annotated[str | None, BeforeValidator(as_web_address)] = None
    """Where a moderator can see the post."""
    text: Text = ""
    attached_text: Text = ""
    """What a reader also sees, such as images' descriptions. A blank line separates the pieces."""
    images: tuple[Text, ...] = ()
    created_at: Timestamp | None = None
    lang: Annotated[Text | None, BeforeValidator(lambda code: code if isinstance(code, str) else None)] = None
    op: Annotated[Literal["create", "update", "delete"], AnyCase] = "create"
    visibility: Annotated[Literal["public", "private"], BeforeValidator(read_visibility)] = "public"
    revision: Id | None = None
    """The platform's name for this version of the post, such as a Bluesky record's cid."""
    reported: Annotated[bool, BeforeValidator(read_flag)] = False
    """Whether to check it whatever the screen thinks."""

    @property
    def hash(self) -> str:
        """Unlike its content's, it does not depend on whether the images can be had."""
        return digest(self.text, self.attached_text, *self.images)


class LabelledPost(Post):
    """A post with the right answer: `label` for the screen, `verdict` for the verifier."""

    label: Annotated[Literal["fake", "real"], AnyCase] | None = None
    group: Text | None = None
    verdict: Annotated[Literal["supported", "refuted", "unverified"], AnyCase] | None = None


@dataclass(frozen=True)
class Skipped:
    """A valid record that holds no post. It is only counted."""

    kind: SkipKind


@dataclass(frozen=True)
class AccountDeletion(Skipped):
    """It is no post and gets no label, but each of the author's posts is deleted."""

    author: str


class Source(Frozen):
    """The Kafka record that a post came in."""

    topic: str
    partition: int
    offset: int
    timestamp: AwareDatetime


@dataclass(frozen=True)
class IncomingPost:
    post: Post
    source: Source | None = None


class Content(Frozen):
    """A post's text and attached text, and the encoded bytes of its images."""

    text: str = ""
    attached_text: str = ""
    images: tuple[bytes, ...] = ()
    hashed_images: tuple[bytes, ...] = Field((), exclude=True, repr=False)
    """The images as they came, where `images` may hold smaller copies."""

    @property
    def hash(self) -> str:
        images = self.hashed_images or self.images
        if not self.attached_text:
            return digest(self.text, *images)
        # No text is encoded as this byte, so no content without attached text has the same parts.
        return digest(b"\xff", self.text, self.attached_text, *images)


def host_and_port(name: str) -> tuple[str, int | None]:
    """Of `host` or `host:port`. Before a port, an IPv6 address is in brackets."""
    parts = re.fullmatch(r"([\w.-]+|\[[\da-f:.]+\]|[\da-f]*:[\da-f]*:[\da-f:.]*)(?::(\d+))?", name.lower())
    if not parts:
        raise ValueError("give a host, or host:port, with no scheme, path or wildcard")
    return parts[1].strip("[]"), int(parts[2]) if parts[2] else None


def _checked_host(name: str) -> str:
    host_and_port(name)
    return name


class Limits(Frozen):
    max_record_bytes: int = Field(16 * 2**20, gt=0)
    max_text_characters: int = Field(100_000, gt=0)
    max_images: int = Field(20, ge=0)
    max_image_bytes: int = Field(20 * 2**20, gt=0)
    max_image_pixels: int = Field(100_000_000, gt=0)
    image_timeout_seconds: float = Field(10, gt=0)
    image_redirects: int = Field(3, ge=0)
    image_hosts: tuple[Annotated[str, AfterValidator(_checked_host)], ...] = Field(
        (), description="Hosts allowed to have a private address."
    )
