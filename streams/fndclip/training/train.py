"""Training from start to end."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import diskcache
import safetensors.torch
import structlog

from streams.cache import cache_folder
from streams.core.failures import Refusal
from streams.fndclip.bundle import (
    STARTER,
    Architecture,
    Bundle,
    Encoding,
    Manifest,
    read_bundle,
    write_bundle,
)
from streams.fndclip.engine import ENGINE_VERSION, EngineName, open_encoders
from streams.fndclip.evaluation.measures import Measures, measure
from streams.fndclip.features import Featurizer
from streams.fndclip.language import check_languages
from streams.fndclip.preprocess import Preprocessor
from streams.fndclip.pretrained import PretrainedBert, PretrainedClip, PretrainedResnet
from streams.fndclip.threshold import threshold_for
from streams.fndclip.training.card import write_card
from streams.fndclip.training.dataset import Dataset, require_both_labels
from streams.fndclip.training.examples import Example, ExampleMaker
from streams.fndclip.training.fit import fit_head, risks
from streams.fndclip.training.split import split_by_story, without_overlap
from streams.intake.pictures import BadImage

LEAST_TO_TRAIN, LEAST_TO_VALIDATE = 10, 2
_ESCALATED_SHARE = 0.1
_RANGE_IMAGES = 32
_FEATURE_CACHE_BYTES = 8 * 2**30

log = structlog.get_logger()


@dataclass(frozen=True)
class Recipe:
    bert: str
    resnet: str
    clip: str
    engine: EngineName
    """It encodes the posts, so the calibration and the threshold fit the engine that serves."""
    languages: tuple[str, ...] = ()
    seed: int = 0
    notes: str = ""


async def train_bundle(
    posts: Dataset, valid_posts: Dataset | None, recipe: Recipe, out: Path, report: Callable[[object], None]
) -> tuple[Bundle, Measures]:
    """`report` is told of each post that cannot be used."""
    total, languages = posts.check(report, LEAST_TO_TRAIN, "training")
    valid_total = valid_posts.check(report, LEAST_TO_VALIDATE, "validation").total if valid_posts else None
    check_languages(recipe.languages, languages)

    encoding = choose_encoding(recipe, await posts.first_images(_RANGE_IMAGES))
    featurize = cached_featurizer(encoding, recipe.engine)
    examples = await posts.examples(ExampleMaker(featurize, log.warning), total)
    if valid_posts:
        train, valid = without_overlap(
            examples, await valid_posts.examples(ExampleMaker(featurize, log.warning), valid_total)
        )
    else:
        _require_both_labels(examples, LEAST_TO_TRAIN, "training")
        train, valid = split_by_story(examples, recipe.seed)
    _require_both_labels(train, 1, "training")
    _require_both_labels(valid, 1, "validation")
    log.info("training", posts=len(train), validation=len(valid), copies_left_out=total - len(examples))

    head = fit_head(train, valid, architecture_for(train, encoding), recipe.seed)
    valid_risks = risks(head, valid)
    manifest = Manifest(
        threshold=threshold_for(valid_risks, _ESCALATED_SHARE * len(valid)),
        languages=recipe.languages or languages,
        architecture=head.architecture,
        encoding=encoding,
    )
    measures = measure(valid_risks, [e.fake for e in valid], [e.group for e in valid], manifest.threshold)
    files = ["/".join(path.absolute().parts[-2:]) for path in posts.paths]
    card = write_card(manifest, files, train, measures, recipe.notes, recipe.seed)
    return write_bundle(out, manifest, safetensors.torch.save(head.state_dict()), card), measures


def choose_encoding(recipe: Recipe, images: list[bytes]) -> Encoding:
    encoding = Encoding(
        bert=PretrainedBert.pin(recipe.bert),
        clip=PretrainedClip.pin(recipe.clip),
        resnet=PretrainedResnet.pin(recipe.resnet) if images else None,
    )
    if not encoding.resnet:
        return encoding
    # The starter's ranges suit any photos, and with them its engine and cached features serve again.
    if STARTER.exists() and (starter := read_bundle(STARTER).manifest.encoding).resnet == encoding.resnet:
        return encoding.model_copy(update={"resnet_ranges": starter.resnet_ranges})
    from streams.fndclip.int8_export import measure_resnet_ranges

    preprocessor, pixels = Preprocessor(encoding), []
    for image in images:
        with suppress(BadImage):
            pixels.append(preprocessor.pixels(image))
    return encoding.model_copy(update={"resnet_ranges": measure_resnet_ranges(encoding, pixels)})


def architecture_for(examples: list[Example], encoding: Encoding) -> Architecture:
    clip = Preprocessor(encoding).clip_width
    texts = [len(row) for example in examples for row in example.features.passages]
    images = [len(row) for example in examples for row in example.features.images]
    if not texts or (encoding.resnet and not images):
        raise Refusal(f"no training post has {'an image that can be read' if texts else 'any text'}")
    return Architecture(
        bert_width=texts[0] - clip, resnet_width=images[0] - clip if images else 0, clip_width=clip
    )


def cached_featurizer(encoding: Encoding, engine: EngineName) -> Featurizer:
    return Featurizer(encoding, open_encoders(engine, encoding), disk_cache(engine))


def disk_cache(engine: EngineName) -> diskcache.Cache:
    return diskcache.Cache(
        cache_folder() / f"features-{engine}-{ENGINE_VERSION}", size_limit=_FEATURE_CACHE_BYTES
    )


def _require_both_labels(examples: list[Example], least: int, what: str) -> None:
    require_both_labels(
        Counter(e.fake for e in examples), least, f"{what}, without copies and unreadable posts"
    )
