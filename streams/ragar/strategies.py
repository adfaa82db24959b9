"""RAGAR's ways to gather question-answer pairs: ToRAG, and the two that the paper compares it with."""

from collections.abc import Awaitable, Callable

from streams.core.verdict import StrategyName
from streams.ragar.reasoner import Answer, Claim, Reasoner
from streams.ragar.search import Search
from streams.ragar.torag import MAX_PAIRS, torag


async def corag(claim: Claim, reasoner: Reasoner, search: Search) -> list[Answer]:
    """Chain of RAG: one question at a time, each following from the answers before it."""
    return await torag(claim, reasoner, search, branches=1)


async def subquestions(claim: Claim, reasoner: Reasoner, search: Search) -> list[Answer]:
    """The baseline: every question at once, with no follow-up."""
    questions = await reasoner.ask(claim, [], MAX_PAIRS)
    return await reasoner.answer(claim, [], await search(claim, questions))


STRATEGIES: dict[StrategyName, Callable[[Claim, Reasoner, Search], Awaitable[list[Answer]]]] = {
    "torag": torag,
    "corag": corag,
    "subquestions": subquestions,
}
