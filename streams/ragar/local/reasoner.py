"""RAGAR's steps without a generative model: every answer is a quote, and the judge reads the quotes."""

import asyncio
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import LRUCache

from streams.core.fields import digest
from streams.evidence.matching.excerpts import Excerpt
from streams.evidence.matching.heads import Features, Heads
from streams.evidence.matching.matcher import ClaimMatch
from streams.evidence.matching.stance import (
    CLAIM_FOR_A_REMARK,
    StanceModel,
    claim_as_read,
    stance_model,
)
from streams.int8.text_model import JUDGE, Vector, text_model
from streams.metrics import REASONER_CALLS
from streams.ragar.budget import Budget
from streams.ragar.claims import MAX_CLAIM_CHARACTERS, statements
from streams.ragar.cues import flips_a_sign, is_hearsay, is_marked_as_wrong, only_quotes
from streams.ragar.local.questions import questions
from streams.ragar.local.relevance import Relevance, best_sentences
from streams.ragar.local.rules import (
    ON_THE_SUBJECT,
    Judgement,
    Thresholds,
    as_read,
    doubt_about_refuting,
    is_of_another_day,
    parts_of,
    scene_of,
    weigh,
)
from streams.ragar.prompt_injection import without_injections
from streams.ragar.quotes import cite
from streams.ragar.reasoner import (
    Abstention,
    Answer,
    Claim,
    Conclusion,
    DetailedStance,
    ParsedPost,
    Question,
    SearchResults,
    inconclusive,
)
from streams.text.language import is_english
from streams.text.words import stems

_PAIRS_READ = 3
_SURE = 0.8
_PLAIN_DOUBT = 0.8
_WORDS_OF_A_CLAIM = 3
_SUSPECT = 0.2
_one_at_a_time = threading.Lock()
# This reasoner has rules where the other has prompts, so their code is what events record the version of.
_RULE_FILES = ("ragar/*.py", "ragar/local/*.py", "text/*.py", "evidence/rating*.py", "evidence/matching/*.py")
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
    heads: Heads
    budget: Budget
    prompts: str = _RULES
    most_calls: int = 16
    _outputs: LRUCache[tuple[str, str, str], Vector] = field(default_factory=lambda: LRUCache(1024))

    async def write_claim(self, post: ParsedPost) -> Claim | None:
        text = statements(post.words)
        left_out = stems(post.words) - stems(text)
        return Claim(text, post, is_whole=len(left_out) < _WORDS_OF_A_CLAIM) if text else None

    async def stances(self, post: ParsedPost, matches: Sequence[ClaimMatch]) -> list[DetailedStance]:
        return [await self._stance(post, match) for match in matches]

    async def _stance(self, post: ParsedPost, match: ClaimMatch) -> DetailedStance:
        said, claim = _as_said(match.excerpt.context), claim_as_read(match.fact_check.claim)
        stance = await self._read_stance(post, said, claim)
        if match.excerpt.remark and (model := stance_model(said, claim)):
            stance = await self._by_remark_alone(stance, model, post, match.excerpt, claim)
        is_stale = stance.startswith("asserts") and is_of_another_day(
            said, post.day, match.fact_check.published
        )
        return "another_day" if is_stale else stance

    async def _read_stance(self, post: ParsedPost, said: str, claim: str) -> DetailedStance:
        is_marked = is_marked_as_wrong(said) and not is_marked_as_wrong(claim)
        is_set_apart = is_marked or only_quotes(post.text, claim)
        if _verbatim(said) == _verbatim(claim):
            return "doubts" if is_set_apart else "asserts"
        if not (model := stance_model(said, claim)):
            return "unknown_language"
        claim = scene_of(claim) if post.images else claim
        features = await self._features(model, said, claim)
        if model.answers(self.heads, "disputes", features):
            return "disputes"
        if is_set_apart or model.answers(self.heads, "doubts", features):
            return "doubts"
        if flips_a_sign(said, claim) or not model.answers(self.heads, "states", features):
            return "does_not_assert"
        is_same = _judgement(await self._run(model.model, claim, said)).supports >= _SURE
        return "asserts" if is_same else "asserts_more"

    async def _by_remark_alone(
        self, together: DetailedStance, model: StanceModel, post: ParsedPost, excerpt: Excerpt, claim: str
    ) -> DetailedStance:
        """Read with an image's words, a warning can pass for agreement, and anger at others for a denial."""
        remark = await self._features(model, _as_said(excerpt.remark), CLAIM_FOR_A_REMARK)
        doubt = self.heads[model.head("remark_doubts")](remark)
        if doubt < 0.5 and together != "disputes":
            return together
        denies = model.answers(self.heads, "remark_disputes", remark)
        if await self._read_stance(post, _as_said(excerpt.around), claim) == "disputes":
            # "This is a lie" beside a debunk may be of the debunk or of the claim.
            return "doubts" if denies else "disputes"
        return "disputes" if denies or (together == "disputes" and doubt >= _PLAIN_DOUBT) else "doubts"

    async def _features(self, model: StanceModel, said: str, claim: str) -> Features:
        judged = await self._run(model.model, said, claim)
        return await asyncio.to_thread(model.features, said, claim, judged)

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
        alone = {pair: await self._judge(_as_read(pair), claim.text) for pair in closest}
        return weigh(alone, await self._judge(_as_read(*closest), claim.text), self.thresholds)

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
        return (await self._judge(post, "The author does not believe this story.")).supports >= _SUSPECT

    async def _judge(self, premise: str, hypothesis: str) -> Judgement:
        return _judgement(await self._run(self.judge, premise, hypothesis))

    async def _run(self, model: str, premise: str, hypothesis: str) -> Vector:
        def run() -> Vector:
            with _one_at_a_time:
                return text_model(JUDGE, model, self.judge_threads)(premise, hypothesis)

        if (output := self._outputs.get((model, premise, hypothesis))) is None:
            async with self.budget.call():
                output = await asyncio.to_thread(run)
            REASONER_CALLS.labels("local").inc()
            self._outputs[model, premise, hypothesis] = output
        return output


def _judgement(output: Vector) -> Judgement:
    return Judgement(*map(math.exp, output[:2]))


def _as_said(text: str) -> str:
    return " ".join(without_injections(text))


def _verbatim(text: str) -> str:
    """Signs and accents stay: -3% is not 3%."""
    return " ".join(text.casefold().split()).strip(" .!。।\"'“”‘’")


def _closest(kept: Sequence[Answer]) -> list[Answer]:
    return sorted(kept, key=lambda pair: -pair.merit)[:_PAIRS_READ]


def _as_read(*pairs: Answer) -> str:
    return as_read([pair.citation for pair in pairs])
