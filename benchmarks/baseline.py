"""What a user would do instead: the same four encoders in float32 ONNX Runtime, in process.

Batches of 8, each text tower padded to the batch's longest text, and open_clip's preprocessing.
"""

import io
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import open_clip
import torch
from PIL import Image

from streams.cache import built_once
from streams.core.post import Content
from streams.fndclip.bundle import Bundle
from streams.fndclip.encoders import Bert, load_clip, load_resnet
from streams.fndclip.engines.int8_export import export_head, text_graph
from streams.fndclip.engines.torch import pad
from streams.fndclip.preprocess import Preprocessor
from streams.int8.export import to_onnx
from streams.text.normalize import fndclip_text

BATCH = 8


class Baseline:
    def __init__(self, bundle: Bundle) -> None:
        folder = built_once(f"baseline-{bundle.version}", lambda folder: _export(bundle, folder))
        options = onnxruntime.SessionOptions()
        # With five sessions on the same cores, one's idle threads must not spin while the next one works.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._sessions = {
            path.stem: onnxruntime.InferenceSession(path, options) for path in folder.glob("*.onnx")
        }
        self._tokens = Preprocessor(bundle.manifest.encoding).tokens
        self._transform = open_clip.image_transform(224, is_train=False)

    def __call__(self, posts: list[Content], resnet_side: int) -> list[float]:
        return [
            risk
            for at in range(0, len(posts), BATCH)
            for risk in self._batch(posts[at : at + BATCH], resnet_side)
        ]

    def _batch(self, posts: list[Content], resnet_side: int) -> np.ndarray:
        tokens = self._tokens([fndclip_text(post.text) for post in posts])
        pixels = torch.stack(
            [self._transform(Image.open(io.BytesIO(post.images[0])).convert("RGB")) for post in posts]
        )
        smaller = torch.nn.functional.interpolate(pixels, resnet_side)
        text = [
            self._run("bert", *pad([t.bert for t in tokens])),
            self._run("clip_text", *pad([t.clip for t in tokens])),
        ]
        image = [self._run("resnet", smaller), self._run("clip_image", pixels)]
        return self._run("head", np.hstack(text), np.hstack(image))

    def _run(self, part: str, *inputs) -> np.ndarray:
        session = self._sessions[part]
        feed = {node.name: np.asarray(x) for node, x in zip(session.get_inputs(), inputs, strict=True)}
        return session.run(None, feed)[0]


def _export(bundle: Bundle, folder: Path) -> None:
    encoding, pixels = bundle.manifest.encoding, [torch.ones(2, 3, 224, 224)]
    clip_text, _ = load_clip(encoding.clip)
    clip_image = open_clip.create_model(f"local-dir:{encoding.clip.fetch()}").visual
    onnx.save(text_graph(Bert(encoding.bert)), folder / "bert.onnx")
    onnx.save(text_graph(clip_text), folder / "clip_text.onnx")
    onnx.save(to_onnx(clip_image, pixels, [0]), folder / "clip_image.onnx")
    onnx.save(to_onnx(load_resnet(encoding.resnet, 224).model, pixels, [0, 2, 3]), folder / "resnet.onnx")
    export_head(bundle, folder / "head.onnx")
