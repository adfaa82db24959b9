"""RAGAR's steps as prompts.

A round's answers, their elimination, the follow-up check and the next questions share one call. So ToRAG
takes at most ten: the claim, the first questions, six rounds, the verdict and its verification.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from streams.core.evidence import Passage
from streams.core.fields import digest
from streams.evidence.matching.matcher import ClaimMatch
from streams.ragar.claims import MAX_CLAIM_CHARACTERS
from streams.ragar.endpoint import replies
from streams.ragar.endpoint.chat import Chat, Rejected
from streams.ragar.prompt_injection import without_injections
from streams.ragar.prompts import Prompts
from streams.ragar.quotes import cite
from streams.ragar.reasoner import (
    Answer,
    Claim,
    Conclusion,
    ParsedPost,
    Question,
    ReadStance,
    SearchResults,
    Unanswered,
)
from streams.ragar.search import interleave

_PROMPTS = Prompts(__file__)
# With these a request fits a context of 4,096 tokens, which is Ollama's default.
_POST_CHARACTERS = 3000
_PASSAGES = 8


class EndpointReasoner:
    prompts = _PROMPTS.version
    most_calls = 10

    def __init__(self, chat: Chat, send_images: bool) -> None:
        self._chat, self._send_images = chat, send_images
        options = json.dumps([chat.options, send_images], sort_keys=True)
        self.name = f"{chat.options['model']}@{digest(options)[:8]}"

    async def write_claim(self, post: ParsedPost) -> Claim | None:
        """A model that takes no images still gets their words, and the verifier adds a caption."""
        if post.images and self._send_images:
            with suppress(Rejected):
                try:
                    return await self._write_claim(post, post.images)
                except Unanswered:
                    # If the words alone are answered, the images are to blame when they fail again.
                    await self._claim_of_words(post)
                return await self._write_claim(post, post.images)
        return await self._claim_of_words(post)

    async def _claim_of_words(self, post: ParsedPost) -> Claim | None:
        return await self._write_claim(post, ()) if post.words else None

    async def _write_claim(self, post: ParsedPost, images: Sequence[bytes]) -> Claim | None:
        reply = await self._chat.ask(_prompt("claim"), _post(post), replies.WrittenClaim, images)
        if not reply.claim.strip():
            return None
        text = reply.claim.strip()
        is_whole = len(post.words) <= _POST_CHARACTERS and len(text) <= MAX_CLAIM_CHARACTERS
        return Claim(text[:MAX_CLAIM_CHARACTERS], post, reply.image_context if images else "", is_whole)

    async def stances(self, post: ParsedPost, matches: Sequence[ClaimMatch]) -> list[ReadStance]:
        contexts = dict.fromkeys(" ".join(without_injections(match.excerpt.context)) for match in matches)
        checks = [match.fact_check for match in matches]
        data = _post(replace(post, text=" … ".join(contexts), image_text="")) | {
            "post_has_image": bool(post.images),
            "reviewed_claims": [check.claim[:MAX_CLAIM_CHARACTERS] for check in checks],
            "reviewed_on": [check.published and str(check.published.date()) for check in checks],
        }
        reply = await self._chat.ask(_prompt("stance"), data, replies.Stances)
        return reply.stances if len(reply.stances) == len(matches) else ["does_not_assert"] * len(matches)

    async def ask(self, claim: Claim, kept: Sequence[Answer], count: int) -> list[Question]:
        if kept:
            return list(kept[-1].follow_ups[:count])
        reply = await self._call("questions", replies.Questions, claim, questions_wanted=count)
        return _questions(reply.questions)[:count]

    async def answer(self, claim: Claim, kept: Sequence[Answer], results: SearchResults) -> list[Answer]:
        if not (passages := interleave(results.values())[:_PASSAGES]):
            return []
        questions = dict(enumerate(results, 1))
        reply = await self._call(
            "round",
            replies.Round,
            claim,
            known=_pairs(kept),
            questions={number: question.text for number, question in questions.items()},
            passages=[_passage(passage) for passage in passages],
        )
        follow_ups = () if reply.enough else tuple(_questions(reply.next_questions))
        answers = []
        for written in reply.answers:
            citation = next(filter(None, (cite(passage, written.quote) for passage in passages)), None)
            is_new = all(citation != pair.citation for pair in kept)
            if citation and is_new and (question := questions.pop(written.question, None)):
                answers.append(Answer(question, written.answer, citation, written.merit, follow_ups))
        return answers

    async def enough(self, claim: Claim, kept: Sequence[Answer]) -> bool:
        return not kept[-1].follow_ups

    async def decide(self, claim: Claim, kept: Sequence[Answer]) -> Conclusion:
        reply = await self._call("veracity", replies.Veracity, claim, evidence=_pairs(kept))
        if reply.conflicting:
            return Conclusion("unverified", reply.explanation, "conflicting_evidence")
        return _conclusion(reply)

    async def review(self, claim: Claim, kept: Sequence[Answer], draft: Conclusion) -> Conclusion:
        # It sees the quotes but not the answers, so that an answer which outran its quote is caught.
        quotes = [{"source": pair.citation.title, "quote": pair.citation.quote} for pair in kept]
        data = _post(claim.post) | {"quotes": quotes, "draft": draft.explanation}
        return _conclusion(await self._call("verification", replies.Verification, claim, **data))

    async def _call[AnyReply: BaseModel](
        self, step: str, model: type[AnyReply], claim: Claim, **data: object
    ) -> AnyReply:
        about = {"claim": claim.text, "image": claim.image_context, "posted_on": str(claim.post.day or "")}
        data = {name: value for name, value in (about | data).items() if value}
        return await self._chat.ask(_prompt(step), data, model)


def _prompt(step: str) -> str:
    return f"{_PROMPTS['role']}\n\n{_PROMPTS[step]}"


def _post(post: ParsedPost) -> dict[str, object]:
    texts = {"post": post.text, "words_in_image": post.image_text, "posted_on": str(post.day or "")}
    return {name: text[:_POST_CHARACTERS] for name, text in texts.items() if text}


def _passage(passage: Passage) -> dict[str, str]:
    document = passage.document
    dated = {"published": str(document.published.date())} if document.published else {}
    return {"source": document.title[:200], **dated, "text": passage.text[:1000]}


def _pairs(kept: Sequence[Answer]) -> list[dict[str, str]]:
    return [
        {"question": p.question.text, "answer": p.text, "source": p.citation.title, "quote": p.citation.quote}
        for p in kept
    ]


def _questions(asked: list[replies.Asked]) -> list[Question]:
    distinct = {one.question.strip(): one.about_image for one in asked if one.question.strip()}
    return [Question(text, text, about_image) for text, about_image in distinct.items()]


def _conclusion(reply: replies.Veracity | replies.Verification) -> Conclusion:
    undecided = reply.verdict == "unverified"
    return Conclusion(reply.verdict, reply.explanation, "too_little_evidence" if undecided else None)
