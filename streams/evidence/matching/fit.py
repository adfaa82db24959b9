"""Fits every head to labelled posts. The features come from the same code that serves."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import Field
from tqdm import tqdm

from streams.core.concurrency import thread_pool
from streams.core.evidence import FactCheck
from streams.core.failures import Refusal, Report
from streams.core.fields import AnyCase, Id
from streams.core.post import LabelledPost
from streams.evidence.fact_checks import FactCheckIndex
from streams.evidence.matching.excerpts import Excerpt, excerpts_of, sections_of
from streams.evidence.matching.heads import Features, HeadName, Heads
from streams.evidence.matching.matcher import Matcher, Pair
from streams.evidence.matching.regression import Example, FitOptions, fit_head, refit_head
from streams.evidence.matching.stance import (
    CLAIM_FOR_A_REMARK,
    ENGLISH,
    MULTILINGUAL,
    Question,
    StanceModel,
    claim_as_read,
    stance_model,
)
from streams.evidence.ratings import read_rating
from streams.int8.text_model import JUDGE, text_model
from streams.text.language import languages_of
from streams.text.visible import visible_text

KnownStance = Literal["spreads", "doubts", "disputes", "differs", "neutral"]

_OPTIONS: dict[HeadName, FitOptions] = {
    "screen": FitOptions(states_spread=0.03, false_alarms=0.039),
    "second_look": FitOptions(states_spread=0.04, false_alarms=0.007),
    "english_states": FitOptions(states_spread=0.025, false_alarms=0.025),
    "english_doubts": FitOptions(states_spread=0.08, false_alarms=0.14),
    "english_disputes": FitOptions(states_spread=0.06, false_alarms=0.02),
    "english_remark_doubts": FitOptions(states_spread=0.08, false_alarms=0.08),
    "english_remark_disputes": FitOptions(states_spread=0.08, false_alarms=0.01),
    "multilingual_states": FitOptions(states_spread=0.02, false_alarms=0.04),
    # This model is the weaker at telling sarcasm, so it is the quicker to doubt.
    "multilingual_doubts": FitOptions(states_spread=0.08, false_alarms=0.22),
    "multilingual_disputes": FitOptions(states_spread=0.06, false_alarms=0.015),
    "multilingual_remark_doubts": FitOptions(states_spread=0.08, false_alarms=0.15),
    "multilingual_remark_disputes": FitOptions(states_spread=0.08, false_alarms=0.01),
}
# What each stance teaches each head. A stance that a head does not list teaches it nothing.
_ANSWERS: dict[Question, dict[KnownStance, bool]] = {
    "states": {"spreads": True, "differs": False, "neutral": False},
    "doubts": {"spreads": False, "doubts": True, "disputes": True},
    "disputes": {"spreads": False, "doubts": False, "differs": False, "neutral": False, "disputes": True},
}
_ANSWERS_OF_REMARKS: dict[Question, dict[KnownStance, bool]] = {
    "remark_doubts": _ANSWERS["doubts"],
    "remark_disputes": _ANSWERS["disputes"],
}
# Another fact-check than a post's own is often a second review of the same rumour.
_NEAR_MISS_WEIGHT = 0.05
# Below the screen's own threshold, to have more negatives to learn from.
_WORTH_A_SECOND_LOOK = 0.35


class MatchedPost(LabelledPost):
    matches: tuple[Id, ...] | None = None
    """The ids of the fact-checks that cover it. Empty for an ordinary post."""
    stance: Annotated[KnownStance, AnyCase] | None = None
    """On the first of them. `differs` changes a detail of its claim, and `neutral` does not make it."""
    match_weight: float = Field(1, ge=0, le=1000)
    """How much it counts in fitting the two scores of a match."""
    is_remark: bool = False
    """Whether the text stands beside a picture and repeats no claim. `stance` is then on the picture."""

    def with_decision(self) -> MatchedPost:
        """`decisions --export` gives the fact-check that a post matched as its group."""
        if self.matches is not None or not (self.group and self.label):
            return self
        stance = "spreads" if self.label == "fake" else "neutral"
        return self.model_copy(update={"matches": (self.group,), "stance": stance})


class HeadFitter:
    """Corrects the given heads or, `afresh`, fits new ones from nothing and sets their thresholds."""

    def __init__(self, fact_checks: FactCheckIndex, heads: Heads, afresh: bool) -> None:
        self._fact_checks, self.heads, self._afresh = fact_checks, heads, afresh
        self._checks = {check.id: check for check in fact_checks.records()}
        self.counts: dict[HeadName, Counter[bool]] = {}
        """Each head's positive and negative examples."""

    def fit(self, labelled: Iterable[MatchedPost], report: Report) -> None:
        given = [post for post in labelled if post.op != "delete" and post.visibility != "private"]
        remarks = [
            _Reading(post, visible_text(post.text), CLAIM_FOR_A_REMARK, post.stance)
            for post in given
            if post.is_remark and post.stance
        ]
        posts = list(self._usable((post for post in given if not post.is_remark), report))
        if not (posts or remarks):
            raise Refusal("no post has `matches`, or a `label` with a fact-check's id as its `group`")
        readings = self._fit_scores(posts)
        # The multilingual heads learn from English posts too.
        for model in (ENGLISH, MULTILINGUAL):
            readable = [r for r in readings if stance_model(r.said, r.claim) in {ENGLISH, model}]
            self._fit_stance(model, readable, _ANSWERS)
            if readable := [r for r in remarks if set(languages_of(r.said)) <= model.languages]:
                self._fit_stance(model, readable, _ANSWERS_OF_REMARKS)

    def _fit_scores(self, posts: Sequence[MatchedPost]) -> list[_Reading]:
        """Gives what the stance heads learn from: the labelled stances, and the wrong matches that pass."""
        ordinary = sum(not post.matches for post in posts)
        matcher = Matcher([self._fact_checks], self.heads, threshold=0)
        pairs = _in_threads(lambda post: matcher.pairs(_excerpts(post)), posts, "screening")
        examples = [
            _match_example(post, pair, pair.screen_features)
            for post, found in zip(posts, pairs, strict=True)
            for pair in _nearest_excerpts(found)
        ]
        self._fit("screen", examples, ordinary)

        matcher = Matcher([self._fact_checks], self.heads, _WORTH_A_SECOND_LOOK)
        screened = [
            (post, c.pair) for post, found in zip(posts, pairs, strict=True) for c in matcher.choose(found)
        ]
        features = _in_threads(lambda each: each[1].second_look_features, screened, "second look")
        examples = [_match_example(*each, found) for each, found in zip(screened, features, strict=True)]
        self._fit("second_look", examples, ordinary)

        readings = [
            _Reading(
                post,
                _excerpts(post)[0].context,
                claim_as_read(self._checks[post.matches[0]].claim),
                post.stance,
            )
            for post in posts
            if post.matches and post.stance
        ]
        readings += [
            _Reading(post, pair.excerpt.context, claim_as_read(pair.fact_check.claim), "neutral")
            for (post, pair), example in zip(screened, examples, strict=True)
            if not (post.stance or example.is_positive) and self.heads["second_look"](example.features) >= 0.5
        ]
        return readings

    def _usable(self, posts: Iterable[MatchedPost], report: Report) -> Iterator[MatchedPost]:
        for post in posts:
            check = self._checks.get(post.group or "")
            if not (check and self._decision_is_not_on_its_words(post, check)):
                post = post.with_decision()
            if post.matches is None:
                continue
            if unknown := set(post.matches) - self._checks.keys():
                report(f"post {post.id}: the index has no fact-check {min(unknown)}")
            elif _excerpts(post):
                yield post

    def _decision_is_not_on_its_words(self, post: MatchedPost, check: FactCheck) -> bool:
        """It repeats a true claim, or it was matched by an image."""
        matcher = Matcher([self._fact_checks], self.heads, _WORTH_A_SECOND_LOOK)
        is_by_image = post.images and all(m.fact_check != check for m in matcher.screen(sections_of(post)))
        return bool(is_by_image) or read_rating(check.rating) == "true"

    def _fit_stance(
        self,
        model: StanceModel,
        readings: Sequence[_Reading],
        questions: dict[Question, dict[KnownStance, bool]],
    ) -> None:
        def features_of(reading: _Reading) -> Features:
            texts = reading.said, reading.claim
            return model.features(*texts, text_model(JUDGE, model.model)(*texts))

        features = _in_threads(features_of, readings, f"{model.name} stance")
        for question, answers in questions.items():
            examples = [
                Example(found, answer, str(place), _group(r.post), sets_threshold=not answer)
                for place, (r, found) in enumerate(zip(readings, features, strict=True))
                if (answer := answers.get(r.stance)) is not None
            ]
            self._fit(model.head(question), examples, sum(e.sets_threshold for e in examples))

    def _fit(self, name: HeadName, examples: Sequence[Example], negatives: int) -> None:
        if self._afresh:
            head = fit_head(examples, _OPTIONS[name], negatives, name)
        else:
            head = refit_head(examples, self.heads[name])
        self.heads = Heads(heads=self.heads.heads | {name: head})
        self.counts[name] = Counter(example.is_positive for example in examples)


class _Reading(NamedTuple):
    post: MatchedPost
    said: str
    claim: str
    stance: KnownStance


def _excerpts(post: MatchedPost) -> list[Excerpt]:
    return excerpts_of(sections_of(post))


def _nearest_excerpts(pairs: Iterable[Pair]) -> Iterable[Pair]:
    """Each fact-check once. A post's other sentences do not make its claim."""
    in_order = sorted(pairs, key=lambda pair: sum(pair.screen_features.scores[:2]))
    return {pair.fact_check.id: pair for pair in in_order}.values()


def _match_example(post: MatchedPost, pair: Pair, features: Features) -> Example:
    is_named = pair.fact_check.id in (post.matches or ())
    weight = post.match_weight * (_NEAR_MISS_WEIGHT if post.matches and not is_named else 1)
    covers = is_named and post.stance != "neutral"
    return Example(features, covers, post.id, _group(post), weight, sets_threshold=not post.matches)


def _group(post: MatchedPost) -> str:
    return post.group or (post.matches[0] if post.matches else post.id)


def _in_threads[T, U](work: Callable[[T], U], items: Sequence[T], what: str) -> list[U]:
    return list(tqdm(thread_pool().map(work, items), what, len(items), leave=False, disable=None))
