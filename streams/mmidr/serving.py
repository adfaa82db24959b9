"""Step 5: the student's rationale for one post, ready to publish."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from streams.core.concurrency import run_in
from streams.core.post import Content
from streams.core.verdict import Rationale
from streams.evidence.store import EvidenceStore
from streams.evidence.web import WebSearch
from streams.mmidr.augment import Augmenter
from streams.mmidr.grounding import QUOTATION, is_grounded
from streams.mmidr.student import Student
from streams.ragar.search import Search
from streams.text.words import words

_WORDS_OF_A_COPY = 3


class RationaleWriter:
    def __init__(self, student: Student, store: EvidenceStore, web: WebSearch, captions: bool) -> None:
        self._student, self._store, self._web = student, store, web
        self._captioner = student.manifest.captioner if captions else None
        # Its own thread, so that a slow student takes none from the verifier.
        self._thread = ThreadPoolExecutor(1, "student")
        self._explanation = lru_cache(1024)(student.explanation)  # For the copies of a viral post.

    async def __call__(self, post_id: str, content: Content, claim: str) -> Rationale | None:
        """None if there is nothing to read. If it is cancelled while it waits for its turn, it never runs."""
        search = Search(await asyncio.to_thread(self._store.current), self._web)
        context = await Augmenter(search, self._captioner)(post_id, content)
        if not context.fields:
            return None
        explanation = await run_in(self._thread, self._explanation, context)
        because = without_unchecked(explanation.because, f"{context.post}\n{context.words_in_image}", claim)
        return Rationale(
            leaning=explanation.label,
            text=explanation._replace(because=because).sentence,
            grounded=is_grounded(explanation.because, context),
            model=self._student.name,
        )


def without_unchecked(text: str, post: str, claim: str) -> str:
    """An event holds, of a post's text, only the checked claim. So what else it repeats becomes "…"."""
    whole, checked = (" ".join(words(source)) for source in (post, claim))
    unchecked_words = set(words(post)) - set(words(claim))

    def is_unchecked(part: str) -> bool:
        run = " ".join(words(part))
        return run in whole and run not in checked

    found = list(re.finditer(r"\w+", text))
    runs = zip(found, found[_WORDS_OF_A_COPY - 1 :], strict=False)
    spans = [(first.start(), last.end()) for first, last in runs]
    # A name, a number, or a clause in a script without spaces, can tell much in one word.
    spans += [word.span() for word in found if not re.fullmatch("[a-z]+", word[0])]
    spans = [(start, end) for start, end in spans if is_unchecked(text[start:end])]
    for quote in QUOTATION.finditer(text):
        said = quote[quote.lastindex or 0]
        if is_unchecked(said) or unchecked_words.intersection(words(said)):
            spans.append(quote.span(quote.lastindex or 0))
    hidden = {at for start, end in spans for at in range(start, end)}
    return re.sub("…+", "…", "".join("…" if at in hidden else letter for at, letter in enumerate(text)))
