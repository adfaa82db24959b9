"""The known photos of one version of the index, and the search for copies of them.

records.jsonl   the hash lists
owners.jsonl    each fact-check or hash list that has a photo or a hash, without them
views.npy       for each view of a photo: its owner's place in that file, its key, and its thumbnail's place
codes.npy       for each view: its vector, as int8
signs.npy       that vector's signs, which are eight times as quick to scan
thumbnails      the views as small grey JPEGs, one after another
hashes.npy      each PDQ hash
hash_owners.npy for each hash: its owner's place
"""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray
from PIL import Image

from streams.core.evidence import FactCheck, HashList, Match, Stance
from streams.evidence.corpus import best_rows
from streams.evidence.fact_checks import CODE_SCALE, as_codes
from streams.evidence.publishers import is_trusted
from streams.intake.decoding import BadImage
from streams.vision.copies import Thumbnail, is_copy
from streams.vision.encoder import WIDTH, encode
from streams.vision.pdq import BITS, SAME_IMAGE_BITS
from streams.vision.views import Fingerprint, summarize, views_of

_VIEW = np.dtype([("owner", "<i8"), ("key", "S32"), ("start", "<i8"), ("length", "<i8")])
_SHORTLIST, _SAMPLE = 200, 10_000
# A larger bank has more look-alikes. So a candidate is very near, or stands out from the tenth nearest.
_VERY_NEAR, _NEAR, _MARGIN, _NEIGHBOURS = 0.8, 0.62, 0.12, 10
# The verifier has a smaller JPEG of the image, whose vector is a little different.
_SLACK = 0.04
_HITS_OF_A_VIEW, _HITS_CONFIRMED, _MATCHES = 3, 12, 3


class BankedView(NamedTuple):
    code: NDArray[np.int8]
    thumbnail: bytes


@dataclass(frozen=True)
class PhotoMatch:
    fact_check: FactCheck
    """A hash list is given as a fact-check without a rating."""
    trusted: bool
    score: float
    pdq: str | None = None
    """The listed hash, if that is what matched."""

    def as_match(self, stance: Stance | None = None) -> Match:
        return Match.of(self.fact_check, self.score, "image", self.trusted, stance)


class _Hit(NamedTuple):
    score: float
    image: bytes
    view: int
    row: int
    is_hash: bool


class StoredViews:
    """The part of the bank that cannot be made again from the records."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.rows, self.codes = _table(folder, "views"), _table(folder, "codes")

    def of_photo(self, key: str) -> list[BankedView]:
        return [BankedView(self.codes[row], self.thumbnail(row)) for row in self._rows_by_key[key.encode()]]

    def thumbnail(self, row: int) -> bytes:
        with (self._folder / "thumbnails").open("rb") as file:
            file.seek(self.rows["start"][row])
            return file.read(self.rows["length"][row])

    @cached_property
    def _rows_by_key(self) -> dict[bytes, list[int]]:
        """A photo that several fact-checks have is stored for each. The first's rows are given."""
        rows: dict[bytes, list[int]] = {}
        first_owner: dict[bytes, int] = {}
        for row, (owner, key, _, _) in enumerate(self.rows.tolist()):
            if first_owner.setdefault(key, owner) == owner:
                rows.setdefault(key, []).append(row)
        return rows


class PhotoBank:
    def __init__(self, folder: Path, trusted_publishers: Sequence[str]) -> None:
        self._folder, self._trusted_publishers = folder, trusted_publishers
        self._views = StoredViews(folder)
        self._signs, self._hashes, self._hash_owners = (
            _table(folder, name) for name in ("signs", "hashes", "hash_owners")
        )

    def screen(self, images: Sequence[bytes]) -> list[PhotoMatch]:
        """The photos that these images may be copies of."""
        return self._best_of_each_owner(self._hits(images, slack=0))

    def confirmed(self, images: Sequence[bytes]) -> list[PhotoMatch]:
        """Those whose details agree too. A hash is all that is known of its photo, so it needs no more."""
        hits = self._hits(images, _SLACK)[:_HITS_CONFIRMED]
        views = {image: list(map(Thumbnail, views_of(image))) for image in {hit.image for hit in hits}}
        return self._best_of_each_owner(
            hit
            for hit in hits
            if hit.is_hash
            or is_copy(
                views[hit.image][hit.view], Thumbnail(Image.open(io.BytesIO(self._views.thumbnail(hit.row))))
            )
        )

    def hash_lists(self) -> Iterator[HashList]:
        with (self._folder / "records.jsonl").open("rb") as lines:
            yield from map(HashList.model_validate_json, lines)

    def _nearest(self, fingerprint: Fingerprint, slack: float) -> Iterator[tuple[float, int, bool]]:
        """Scores and rows: of the near views, and then of the near hashes, for which the last is true."""
        if len(self._signs):
            [distances] = _bits_apart(np.packbits(fingerprint.vector > 0)[None], self._signs)
            rows = _shortlist(distances)
            cosines = np.einsum("ij,j->i", self._views.codes[rows], fingerprint.vector) / CODE_SCALE
            order = best_rows(cosines, _NEIGHBOURS)
            usual = cosines[order[-1]] if len(order) == _NEIGHBOURS else 0
            least = min(max(usual + _MARGIN, _NEAR), _VERY_NEAR) - slack
            yield from (
                (float(cosines[n]), rows[n], False) for n in order[:_HITS_OF_A_VIEW] if cosines[n] >= least
            )
        if len(self._hashes) and fingerprint.hashes:
            distances = _bits_apart(_as_rows(fingerprint.hashes), self._hashes).min(0)
            near = np.flatnonzero(distances <= SAME_IMAGE_BITS)
            for row in sorted(near, key=distances.__getitem__)[:_HITS_OF_A_VIEW]:
                yield 1 - float(distances[row]) / BITS, int(row), True

    def _hits(self, images: Sequence[bytes], slack: float) -> list[_Hit]:
        hits = (
            _Hit(score, image, view, row, is_hash)
            for image in dict.fromkeys(images)
            for view, fingerprint in enumerate(summarize(image).fingerprints)
            for score, row, is_hash in self._nearest(fingerprint, slack)
        )
        return sorted(hits, key=lambda hit: -hit.score)

    def _best_of_each_owner(self, hits: Iterable[_Hit]) -> list[PhotoMatch]:
        best: dict[str, PhotoMatch] = {}
        for hit in hits:
            with (self._folder / "owners.jsonl").open("rb") as file:
                file.seek(self._hash_owners[hit.row] if hit.is_hash else self._views.rows["owner"][hit.row])
                owner = FactCheck.model_validate_json(file.readline())
            pdq = self._hashes[hit.row].tobytes().hex() if hit.is_hash else None
            trusted = is_trusted(owner, self._trusted_publishers)
            best.setdefault(owner.id, PhotoMatch(owner, trusted, min(hit.score, 1), pdq))
        return list(best.values())[:_MATCHES]


def views_to_bank(image: bytes) -> list[BankedView]:
    if not (views := views_of(image)):
        raise BadImage("it is blank, so it would match nothing")
    return [BankedView(as_codes([encode(view).vector])[0], Thumbnail(view).jpeg()) for view in views]


def write_photos(
    folder: Path, records: Sequence[FactCheck | HashList], views_of_key: Callable[[str], list[BankedView]]
) -> None:
    folder.mkdir()
    views: list[tuple[int, str, int, int]] = []
    codes: list[NDArray[np.int8]] = []
    hashes: list[bytes] = []
    hash_owners: list[int] = []
    with (folder / "owners.jsonl").open("wb") as owners, (folder / "thumbnails").open("wb") as thumbnails:
        for record in records:
            check = record if isinstance(record, FactCheck) else record.as_fact_check()
            place = owners.tell()
            owners.write(
                f"{check.model_dump_json(exclude={'images', 'pdq'}, exclude_defaults=True)}\n".encode()
            )
            hashes += map(bytes.fromhex, record.pdq)
            hash_owners += [place] * len(record.pdq)
            for key in check.images:
                for view in views_of_key(key):
                    views.append((place, key, thumbnails.tell(), thumbnails.write(view.thumbnail)))
                    codes.append(view.code)
    lists = (f"{record.model_dump_json()}\n" for record in records if isinstance(record, HashList))
    (folder / "records.jsonl").write_text("".join(lists), "utf-8")
    table = np.array(codes, np.int8).reshape(-1, WIDTH)
    np.save(folder / "views.npy", np.array(views, _VIEW))
    np.save(folder / "codes.npy", table)
    np.save(folder / "signs.npy", np.packbits(table > 0, axis=1))
    np.save(folder / "hashes.npy", _as_rows(hashes))
    np.save(folder / "hash_owners.npy", np.array(hash_owners, np.int64))


def _table(folder: Path, name: str) -> NDArray[Any]:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


def _shortlist(distances: NDArray[Any]) -> NDArray[np.intp]:
    """The rows of about the nearest `_SHORTLIST`. In a large bank, a sample of the rows gives the cut."""
    step = min(len(distances) // _SAMPLE + 1, _SHORTLIST // _NEIGHBOURS)
    sample = distances[::step]
    place = min(_SHORTLIST // step, len(sample) - 1)
    return np.flatnonzero(distances <= np.partition(sample, place)[place])


def _as_rows(hashes: Sequence[bytes]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(hashes), np.uint8).reshape(-1, BITS // 8)


def _bits_apart(queries: NDArray[np.uint8], rows: NDArray[np.uint8]) -> NDArray[Any]:
    found = simsimd.cdist(queries, rows, "hamming", dtype="bin8", out_dtype="int16")  # type: ignore[arg-type]
    return np.asarray(found)
