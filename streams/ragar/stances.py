"""Asks the reasoner for a post's stance on each fact-check that its words or its images matched."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from streams.core.post import Content
from streams.evidence.index import PostMatches
from streams.evidence.matching.excerpts import Excerpt, excerpts_of, sections_of
from streams.evidence.matching.matcher import ClaimMatch, Matcher
from streams.evidence.matching.stance import claim_as_read
from streams.evidence.photos import PhotoMatch
from streams.evidence.ratings import Rating, read_rating
from streams.ragar.known_claims import KnownClaim
from streams.ragar.reasoner import DetailedStance, ParsedPost, Reasoner
from streams.text.words import share_a_subject


@dataclass(frozen=True)
class StanceReader:
    reasoner: Reasoner
    ratings: Mapping[str, Rating]
    matcher: Matcher
    content: Content
    image_texts: Sequence[str]
    post: ParsedPost

    async def read(self, confirmed: PostMatches) -> list[KnownClaim]:
        """A photo is left out unless the post's words spread or dispute its claim."""
        known = await self._read(confirmed.claims) + await self._read_beside_photos(confirmed.photos_alone)
        if self.content.images or self.content.attached_text:
            known = await self._by_own_words(known)
        # A photo's true caption resembles its false one, because both describe it.
        shown = {photo.fact_check.id for photo in confirmed.photos}
        return [c for c in known if not (c.match.id in shown and c.detail in {"does_not_assert", "doubts"})]

    async def _read(self, matches: Sequence[ClaimMatch]) -> list[KnownClaim]:
        stances: Sequence[DetailedStance] = await self.reasoner.stances(self.post, matches) if matches else []
        return [
            KnownClaim(match, stance, read_rating(match.fact_check.rating, self.ratings))
            for match, stance in zip(matches, stances, strict=True)
        ]

    async def _by_own_words(self, known: list[KnownClaim]) -> list[KnownClaim]:
        """Whether the post disputes a claim is for its own text to say, and not an image or a link card."""
        in_doubt = {c.match.id for c in known if c.stance == "disputes" or c.match.is_by_image}
        if not in_doubt:
            return known
        covering = await asyncio.to_thread(self.matcher.covering, [("text", self.content.text)])
        own = {c.match.id: c for c in await self._read([m for m in covering if m.fact_check.id in in_doubt])}

        corrected = []
        for claim in known:
            said = own.get(claim.match.id)
            if said and said.stance == "disputes":
                corrected.append(claim._replace(detail="disputes"))
            elif claim.stance != "disputes" or not (said or self._may_deny_another(claim, covering)):
                corrected.append(claim)
            elif claim.match.via != "image":
                corrected.append(claim._replace(detail="doubts"))
        return corrected

    def _may_deny_another(self, claim: KnownClaim, named: Sequence[ClaimMatch]) -> bool:
        """A caption's denial may be of another image, or of another claim that the caption names."""
        if not (claim.match.is_by_image and self.content.text.strip()):
            return False
        images = self.content.images if claim.match.via == "image" else self.image_texts
        subject = claim.found.fact_check.claim
        return len(images) > 1 or any(not share_a_subject(subject, each.fact_check.claim) for each in named)

    async def _read_beside_photos(self, photos: Sequence[PhotoMatch]) -> list[KnownClaim]:
        """A caption such as "This is fake" names no claim, so it is also read as a remark on the claim."""
        rated = [photo for photo in photos if photo.fact_check.rating]
        sections = sections_of(self.content, self.image_texts)
        if not (rated and (excerpts := await asyncio.to_thread(excerpts_of, sections))):
            return []
        words = excerpts[0].context
        caption = Excerpt(words, words, "image", excerpts[0].is_whole_post)
        matches = [ClaimMatch(photo.fact_check, photo.trusted, caption, photo.score) for photo in rated]
        if spread := [claim for claim in await self._read(matches) if claim.stance == "spreads"]:
            return spread
        remarks = [
            replace(m, excerpt=replace(caption, around=claim_as_read(m.fact_check.claim), remark=words))
            for m in matches
        ]
        return [claim for claim in await self._read(remarks) if claim.stance == "disputes"]
