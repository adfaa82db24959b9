"""RAGAR's steps without a generative model: every answer is a quote, and the judge reads the quotes."""

import asyncio
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import LRUCache

from streams.core.evidence import FactCheck
from streams.core.fields import digest
from streams.int8.text_model import JUDGE, text_model
from streams.metrics import REASONER_CALLS
from streams.ragar.budget import Budget
from streams.ragar.claims import MAX_CLAIM_CHARACTERS, normalize_post, statements
from streams.ragar.cues import is_hearsay
from streams.ragar.local.questions import questions
from streams.ragar.local.relevance import Relevance, best_sentences
from streams.ragar.local.rules import (
    ON_THE_SUBJECT,
    Judgement,
    Thresholds,
    as_read,
    doubt_about_refuting,
    parts_of,
    scene_of,
    weigh,
)
from streams.ragar.quotes import cite
from streams.ragar.reasoner import (
    Abstention,
    Answer,
    Claim,
    Conclusion,
    ParsedPost,
    Question,
    SearchResults,
    Stance,
    inconclusive,
)
from streams.text.language import is_english
from streams.text.words import stems

_PAIRS_READ = 3
_SURE = 0.8
_WORDS_OF_A_CLAIM = 3
_SUSPECT = 0.2
_one_at_a_time = threading.Lock()
# This reasoner has rules where the other has prompts, so their code is what events record the version of.
_RULE_FILES = ("ragar/*.py", "ragar/local/*.py", "text/*.py", "evidence/ratings.py", "evidence/matching.py")
_RULES = digest(
    *(p.read_bytes() for name in _RULE_FILES for p in sorted(Path(__file__).parents[2].glob(name)))
)[:12]


@dataclass
class LocalReasoner:
    name: str
    judge: str
    """The entailment model. It is a classifier, so prompt injection cannot steer it."""
    judge_threads: int
    relevance: Relevance
    thresholds: Thresholds
    budget: Budget
    prompts: str = _RULES
    _judged: LRUCache[tuple[str, str], Judgement] = field(default_factory=lambda: LRUCache(1024))

    async def write_claim(self, post: ParsedPost) -> Claim | None:
        text = statements(post.words)
        left_out = stems(post.words) - stems(text)
        return Claim(text, post, is_whole=len(left_out) < _WORDS_OF_A_CLAIM) if text else None

    async def stances(self, claim: Claim, fact_checks: Sequence[FactCheck]) -> list[Stance]:
        return [await self._stance(claim, check.claim[:MAX_CLAIM_CHARACTERS]) for check in fact_checks]

    async def _stance(self, claim: Claim, reviewed: str) -> Stance:
        if _verbatim(claim.post.words) == _verbatim(normalize_post(reviewed)):
            return "asserts"
        if not is_english(claim.text) or is_hearsay(claim.text) or await self._disbelieves(claim):
            return "does_not_assert"
        if claim.post.images:
            reviewed = scene_of(reviewed)
        if (await self._judge(claim, claim.text, reviewed)).supports < _SURE:
            return "does_not_assert"
        is_same = (await self._judge(claim, reviewed, claim.text)).supports >= _SURE
        return "asserts" if is_same else "asserts_more"

    async def ask(self, claim: Claim, kept: Sequence[Answer], count: int) -> list[Question]:
        if not is_english(claim.text):
            raise Abstention("too_little_evidence", "The local reasoner reads only English.")
        return questions(claim, kept)[:count]

    async def answer(self, claim: Claim, kept: Sequence[Answer], results: SearchResults) -> list[Answer]:
        return await asyncio.to_thread(self._quote, claim, kept, results)

    def _quote(self, claim: Claim, kept: Sequence[Answer], results: SearchResults) -> list[Answer]:
        """For each question, the new quote among its results that bears most closely on the claim."""
        answers: list[Answer] = []
        for question, passages in results.items():
            known = {_as_read(pair) for pair in [*kept, *answers]}
            candidates = [
                Answer(question, quoted.quote, quoted, self.relevance(claim.text, as_read([quoted])))
                for passage in passages
                if (quoted := cite(passage, best_sentences(claim.text, passage.text)))
                and as_read([quoted]) not in known
            ]
            best = max(candidates, key=lambda candidate: candidate.merit, default=None)
            if best and best.merit >= ON_THE_SUBJECT:
                answers.append(best)
        return answers

    async def enough(self, claim: Claim, kept: Sequence[Answer]) -> bool:
        """One quote may settle a claim, but it takes a few to learn whether the sources conflict."""
        return len(kept) >= _PAIRS_READ and (await self.decide(claim, kept)).reason != "too_little_evidence"

    async def decide(self, claim: Claim, kept: Sequence[Answer]) -> Conclusion:
        closest = _closest(kept)
        alone = {pair: await self._judge(claim, _as_read(pair), claim.text) for pair in closest}
        return weigh(alone, await self._judge(claim, _as_read(*closest), claim.text), self.thresholds)

    async def review(self, claim: Claim, kept: Sequence[Answer], draft: Conclusion) -> Conclusion:
        closest = _closest(kept)
        if draft.label == "refuted":
            doubt = doubt_about_refuting(claim, _as_read(*closest), await self._disbelieves(claim))
            if not doubt:
                return draft
            return inconclusive(f"The evidence is against it, but {doubt}.")
        facts = [pair for pair in closest if not is_hearsay(pair.text)]
        if facts and (without_hearsay := await self.decide(claim, facts)).label == "supported":
            return without_hearsay
        return inconclusive("The evidence only reports that people say so.")

    async def _disbelieves(self, claim: Claim) -> bool:
        """To the judge, "X. What rubbish." entails X. So a post of several parts gets this question too."""
        post = claim.post.words[: 2 * MAX_CLAIM_CHARACTERS]
        if len(parts_of(post)) < 2:
            return False
        return (
            await self._judge(claim, post, "The author does not believe this story.")
        ).supports >= _SUSPECT

    async def _judge(self, claim: Claim, premise: str, hypothesis: str) -> Judgement:
        if not (judgement := self._judged.get((premise, hypothesis))):
            async with self.budget.call(claim.post.matched):
                judgement = await asyncio.to_thread(self._run_judge, premise, hypothesis)
            REASONER_CALLS.labels("local").inc()
            self._judged[premise, hypothesis] = judgement
        return judgement

    def _run_judge(self, premise: str, hypothesis: str) -> Judgement:
        with _one_at_a_time:
            return Judgement(*text_model(JUDGE, self.judge, self.judge_threads)(premise, hypothesis).tolist())


def _verbatim(text: str) -> str:
    """Signs and accents stay: -3% is not 3%."""
    return " ".join(text.casefold().split()).strip(" .!。।\"'“”‘’")


def _closest(kept: Sequence[Answer]) -> list[Answer]:
    return sorted(kept, key=lambda pair: -pair.merit)[:_PAIRS_READ]


def _as_read(*pairs: Answer) -> str:
    return as_read([pair.citation for pair in pairs])
