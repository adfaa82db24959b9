"""The check of one post, from its words and images to a cited verdict."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from streams.core.evidence import Match
from streams.core.fields import Frozen
from streams.core.post import Content
from streams.core.verdict import Step, StrategyName, Verdict, VerifyLabel
from streams.evidence.index import Index, PostMatches
from streams.evidence.matching.excerpts import Excerpt
from streams.evidence.photos import PhotoMatch
from streams.evidence.ratings import Rating
from streams.evidence.web import WebSearch
from streams.ragar.budget import Budget, require_whole_check
from streams.ragar.claims import CHARACTERS_READ, normalize_post, statements
from streams.ragar.known_claims import (
    KnownClaim,
    conclude_from_ratings,
    explain_no_verdict,
    explain_photo,
    is_cleared,
    without_outranked,
)
from streams.ragar.reasoner import Abstention, Claim, Conclusion, ParsedPost, Reason, Reasoner, inconclusive
from streams.ragar.search import Search
from streams.ragar.stances import StanceReader
from streams.ragar.strategies import STRATEGIES
from streams.ragar.veracity import predict_veracity
from streams.text.words import stems
from streams.vision.caption import caption

NO_MATCH = Conclusion("low_risk", "No fact-check or decision that stands covers it.", "no_match")
_NO_CLAIM = Conclusion("unverified", "The post makes no checkable claim.", "no_claim")
_NO_SOURCES = inconclusive("There is no evidence to check against yet.")
IMAGES_SHOWN = 4
"""To a reasoner, a captioner or a reverse image search."""


class Finding(Frozen):
    label: VerifyLabel
    reason: Reason | None
    evidence: str | None
    matches: tuple[Match, ...]
    verdict: Verdict


@dataclass(frozen=True)
class Request:
    content: Content
    image_texts: tuple[str, ...]
    has_unread_images: bool
    day: date | None
    index: Index
    confirmed: PostMatches
    is_match_only: bool
    """Whether nothing but a match had the post escalated."""
    is_spreading: bool = False


class Result(NamedTuple):
    conclusion: Conclusion
    claim: Claim | None = None
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Verifier:
    reasoner: Reasoner
    budget: Budget
    strategy: StrategyName
    web: WebSearch
    captioner: str | None
    ratings: Mapping[str, Rating]
    """The operator's further ratings."""
    name: str
    """The reasoner's name, with a hash of every other setting that can change a verdict."""

    def has_sources(self, index: Index) -> bool:
        return index.version is not None or self.web.configured

    async def check(self, request: Request) -> Finding:
        matched = request.is_spreading or any(match.trusted for match in request.confirmed.matches)
        async with self.budget.for_check(self.reasoner.most_calls, matched=matched):
            return await self._check(request)

    async def _check(self, request: Request) -> Finding:
        index, confirmed = request.index, request.confirmed
        post = await asyncio.to_thread(_parse, request)
        if not self.has_sources(index):
            text = statements(post.text)
            return self.finding(Result(_NO_SOURCES if text or post.images else _NO_CLAIM, Claim(text, post)))
        try:
            known = await StanceReader(
                self.reasoner, self.ratings, index.matcher, request.content, request.image_texts, post
            ).read(confirmed)
        except Abstention as abstention:
            claim = _matched_claim(confirmed.claims[0].excerpt, post) if confirmed.claims else None
            return self.finding(Result(abstention.conclusion, claim), index.version, confirmed.matches)

        by_words = {claim.match.id for claim in known}
        known = [
            claim for claim in known if claim.stance == "spreads" or not is_cleared(claim.found.fact_check)
        ]
        photos = [
            p for p in confirmed.photos if not (p.fact_check.id in by_words or is_cleared(p.fact_check))
        ]
        concerns = [c for c in known if not (c.match.says_more and is_cleared(c.found.fact_check))]
        if request.is_match_only and not (concerns or photos):
            return self.finding(Result(NO_MATCH), index.version)
        result = await self._judge(request, post, without_outranked(known), photos)
        matches = [*(claim.match for claim in known), *(photo.as_match("unclear") for photo in photos)]
        return self.finding(result, index.version, matches)

    async def _judge(
        self, request: Request, post: ParsedPost, known: Sequence[KnownClaim], photos: Sequence[PhotoMatch]
    ) -> Result:
        """A moderator sees a known photo, unless the words put the post in the queue for a better reason."""
        if known or not (photos and request.is_match_only):
            result = _unless_partly_read(await self._judge_words(request, post, known), request)
            outranking = {"refuted", "unverified"} if known else {"refuted"}
            if not photos or result.conclusion.label in outranking:
                return result
        return Result(explain_photo(photos[0]), Claim(statements(post.words), post))

    async def _judge_words(self, request: Request, post: ParsedPost, known: Sequence[KnownClaim]) -> Result:
        """By the fact-checks' ratings, or else by the other evidence."""
        # Anyone can publish an untrusted fact-check, so one never ends a check that has another cause.
        trusted = [claim for claim in known if claim.found.trusted]
        leading = trusted or (known if request.is_match_only else [])
        if rated := conclude_from_ratings(leading):
            return _resting_on(*rated, post)
        if leading and not trusted:
            return _resting_on(explain_no_verdict(leading[0]), leading[:1], post)
        result = await self._weigh_evidence(request, post, leading)
        if known and result.conclusion.reason in {"no_claim", "too_little_evidence"} and not result.steps:
            return result._replace(conclusion=explain_no_verdict((leading or known)[0]))
        return result

    async def _weigh_evidence(
        self, request: Request, post: ParsedPost, known: Sequence[KnownClaim]
    ) -> Result:
        """RAGAR, on the part of the post that was matched, or else on the claim that the reasoner finds."""
        require_whole_check()
        search, claim = Search(request.index, self.web), None
        try:
            if known:
                claim = _matched_claim(known[0].found.excerpt, post)
            elif claim := await self.reasoner.write_claim(post):
                claim = replace(
                    claim, is_whole=claim.is_whole and len(request.content.text) <= CHARACTERS_READ
                )
            else:
                return Result(_NO_CLAIM)
            claim = await self._with_caption(claim, search)
            kept = await STRATEGIES[self.strategy](claim, self.reasoner, search)
            conclusion = await predict_veracity(claim, kept, self.reasoner)
        except Abstention as abstention:
            return Result(abstention.conclusion, claim)
        return Result(conclusion, claim, tuple(pair.as_step() for pair in kept))

    async def _with_caption(self, claim: Claim, search: Search) -> Claim:
        """Captions an image that the reasoner has not seen. That takes seconds, so only if it may help."""
        if claim.post.images and not claim.image_context and self.captioner and await search.may_find(claim):
            shown = await asyncio.to_thread(caption, claim.post.images[0], self.captioner)
            return replace(claim, image_context=normalize_post(shown))
        return claim

    def finding(self, result: Result, evidence: str | None = None, matches: Sequence[Match] = ()) -> Finding:
        conclusion, claim, steps = result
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


def _parse(request: Request) -> ParsedPost:
    return ParsedPost(
        text=normalize_post(request.content.text),
        image_text=normalize_post("\n".join(request.image_texts)),
        images=request.content.images[:IMAGES_SHOWN],
        day=request.day,
    )


def _resting_on(conclusion: Conclusion, grounds: Sequence[KnownClaim], post: ParsedPost) -> Result:
    excerpt = grounds[0].found.excerpt
    claim = replace(_matched_claim(excerpt, post), is_whole=excerpt.is_whole_post)
    return Result(conclusion, claim, tuple(each.step for each in grounds if each.found.fact_check.rating))


def _unless_partly_read(result: Result, request: Request) -> Result:
    """A post is `supported`, or dismissed, only if all of it was checked."""
    if result.conclusion.label != "supported" and result.conclusion.reason != "dismissed":
        return result
    so_far = f"As for this claim: {result.conclusion.explanation}"
    if request.has_unread_images or len(request.content.images) > IMAGES_SHOWN:
        unread = Conclusion("unverified", f"Not every image could be read. {so_far}", "unread_image")
        return result._replace(conclusion=unread)
    if not (result.claim and result.claim.is_whole and sum(map(len, request.image_texts)) <= CHARACTERS_READ):
        return result._replace(conclusion=inconclusive(f"The post says more than was checked. {so_far}"))
    return result


def _matched_claim(excerpt: Excerpt, post: ParsedPost) -> Claim:
    """The excerpt as the claim, and what stands around it as the post."""
    text, context = normalize_post(excerpt.text), normalize_post(excerpt.context)
    is_whole = excerpt.is_whole_post and stems(context) <= stems(text)
    return Claim(text, replace(post, text=context, image_text=""), is_whole=is_whole)
