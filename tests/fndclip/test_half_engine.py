"""All of the GPU engine that a CPU can run: everything but CUDA graphs and NVIDIA's JPEG decoder."""

import io
from pathlib import Path

import pytest
from google.protobuf import text_format
from PIL import ExifTags, Image
from tritonclient.grpc.model_config_pb2 import ModelConfig

from streams.core.post import Content
from streams.fndclip.engines import half as half_engine
from streams.fndclip.scorer import Scorer
from streams.local.triton import MODEL_REPOSITORY


def test_it_scores_as_the_int8_engine_does(starter, scorer, photos):
    sideways, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(io.BytesIO(photos["sunset"])).rotate(90, expand=True).save(sideways, "JPEG", exif=exif)
    plain = [
        Content(text="A sailing boat on the sea at sunset", images=(photos["sunset"],)),
        Content(text="Look", images=(sideways.getvalue(),)),
        Content(text="The library is closed on Monday while the roof is repaired, the council said today."),
    ]
    damaged = [Content(text="Look", images=(photos["flooded-street"][:700],))]
    assert [half_engine._is_plain_jpeg(post.images[0]) for post in plain[:2]] == [True, False]

    half = Scorer(starter, "half")
    for posts in (plain, damaged):
        for ours, theirs in zip(half.score(posts), scorer.score(posts), strict=True):
            assert ours.risk == pytest.approx(theirs.risk, abs=0.05)
            assert ours.similarity == pytest.approx(theirs.similarity, abs=0.01)
            assert ours.skipped_images == theirs.skipped_images


def test_tritons_gpu_configuration_takes_the_same_requests():
    default, gpu = (
        text_format.Parse(Path(MODEL_REPOSITORY, "fndclip", name).read_text(), ModelConfig())
        for name in ("config.pbtxt", "configs/gpu.pbtxt")
    )
    for part in ("name", "backend", "input", "output", "dynamic_batching"):
        assert getattr(gpu, part) == getattr(default, part)
    assert gpu.parameters["engine"].string_value == "half"
