"""The reference engine: the torch module itself, on a GPU if there is one."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
import torch

from streams.fndclip.bundle import Bundle
from streams.fndclip.engines.interface import Features, HeadRunner
from streams.fndclip.head import load_head
from streams.fndclip.network import Backbone, PaddedText
from streams.fndclip.preprocess import Pixels, Tokens

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class TorchEncoders:
    batch_size = 64

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone.to(DEVICE).eval()

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[Tokens]) -> Features:
        for_bert = pad([text.bert for text in texts], DEVICE)
        for_clip = pad([text.clip for text in texts], DEVICE)
        return self._backbone.encode_text(for_bert, for_clip).cpu().numpy()

    @torch.inference_mode()
    def encode_images(self, images: Sequence[Pixels]) -> Features:
        return self._backbone.encode_image(*stack(images)).cpu().numpy()


def torch_head(bundle: Bundle) -> HeadRunner:
    head = load_head(bundle).to(DEVICE)

    @torch.inference_mode()
    def run_head(posts: Sequence[tuple[Features, Features]]) -> Iterable[Sequence[Features]]:
        inputs = (torch.from_numpy(np.concatenate(rows)).to(DEVICE) for rows in zip(*posts, strict=True))
        outputs = [output.cpu().numpy() for output in head(*inputs)]
        starts = itertools.accumulate((len(texts) for texts, _ in posts), initial=0)
        return [[output[start:end] for output in outputs] for start, end in itertools.pairwise(starts)]

    return run_head


def stack(images: Sequence[Pixels]) -> list[torch.Tensor]:
    sizes = [image.resnet for image in images], [image.clip for image in images]
    return [torch.from_numpy(np.stack(pixels)).to(DEVICE) for pixels in sizes]


def pad(texts: Sequence[list[int]], device: str = "cpu", width: int = 0) -> PaddedText:
    """To the longest text, or to `width` if that is more."""
    lengths = np.array(list(map(len, texts)))
    mask = np.arange(max(int(lengths.max()), width)) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = list(itertools.chain.from_iterable(texts))
    return torch.from_numpy(ids).to(device), torch.from_numpy(mask).to(device).long()
