"""Gets the bytes of a post's images: from data: URIs, from the web and, for a file of posts, from paths."""

import asyncio
import base64
import io
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, Self
from urllib.parse import unquote_to_bytes

import structlog

from streams.core.concurrency import run_concurrently
from streams.core.events import SkippedImage
from streams.core.post import Content, Limits, Post
from streams.intake.decoding import BadImage, check_size, to_jpeg
from streams.intake.download import Downloader

# What a post's images share. A worker holds hundreds of posts, and no model sees so much detail.
_BYTES_A_POST = 8 * 2**20

log = structlog.get_logger()


class ImageLoader:
    """`folder` is what paths are relative to. Without one, as for posts from Kafka, no file is read."""

    def __init__(self, limits: Limits, folder: Path | None = None) -> None:
        self._limits, self._folder = limits, folder
        self._downloader = Downloader(limits)
        self._scaling = asyncio.Semaphore(2)
        self._open_files = asyncio.Semaphore(16)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._downloader.close()

    async def load_all(self, posts: Iterable[Post]) -> list[tuple[Content, tuple[SkippedImage, ...]]]:
        return await run_concurrently(*map(self.load, posts))

    async def load(self, post: Post) -> tuple[Content, tuple[SkippedImage, ...]]:
        """The post's text and usable images, and why each other image is missing."""
        share = _BYTES_A_POST // max(len(post.images), 1)
        loaded = await run_concurrently(*(self._try_image(image, post.id, share) for image in post.images))
        skipped = tuple(
            SkippedImage(index=index, reason=str(image))
            for index, image in enumerate(loaded)
            if isinstance(image, BadImage)
        )
        images = tuple(image for image in loaded if isinstance(image, bytes))
        return Content(text=post.text, attached_text=post.attached_text, images=images), skipped

    async def embed_files(self, post: Post) -> Post:
        """The post with its image files as data: URIs, for Kafka. A file that is no image stays a path."""
        return post.model_copy(
            update={"images": tuple([await self._embed(image, post.id) for image in post.images])}
        )

    async def _embed(self, reference: str, post_id: str) -> str:
        if _is_url(reference.strip()) or _is_data_uri(reference.strip()):
            return reference
        data = await self._try_image(reference, post_id, self._limits.max_image_bytes)
        if isinstance(data, BadImage):
            log.warning("an image file is not sent", image=reference[:200], cause=str(data))
            return reference
        return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"

    async def _try_image(self, reference: str, post_id: str, share: int) -> bytes | BadImage:
        """An image of more bytes than its share is scaled down."""
        try:
            async with self._open(reference.strip(), post_id) as file:
                size = file.seek(0, io.SEEK_END)
                if size > self._limits.max_image_bytes:
                    raise BadImage(f"over max_image_bytes ({self._limits.max_image_bytes})")
                if size <= share:
                    return self._checked(file)
                async with self._scaling:
                    return await asyncio.to_thread(to_jpeg, self._checked(file), share)
        except BadImage as error:
            return BadImage(str(error))  # Without the traceback, which holds on to the bytes.

    def _checked(self, file: IO[bytes]) -> bytes:
        file.seek(0)
        data = file.read()
        check_size(data, self._limits.max_image_pixels)
        return data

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
