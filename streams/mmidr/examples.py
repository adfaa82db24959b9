"""Each labelled post's context, which is made once and kept in the student's folder."""

from collections.abc import AsyncIterable
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from streams.core.fields import digest
from streams.core.post import Content, LabelledPost
from streams.fndclip.training.examples import content_hashes
from streams.mmidr.augment import Augmenter
from streams.mmidr.context import Label, PostContext
from streams.mmidr.journal import Journal, JournalEntry

_CONTEXTS_FILE = "dossiers.jsonl"


@dataclass(frozen=True)
class Example:
    post_id: str
    context: PostContext
    label: Label
    group: str | None
    parts: frozenset[str]
    """A hash of its text and of each image."""

    @property
    def fake(self) -> bool:
        return self.label == "fake"


class _Augmented(JournalEntry):
    dossier: PostContext


async def make_examples(
    posts: AsyncIterable[tuple[LabelledPost, Content]], augment: Augmenter, folder: Path
) -> list[Example]:
    """Posts with nothing to read are left out."""
    journal, examples = Journal(folder / _CONTEXTS_FILE, _Augmented), []
    with tqdm(desc="augmenting", unit="post", leave=False, disable=None) as progress:
        async for post, content in posts:
            assert post.label, "the caller reports posts without a label"
            key = digest(augment.version, post.id, content.hash)
            entry = journal.get(key) or journal.add(
                _Augmented(key=key, post_id=post.id, dossier=await augment(post.id, content))
            )
            if entry.dossier.fields:
                examples.append(
                    Example(post.id, entry.dossier, post.label, post.group, content_hashes(content))
                )
            progress.update()
    return examples
