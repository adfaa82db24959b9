"""Trains a bundle."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import diskcache
import safetensors.torch
import structlog

from streams.cache import cache_folder
from streams.core.failures import Refusal, Report
from streams.fndclip.bundle import (
    STARTER,
    Architecture,
    Bundle,
    BundleManifest,
    Encoding,
    read_bundle,
    write_bundle,
)
from streams.fndclip.engines.factory import open_encoders
from streams.fndclip.engines.interface import ENGINE_VERSION, EngineName
from streams.fndclip.evaluation.measures import Measures, measure
from streams.fndclip.features import Featurizer
from streams.fndclip.preprocess import Preprocessor
from streams.fndclip.pretrained import PretrainedBert, PretrainedClip, PretrainedResnet
from streams.fndclip.threshold import threshold_for
from streams.fndclip.training.card import write_card
from streams.fndclip.training.dataset import Dataset, require_both_labels
from streams.fndclip.training.examples import EncodedPost, ExampleMaker
from streams.fndclip.training.fit import fit_head, risks
from streams.fndclip.training.split import split_by_story, without_overlap
from streams.intake.decoding import BadImage
from streams.text.language import check_languages

LEAST_TO_TRAIN, LEAST_TO_VALIDATE = 10, 2
_ESCALATED_SHARE = 0.1
_RANGE_IMAGES = 32
_FEATURE_CACHE_BYTES = 8 * 2**30

log = structlog.get_logger()


@dataclass(frozen=True)
class TrainOptions:
    bert: str
    resnet: str
    clip: str
    engine: EngineName
    """It encodes the posts, so the calibration and the threshold fit the engine that serves."""
    languages: tuple[str, ...] = ()
    seed: int = 0
    notes: str = ""


async def train_bundle(
    posts: Dataset, valid_posts: Dataset | None, options: TrainOptions, out: Path, report: Report
) -> tuple[Bundle, Measures]:
    """`report` is told of each post that cannot be used."""
    total, languages = posts.check(report, LEAST_TO_TRAIN, "training")
    valid_total = valid_posts.check(report, LEAST_TO_VALIDATE, "validation").total if valid_posts else None
    check_languages(options.languages, languages)

    encoding = choose_encoding(options, await posts.first_images(_RANGE_IMAGES))
    featurize = cached_featurizer(encoding, options.engine)
    examples = await posts.examples(ExampleMaker(featurize, log.warning), total)
    if valid_posts:
        train, valid = without_overlap(
            examples, await valid_posts.examples(ExampleMaker(featurize, log.warning), valid_total)
        )
    else:
        _require_both_labels(examples, LEAST_TO_TRAIN, "training")
        train, valid = split_by_story(examples, options.seed)
    _require_both_labels(train, 1, "training")
    _require_both_labels(valid, 1, "validation")
    log.info("training", posts=len(train), validation=len(valid), copies_left_out=total - len(examples))

    head = fit_head(train, valid, architecture_for(train, encoding), options.seed)
    valid_risks = risks(head, valid)
    manifest = BundleManifest(
        threshold=threshold_for(valid_risks, _ESCALATED_SHARE * len(valid)),
        languages=options.languages or languages,
        architecture=head.architecture,
        encoding=encoding,
    )
    measures = measure(valid_risks, [e.fake for e in valid], [e.group for e in valid], manifest.threshold)
    files = ["/".join(path.absolute().parts[-2:]) for path in posts.paths]
    card = write_card(manifest, files, train, measures, options.notes, options.seed)
    return write_bundle(out, manifest, safetensors.torch.save(head.state_dict()), card), measures


def choose_encoding(options: TrainOptions, images: list[bytes]) -> Encoding:
    encoding = Encoding(
        bert=PretrainedBert.pin(options.bert),
        clip=PretrainedClip.pin(options.clip),
        resnet=PretrainedResnet.pin(options.resnet) if images else None,
    )
    if not encoding.resnet:
        return encoding
    # The starter's ranges suit any photos, and with them its engine and cached features serve again.
    if STARTER.exists() and (starter := read_bundle(STARTER).manifest.encoding).resnet == encoding.resnet:
        return encoding.model_copy(update={"resnet_ranges": starter.resnet_ranges})
    from streams.fndclip.engines.int8_export import measure_resnet_ranges

    preprocessor, pixels = Preprocessor(encoding), []
    for image in images:
        with suppress(BadImage):
            pixels.append(preprocessor.pixels(image))
    return encoding.model_copy(update={"resnet_ranges": measure_resnet_ranges(encoding, pixels)})


def architecture_for(examples: list[EncodedPost], encoding: Encoding) -> Architecture:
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


def _require_both_labels(examples: list[EncodedPost], least: int, what: str) -> None:
    require_both_labels(
        Counter(e.fake for e in examples), least, f"{what}, without copies and unreadable posts"
    )
