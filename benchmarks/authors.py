"""FND-CLIP's encoders as the paper runs them: eager float32 torch, ResNet-101, and BERT at 300 tokens.

Only their time matters here, so the ResNet's weights are random and the small head is left out.
"""

import io

import open_clip
import timm
import torch
from PIL import Image
from torch.nn import functional

from streams.core.post import Content
from streams.fndclip.bundle import Bundle
from streams.fndclip.encoders import Bert
from streams.fndclip.engines.torch import pad
from streams.fndclip.preprocess import Preprocessor

TOKENS = 300


class PaperEncoders:
    def __init__(self, bundle: Bundle) -> None:
        encoding = bundle.manifest.encoding
        self._bert, self._resnet = Bert(encoding.bert), timm.create_model("resnet101", num_classes=0).eval()
        self._clip = open_clip.create_model(f"local-dir:{encoding.clip.fetch()}").eval()
        self._tokens = Preprocessor(encoding).tokens
        self._transform = open_clip.image_transform(224, is_train=False)

    @torch.inference_mode()
    def __call__(self, posts: list[Content]) -> None:
        pixels = torch.stack([self._transform(Image.open(io.BytesIO(post.images[0]))) for post in posts])
        tokens = pad([each.bert for each in self._tokens([post.text for post in posts])])
        self._bert(*(functional.pad(rows, (0, TOKENS - rows.shape[1])) for rows in tokens))
        self._clip.encode_text(open_clip.tokenize([post.text for post in posts]))
        self._resnet(pixels)
        self._clip.encode_image(pixels)
