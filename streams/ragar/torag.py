"""Tree of RAG (Khaliq et al., 2024): three questions a round, of which the best answered is kept."""

from dataclasses import replace

from streams.core.verdict import Dropped
from streams.ragar.reasoner import Answer, Claim, Question, Reasoner
from streams.ragar.search import Search

MAX_PAIRS = 6


async def torag(claim: Claim, reasoner: Reasoner, search: Search, branches: int = 3) -> list[Answer]:
    kept: list[Answer] = []
    while len(kept) < MAX_PAIRS:
        questions = await reasoner.ask(claim, kept, branches)
        answers = await reasoner.answer(claim, kept, await search(claim, questions))
        if not answers:
            break
        kept.append(_eliminate(questions, answers))
        if await reasoner.enough(claim, kept):
            break
    return kept


def _eliminate(questions: list[Question], answers: list[Answer]) -> Answer:
    """The best pair, with a note of those that it beat."""
    best = max(answers, key=lambda answer: answer.merit)
    texts = {answer.question: answer.text for answer in answers}
    dropped = (Dropped(question=q.text, answer=texts.get(q)) for q in questions if q != best.question)
    return replace(best, dropped=tuple(dropped))
