"""Picks out what a post states, by rule: no question, greeting, feeling or call to share."""

import re
import unicodedata

from streams.ragar.cues import DENIAL_MARKS, is_question
from streams.ragar.prompt_injection import without_injections
from streams.text.html import unescape
from streams.text.normalize import without_attribution
from streams.text.sentences import sentences
from streams.text.words import words

MAX_CLAIM_CHARACTERS = 500

CHARACTERS_READ = 5000
_MEANINGFUL_SYMBOL = re.compile(f"[°{DENIAL_MARKS}\U0001f1e6-\U0001f1ff]")
_LABEL = re.compile(r"^\W*(?:breaking(?: news)?|just in|urgent|alert|update|wow|omg)\s*[:!,-]+\s*", re.I)
_TRAILING_TAGS = re.compile(r"(?:^|\s)(?:[#@]\w+\s*){2,12}$")
_CALL = re.compile(
    r"^\W*(?:please|pls|share (?:this|it|before|now|with)|retweet|spread (?:this|the word)|wake up|click"
    r"|follow (?:me|us)|check (?:this|out)|thanks?(?! to)|hello|hi|hey|good (?:morning|night|evening|luck)"
    r"|happy (?:birthday|new year|\w+day)|congrat\w+|pray\w* for|what an?)\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(
    r"^\W*(?:i|we)\W+(?:\w+\W+){0,2}?(?:love|hate|like|hope|wish|miss|feel|want|wait|enjoy)\b"
    r"|^\W*(?:my|i['’]m|i am|can['’]t wait|feeling|so (?:happy|sad|excited|proud|tired))\b",
    re.IGNORECASE,
)


def normalize_post(post: str) -> str:
    """Without what copies differ by (retweet marks, links, emoji, spacing) or injections."""
    text = unicodedata.normalize("NFKC", unescape(post[:CHARACTERS_READ])).replace("\\n", "\n")
    kept = (c for c in text if unicodedata.category(c) not in {"So", "Cf"} or _MEANINGFUL_SYMBOL.match(c))
    lines = "\n".join(without_injections(without_attribution("".join(kept)))).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def statements(text: str) -> str:
    """The first statements of a normalised post, as one line. Empty if it has none."""
    claim = ""
    for sentence in sentences(text):
        sentence = _TRAILING_TAGS.sub("", _LABEL.sub("", " ".join(sentence.split()))).replace("#", "")
        if _states(sentence):
            if claim and len(claim) + len(sentence) >= MAX_CLAIM_CHARACTERS:
                break
            claim = f"{claim} {sentence}".strip()
    return claim[:MAX_CLAIM_CHARACTERS]


def _states(sentence: str) -> bool:
    # Chinese, Japanese and Thai put no spaces between words.
    long_enough = len(words(sentence)) >= 3 or len(re.findall(r"[\u0e00-\u9fff]", sentence)) >= 6
    reports_a_fact = re.search(r"\d|\b(?:that|note|remember)\b", sentence)
    is_chat = (_CALL.match(sentence) or _PERSONAL.match(sentence)) and not reports_a_fact
    return long_enough and not (is_question(sentence) or is_chat)
