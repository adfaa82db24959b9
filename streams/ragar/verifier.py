"""The check of one post, from its words and images to a cited verdict."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from streams.core.evidence import Match
from streams.core.fields import Frozen
from streams.core.post import Content
from streams.core.verdict import Step, StrategyName, Verdict, VerifyLabel
from streams.evidence.index import Index
from streams.evidence.matching.excerpts import Excerpt, sections_of
from streams.evidence.matching.matcher import Candidate
from streams.evidence.ratings import Rating
from streams.evidence.web import WebSearch
from streams.ragar.claims import CHARACTERS_READ, normalize_post, statements
from streams.ragar.known_claims import KnownClaim, settle, unsettled
from streams.ragar.reasoner import Abstention, Claim, Conclusion, ParsedPost, Reason, Reasoner, inconclusive
from streams.ragar.search import Search
from streams.ragar.strategies import STRATEGIES
from streams.ragar.veracity import predict_veracity
from streams.text.words import stems
from streams.vision.caption import caption
from streams.vision.ocr import read_text

_NO_CLAIM = Conclusion("unverified", "The post makes no checkable claim.", "no_claim")
_NO_SOURCES = inconclusive("There is no evidence to check against yet.")
IMAGES_READ = 4


class Finding(Frozen):
    label: VerifyLabel
    reason: Reason | None
    evidence: str | None
    matches: tuple[Match, ...]
    verdict: Verdict


@dataclass(frozen=True)
class Request:
    content: Content
    day: date | None
    index: Index
    is_match_only: bool
    """Whether nothing but a match had the post escalated."""


@dataclass(frozen=True)
class Verifier:
    reasoner: Reasoner
    strategy: StrategyName
    web: WebSearch
    captioner: str | None
    ratings: Mapping[str, Rating]
    """The operator's further ratings."""
    name: str
    """The reasoner's name, with a hash of every other setting that can change a verdict."""

    async def check(self, request: Request) -> Finding:
        content, index = request.content, request.index
        text = await asyncio.to_thread(normalize_post, content.text)
        post = ParsedPost(text, images=content.images[:IMAGES_READ], day=request.day)
        if index.version is None and not self.web.configured:
            text = statements(text)
            return self.finding(_NO_SOURCES if text or post.images else _NO_CLAIM, Claim(text, post))

        image_text = await asyncio.to_thread(text_in_images, post.images)
        covering = await asyncio.to_thread(index.matcher.covering, sections_of(content, image_text))
        post = replace(post, image_text=image_text, matched=any(c.pair.trusted for c in covering))
        try:
            known = await self._read_stances(post, covering)
            if image_text or content.attached_text:
                known = await self._with_own_disputes(request, post, known)
        except Abstention as abstention:
            claim = _matched_claim(covering[0].pair.excerpt, post)
            return self.finding(
                abstention.conclusion, claim, (), index.version, [c.as_match() for c in covering]
            )

        # Anyone can publish an untrusted fact-check, so one never ends a check that has another cause.
        trusted = [claim for claim in known if claim.candidate.pair.trusted]
        leading = trusted or (known if request.is_match_only else [])
        settled = settle(leading)
        if leading and not (settled or trusted):
            settled = unsettled(leading[0]), leading[:1]
        if settled:
            conclusion, grounds = settled
            claim = _matched_claim(grounds[0].candidate.pair.excerpt, post)
            steps = tuple(ground.step for ground in grounds if ground.candidate.pair.fact_check.rating)
            is_whole = grounds[0].candidate.pair.excerpt.is_whole_post
            checked: Claim | None = replace(claim, is_whole=is_whole)
        else:
            checked, conclusion, steps = await self._weigh_evidence(request, post, leading)
            if known and conclusion.reason in {"no_claim", "too_little_evidence"} and not steps:
                conclusion = unsettled((leading or known)[0])

        is_all_read = len(content.images) <= IMAGES_READ and checked and checked.is_whole
        if conclusion.label == "supported" and not is_all_read:
            explanation = f"The post says more than was checked. As for this claim: {conclusion.explanation}"
            conclusion = inconclusive(explanation)
        return self.finding(conclusion, checked, steps, index.version, [claim.match for claim in known])

    async def _read_stances(self, post: ParsedPost, covering: Sequence[Candidate]) -> list[KnownClaim]:
        stances = await self.reasoner.stances(post, [c.pair for c in covering]) if covering else []
        return [KnownClaim.of(c, stance, self.ratings) for c, stance in zip(covering, stances, strict=True)]

    async def _with_own_disputes(
        self, request: Request, post: ParsedPost, known: list[KnownClaim]
    ) -> list[KnownClaim]:
        """A debunk in a link card or an image does not clear a post whose own text makes the claim."""
        disputed = {claim.match.id for claim in known if claim.stance == "disputes"}
        if not disputed:
            return known
        covering = await asyncio.to_thread(request.index.matcher.covering, [("text", request.content.text)])
        own = await self._read_stances(post, [c for c in covering if c.pair.fact_check.id in disputed])
        doubtful = {claim.match.id for claim in own if claim.stance != "disputes"}
        return [claim._replace(detail="doubts") if claim.match.id in doubtful else claim for claim in known]

    async def _weigh_evidence(
        self, request: Request, post: ParsedPost, known: Sequence[KnownClaim]
    ) -> tuple[Claim | None, Conclusion, tuple[Step, ...]]:
        """RAGAR, on the part of the post that was matched, or else on the claim that the reasoner finds."""
        search, claim = Search(request.index, self.web), None
        try:
            if known:
                claim = _matched_claim(known[0].candidate.pair.excerpt, post)
            elif claim := await self.reasoner.write_claim(post):
                claim = replace(
                    claim, is_whole=claim.is_whole and len(request.content.text) <= CHARACTERS_READ
                )
            else:
                return None, _NO_CLAIM, ()
            claim = await self._with_caption(claim, search)
            kept = await STRATEGIES[self.strategy](claim, self.reasoner, search)
            conclusion = await predict_veracity(claim, kept, self.reasoner)
        except Abstention as abstention:
            return claim, abstention.conclusion, ()
        return claim, conclusion, tuple(pair.as_step() for pair in kept)

    async def _with_caption(self, claim: Claim, search: Search) -> Claim:
        """Captions an image that the reasoner has not seen. That takes seconds, so only if it may help."""
        if claim.post.images and not claim.image_context and self.captioner and await search.may_find(claim):
            shown = await asyncio.to_thread(caption, claim.post.images[0], self.captioner)
            return replace(claim, image_context=normalize_post(shown))
        return claim

    def finding(
        self,
        conclusion: Conclusion,
        claim: Claim | None = None,
        steps: tuple[Step, ...] = (),
        evidence: str | None = None,
        matches: Sequence[Match] = (),
    ) -> Finding:
        verdict = Verdict(
            claim=claim.text if claim else "",
            image_context=(claim.image_context or None) if claim else None,
            strategy=self.strategy,
            reasoner=self.name,
            prompts=self.reasoner.prompts,
            explanation=conclusion.explanation,
            steps=steps,
        )
        return Finding(
            label=conclusion.label,
            reason=conclusion.reason,
            evidence=evidence,
            matches=tuple(matches),
            verdict=verdict,
        )


def _matched_claim(excerpt: Excerpt, post: ParsedPost) -> Claim:
    """The excerpt as the claim, and what stands around it as the post."""
    text, context = normalize_post(excerpt.text), normalize_post(excerpt.context)
    is_whole = excerpt.is_whole_post and stems(context) <= stems(text)
    return Claim(text, replace(post, text=context, image_text=""), is_whole=is_whole)


def text_in_images(images: tuple[bytes, ...]) -> str:
    return normalize_post("\n".join(map(read_text, images)))
