"""The check of one post, from its words and images to a cited verdict."""

import asyncio
from dataclasses import dataclass, replace
from datetime import date

from streams.core.evidence import FactCheck, Match
from streams.core.fields import Frozen
from streams.core.post import Content
from streams.core.verdict import Step, StrategyName, Verdict, VerifyLabel
from streams.evidence.index import Index
from streams.evidence.web import WebSearch
from streams.ragar.claims import CHARACTERS_READ, normalize_post, statements
from streams.ragar.known_claims import follow_ratings, rated_claims
from streams.ragar.reasoner import Abstention, Claim, Conclusion, ParsedPost, Reason, Reasoner, inconclusive
from streams.ragar.search import Search
from streams.ragar.strategies import STRATEGIES
from streams.ragar.veracity import predict_veracity
from streams.vision.caption import caption
from streams.vision.ocr import read_text

_NO_CLAIM = Conclusion("unverified", "The post makes no checkable claim.", "no_claim")
_NO_SOURCES = inconclusive("There is no evidence to check against yet.")
_ONLY_RESEMBLES = "It resembles a fact-checked claim, but no rating plainly applies to what it asserts."
IMAGES_READ = 4


class Finding(Frozen):
    label: VerifyLabel
    reason: Reason | None
    evidence: str | None
    matches: tuple[Match, ...]
    verdict: Verdict


@dataclass(frozen=True)
class Verifier:
    reasoner: Reasoner
    strategy: StrategyName
    web: WebSearch
    captioner: str | None
    name: str
    """The reasoner's name, with a hash of every other setting that can change a verdict."""

    async def check(self, content: Content, day: date | None, index: Index) -> Finding:
        text = await asyncio.to_thread(normalize_post, content.text)
        post = ParsedPost(text, images=content.images[:IMAGES_READ], day=day)
        if index.version is None and not self.web.configured:
            text = statements(text)
            return self.finding(_NO_SOURCES if text or post.images else _NO_CLAIM, Claim(text, post))

        post = replace(post, image_text=await asyncio.to_thread(text_in_images, post.images))
        covering = await asyncio.to_thread(index.covering, post.words)
        search = Search(index, self.web)
        claim, conclusion, steps = None, _NO_CLAIM, tuple[Step, ...]()
        try:
            if claim := await self._write_claim(replace(post, matched=bool(covering)), search):
                conclusion, steps = await self._conclude(claim, [check for check, _ in covering], search)
        except Abstention as abstention:
            conclusion = Conclusion("unverified", str(abstention), abstention.reason)
        was_all_read = len(content.text) <= CHARACTERS_READ and len(content.images) <= IMAGES_READ
        if conclusion.label == "supported" and not (was_all_read and claim and claim.is_whole):
            explanation = f"The post says more than was checked. As for this claim: {conclusion.explanation}"
            conclusion = inconclusive(explanation)
        matches = tuple(check.as_match(score) for check, score in covering)
        return self.finding(conclusion, claim, steps, index.version, matches)

    async def _write_claim(self, post: ParsedPost, search: Search) -> Claim | None:
        claim = await self.reasoner.write_claim(post)
        if not claim or claim.image_context or not post.images:
            return claim
        # A reasoner that cannot see gets a caption. That takes seconds, so only when it may be of use.
        if self.captioner and await search.may_find(claim):
            shown = await asyncio.to_thread(caption, post.images[0], self.captioner)
            return replace(claim, image_context=normalize_post(shown))
        return claim

    async def _conclude(
        self, claim: Claim, covering: list[FactCheck], search: Search
    ) -> tuple[Conclusion, tuple[Step, ...]]:
        if rated := await rated_claims(claim, covering, self.reasoner):
            return follow_ratings(rated)
        kept = await STRATEGIES[self.strategy](claim, self.reasoner, search)
        conclusion = await predict_veracity(claim, kept, self.reasoner)
        if covering and not kept:
            conclusion = replace(conclusion, explanation=_ONLY_RESEMBLES)
        return conclusion, tuple(pair.as_step() for pair in kept)

    def finding(
        self,
        conclusion: Conclusion,
        claim: Claim | None = None,
        steps: tuple[Step, ...] = (),
        evidence: str | None = None,
        matches: tuple[Match, ...] = (),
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
            matches=matches,
            verdict=verdict,
        )


def text_in_images(images: tuple[bytes, ...]) -> str:
    return normalize_post("\n".join(map(read_text, images)))
