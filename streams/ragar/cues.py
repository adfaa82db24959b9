"""English cues for questions, doubt, negation and hearsay.

A false alarm can only leave a post `unverified`.
"""

import re

from streams.text.sentences import sentences
from streams.text.visible import MOCKING_CASE
from streams.text.words import keywords, stems

DENIAL_MARKS = "❌🚫✗✘❎🤥👎"

_QUESTION = re.compile(
    r"[?؟][^\w?؟]*$|^\W*(?:(?:why|how|what|when|where) )?(?:is|are|was|were|did|does|has|can) \w",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"\b(?:fake[ds]?|false(?:ly)?|hoax|debunk|untrue|myth|rumou?r|misinformation|disinformation|misleading"
    r"|fact.?check|satir|photoshop|doctored|fabricat|baseless|bogus|made.up|nonsense|lies?\b|doubt"
    r"|no (?:evidence|proof|truth)|stop (?:sharing|spreading|saying|claiming)"
    r"|den(?:y|ie[sd])\b|disprov|heard that|anyone (?:know|confirm)|unconfirmed"
    r"|is (?:it|this|that) (?:true|real)|wonder(?:ing)? (?:if|wh))"
    rf"|[{DENIAL_MARKS}]|~~|\brefuted\b|\b(?:un|not )supported\b"
    r"|(?:not|n['’]t) (?:true|real|believe|fall for)\b|\bnope\b|\bjust kidding|\byeah,? right\b"
    r"|\b(?:it|they|he|she) (?:\w+n['’]t|\w+ not)(?=[.!]|$)|(?:^|[.!?] )(?:wrong|no|not)(?=[.!]|$)",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:no|not|never|none|nobody|nothing|neither|cannot)\b|n['’]t\b", re.IGNORECASE)
_HEARSAY = re.compile(
    r"\b(?:posts?|tweets?|users?|messages?|memes?|rumou?rs?)\b.{0,40}"
    r"\b(?:claim|alleg|say|said|read|assert|has it)|\bviral\b|\b(?:claim|rumou?r)\s*:",
    re.IGNORECASE,
)
# Another account's post, pasted into this one. A plain repost, which starts with "RT", is not one of these.
_QUOTED_POST = re.compile(r"""["“]@\w+:(?:.*["”]|.*)|@\w+:? ["“].*["”]|(?<=\S )[RM]T @\w+.*""", re.DOTALL)
_NUMBER = re.compile(r"(?:(?<!\S)[-−])?\d+")
_CAPITALISED = re.compile(r"\b[A-Z][\w-]+(?: [A-Z][\w-]+)*")


def names(text: str) -> list[str]:
    """Runs of capitalised words, other than a sentence's first word alone."""
    runs = (run for part in sentences(text) for run in _CAPITALISED.finditer(part))
    return list(dict.fromkeys(run[0] for run in runs if (run.start() or " " in run[0]) and keywords(run[0])))


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence))


def casts_doubt(post: str, claim: str = "") -> bool:
    """Whether the post speaks of fakes, rumours or disbelief, beyond what the claim itself does."""
    return bool(set(_DOUBT.findall(post.lower())) - set(_DOUBT.findall(claim.lower())))


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def is_hearsay(text: str) -> bool:
    """Whether it reports what is going around, rather than what is so."""
    return bool(_HEARSAY.search(text))


def only_quotes(post: str, claim: str) -> bool:
    """Whether the claim's words are another account's. People quote a post to argue with it, too."""
    own, claimed = stems(_QUOTED_POST.sub(" ", post)), stems(claim)
    return 2 * len(own & claimed) < len(stems(post) & claimed)


def flips_a_sign(post: str, claim: str) -> bool:
    """The models often take -15 for 15."""
    said, claimed = ({n.replace("−", "-") for n in _NUMBER.findall(text)} for text in (post, claim))
    return bool({n.lstrip("-") for n in said - claimed} & {n.lstrip("-") for n in claimed - said})


def is_marked_as_wrong(text: str) -> bool:
    """Struck through, crossed or mocked with an emoji, or in mocking case. The models miss these."""
    return (
        text.count("~~") >= 2
        or any(cross in text for cross in "❌❎✖✗✘🤦🤡🙄")
        or bool(MOCKING_CASE.search(text))
    )
