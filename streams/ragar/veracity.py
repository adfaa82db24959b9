"""Veracity prediction: a chain of thought from the kept pairs, then a chain of verification."""

from collections.abc import Sequence

from streams.ragar.reasoner import Answer, Claim, Conclusion, Reasoner, inconclusive

NO_EVIDENCE = inconclusive("No evidence bears on the claim.")


async def predict_veracity(claim: Claim, kept: Sequence[Answer], reasoner: Reasoner) -> Conclusion:
    if not kept:
        return NO_EVIDENCE
    draft = await reasoner.decide(claim, kept)
    if draft.label == "unverified":
        return draft
    reviewed = await reasoner.review(claim, kept, draft)
    if reviewed.label in {draft.label, "unverified"}:
        return reviewed
    return Conclusion("unverified", "Two readings of the evidence disagree.", "conflicting_evidence")
