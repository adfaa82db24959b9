"""Questions by rule: on the whole claim, its image, its clauses and names, and what is still open."""

import re
from collections.abc import Iterator, Sequence

from streams.ragar.cues import names
from streams.ragar.reasoner import Answer, Claim, Question
from streams.text.sentences import sentences
from streams.text.words import keywords, stems

_ORDINALS = ("second", "third", "fourth", "fifth", "sixth")
_CLAUSE_END = re.compile(r"[;:,]\s| (?:and|but|because|after|while|that|which) ")


def questions(claim: Claim, kept: Sequence[Answer]) -> list[Question]:
    """The most telling first. A question that has been answered does not come again."""
    answered = {pair.question.text for pair in kept}
    return list({q.text: q for q in _candidates(claim, kept) if q.text not in answered}.values())


def _candidates(claim: Claim, kept: Sequence[Answer]) -> Iterator[Question]:
    if kept:
        known = stems(" ".join(f"{pair.citation.title} {pair.citation.quote}" for pair in kept))
        still_open = [word for word in keywords(claim.text) if not stems(word) <= known]
        yield Question(f"What does a {_ORDINALS[len(kept) - 1]} passage say on the claim?", claim.text)
        if still_open:
            query = " ".join([*names(claim.text)[:2], *still_open])
            yield Question(f"What is known about “{' '.join(still_open[:6])}”?", query)
    else:
        yield Question(f"Is it true that “{claim.text.rstrip('.!')}”?", claim.text)
    if claim.post.images:
        yield Question("Where does the image come from?", claim.image_context or claim.text, about_image=True)
    for sentence in sentences(claim.text):
        for clause in (part.strip(" .!") for part in _CLAUSE_END.split(sentence)):
            if len(keywords(clause)) >= 3 and keywords(clause) != keywords(claim.text):
                yield Question(f"Is it true that “{clause}”?", clause)
    for name in names(claim.text):
        yield Question(f"What is known about {name}?", name)
    for word in sorted(keywords(claim.text), key=len, reverse=True)[:3]:
        yield Question(f"What is known about “{word}”?", word)
