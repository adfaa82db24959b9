"""Step 4: what is wrong with a rationale, as far as its words show. The cues are English."""

import re

from streams.mmidr.context import Explanation, Label, PostContext
from streams.ragar.cues import is_negated, names
from streams.text.words import stems, words

QUOTATION = re.compile(r"""["“]([^"“”]+)(?:["”]|$)|(?<!\w)['‘](\w.*?)['’](?!\w)""")

_NUMBER = re.compile(r"\b\d+\b")
_SOURCE = re.compile(
    r"\b(?:according to|fact.?check\w*|(?:evidence|sources?|studies|records|experts) (?:show|say|confirm)s?"
    r"|(?:confirmed|verified|debunked|reported) by)\b"
)
_SIGHT = re.compile(r"\b(?:image|photo|picture|photograph) (?:clearly )?(?:shows|depicts)\b")
_TOLD = re.compile(r"\b(?:the|given|its) label\b|\blabell?ed (?:as )?\W?(?:fake|real)\b")
_CUES: dict[Label, re.Pattern[str]] = {
    "fake": re.compile(r"\b(?:fake|false|untrue|misleading|hoax|joke|fabricat\w+|fiction\w*|exaggerat\w+)\b"),
    "real": re.compile(r"\b(?:real|true|genuine|honest|accurate\w*|factual|authentic)\b"),
}
_CLAUSE_END = re.compile(r"[,;:.]| but | so ")


def is_grounded(because: str, context: PostContext) -> bool:
    """It takes up something of the input, and every quotation, name, number and source in it is there too."""
    known, own = f" {' '.join(words(context.words))} ", _own_words(because)
    quoted = ["".join(groups) for groups in QUOTATION.findall(because)]
    cited = [*quoted, *names(f"because {because}"), *_NUMBER.findall(because)]
    has_sources = context.textual_evidence or context.visual_evidence
    return bool(
        (any(map(words, quoted)) or stems(because) & (stems(known) - {"post"}))
        and all(f" {' '.join(words(part))} " in known for part in cited)
        and (has_sources or not _SOURCE.search(own))
        and (context.image_shows or context.words_in_image or not _SIGHT.search(own))
    )


def contradicts(explanation: Explanation) -> bool:
    """Whether the reason argues for the other label."""
    for clause in _CLAUSE_END.split(_own_words(explanation.because)):
        for label, cue in _CUES.items():
            if found := cue.search(clause):
                before = clause[: found.start()]
                is_denied = is_negated(before) or "without" in before or "rather than" in before
                if (label == explanation.label) == is_denied:
                    return True
    return False


def is_sound(explanation: Explanation, context: PostContext) -> bool:
    """Whether it is fit to learn from: whole, grounded, for its label, and not from being told the label."""
    because = explanation.because
    is_whole, was_told = not because.endswith("…"), _TOLD.search(_own_words(because))
    return is_whole and is_grounded(because, context) and not (contradicts(explanation) or was_told)


def _own_words(because: str) -> str:
    return QUOTATION.sub(" ", because).lower()
