"""Gets the bytes of a post's images: from data: URIs, from the web and, for a file of posts, from paths."""

import asyncio
import base64
import io
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, Self
from urllib.parse import unquote_to_bytes

import structlog
from cachetools import LRUCache

from streams.core.concurrency import run_concurrently
from streams.core.events import SkippedImage
from streams.core.fields import digest
from streams.core.post import Content, Limits, Post
from streams.intake.decoding import READ_SIDE, BadImage, check_size, to_jpeg
from streams.intake.download import Downloader

# What a post's images share. A worker holds hundreds of posts, and no model sees so much detail.
_BYTES_A_POST = 8 * 2**20
# An image that is more work than this is decoded once, and later steps get a smaller copy.
_COSTLY_PIXELS = 4_000_000

log = structlog.get_logger()


@dataclass
class _Allowance:
    """What one post's images may take."""

    bytes_each: int
    pixels_left: int


class _Loaded(NamedTuple):
    hashed: bytes
    usable: bytes


class ImageLoader:
    """`folder` is what paths are relative to. Without one, as for posts from Kafka, no file is read."""

    def __init__(self, limits: Limits, folder: Path | None = None) -> None:
        self._limits, self._folder = limits, folder
        self._downloader = Downloader(limits)
        self._scaling = asyncio.Lock()
        self._scaled = LRUCache[str, bytes](4 * _BYTES_A_POST, len)
        self._open_files = asyncio.Semaphore(16)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._downloader.close()

    async def load_all(self, posts: Iterable[Post]) -> list[tuple[Content, tuple[SkippedImage, ...]]]:
        return await run_concurrently(*map(self.load, posts))

    async def load(self, post: Post) -> tuple[Content, tuple[SkippedImage, ...]]:
        """The post's text and usable images, and why each other image is missing."""
        allowance = _Allowance(_BYTES_A_POST // max(len(post.images), 1), self._limits.max_image_pixels)
        loaded = await run_concurrently(*(self._try_image(each, post.id, allowance) for each in post.images))
        skipped = tuple(
            SkippedImage(index=index, reason=str(image), temporary=image.temporary)
            for index, image in enumerate(loaded)
            if isinstance(image, BadImage)
        )
        images = [image for image in loaded if isinstance(image, _Loaded)]
        content = Content(
            text=post.text,
            attached_text=post.attached_text,
            images=tuple(image.usable for image in images),
            hashed_images=tuple(image.hashed for image in images),
        )
        return content, skipped

    async def embed_files(self, post: Post) -> Post:
        """The post with its image files as data: URIs, for Kafka. A file that is no image stays a path."""
        return post.model_copy(
            update={"images": tuple([await self._embed(image, post.id) for image in post.images])}
        )

    async def _embed(self, reference: str, post_id: str) -> str:
        if _is_url(reference.strip()) or _is_data_uri(reference.strip()):
            return reference
        try:
            async with self._open(reference.strip(), post_id) as file:
                self._size_of(file)
                file.seek(0)
                check_size(data := file.read(), self._limits.max_image_pixels)
        except BadImage as error:
            log.warning("an image file is not sent", image=reference[:200], cause=str(error))
            return reference
        return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"

    async def _try_image(self, reference: str, post_id: str, allowance: _Allowance) -> _Loaded | BadImage:
        """An image of more bytes or more work than is usual is scaled down."""
        try:
            async with self._open(reference.strip(), post_id) as file:
                if self._size_of(file) > allowance.bytes_each:
                    async with self._scaling:
                        data, _ = self._checked(file, allowance)
                        scaled = await asyncio.to_thread(to_jpeg, data, allowance.bytes_each)
                    return _Loaded(scaled, scaled)
                data, pixels = self._checked(file, allowance)
            is_costly = pixels > _COSTLY_PIXELS
            return _Loaded(data, await self._smaller_copy(data, allowance.bytes_each) if is_costly else data)
        except BadImage as error:
            # Without the traceback, which holds on to the bytes.
            return BadImage(str(error), temporary=error.temporary)

    async def _smaller_copy(self, data: bytes, max_bytes: int) -> bytes:
        """One at a time, so that costly images take one core and the memory of one."""
        key = digest(data, str(max_bytes))
        async with self._scaling:
            if key not in self._scaled:
                self._scaled[key] = await asyncio.to_thread(to_jpeg, data, max_bytes, READ_SIDE)
            return self._scaled[key]

    def _size_of(self, file: IO[bytes]) -> int:
        if (size := file.seek(0, io.SEEK_END)) > self._limits.max_image_bytes:
            raise BadImage(f"over max_image_bytes ({self._limits.max_image_bytes})")
        return size

    def _checked(self, file: IO[bytes], allowance: _Allowance) -> tuple[bytes, int]:
        file.seek(0)
        data, most = file.read(), self._limits.max_image_pixels
        if (pixels := check_size(data, most)) > allowance.pixels_left:
            raise BadImage(f"the post's images are together over max_image_pixels ({most})")
        allowance.pixels_left -= pixels
        return data, pixels

    @asynccontextmanager
    async def _open(self, reference: str, post_id: str) -> AsyncIterator[IO[bytes]]:
        if _is_url(reference):
            async with self._downloader.get(reference, post_id) as body:
                yield body
        elif _is_data_uri(reference):
            yield io.BytesIO(_decode_data_uri(reference))
        elif self._folder is None:
            raise BadImage("not an http(s) URL or a data: URI; from Kafka, a path is never read")
        else:
            async with self._open_files:
                with _open_file(self._folder / reference.replace("\\", "/")) as file:
                    yield file


def from_folder(folder: Path, reference: str) -> str:
    """A path is taken as relative to the folder. Other references stay."""
    reference = reference.strip()
    return reference if _is_url(reference) or _is_data_uri(reference) else str(folder / reference)


def _is_data_uri(reference: str) -> bool:
    return reference[:5].lower() == "data:"


def _is_url(reference: str) -> bool:
    return reference[:8].lower().startswith(("http://", "https://"))


def _open_file(path: Path) -> IO[bytes]:
    try:
        if not path.is_file():
            raise BadImage("no such file")
        return path.open("rb")
    except OSError as error:
        raise BadImage(f"cannot read the file: {error.strerror}") from None


def _decode_data_uri(uri: str) -> bytes:
    header, _, payload = uri.partition(",")
    data = unquote_to_bytes(payload)
    if not header.lower().endswith(";base64"):
        return data
    try:
        return base64.urlsafe_b64decode(data + b"==")
    except ValueError:
        raise BadImage("the data: URI is not valid base64") from None
