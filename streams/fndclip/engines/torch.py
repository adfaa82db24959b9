"""The reference engine: the torch module itself, on a GPU if there is one."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from streams.fndclip.bundle import Bundle
from streams.fndclip.engines.interface import Features, HeadRunner
from streams.fndclip.head import load_head
from streams.fndclip.network import Backbone, PaddedText
from streams.fndclip.preprocess import Pixels, Tokens

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class TorchEncoders:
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
    head = load_head(bundle)

    @torch.inference_mode()
    def run_head(posts: Sequence[tuple[Features, Features]]) -> Iterable[Sequence[Features]]:
        outputs = head(*(torch.from_numpy(np.concatenate(rows)) for rows in zip(*posts, strict=True)))
        ends = np.cumsum([len(texts) for texts, _ in posts])[:-1]
        return zip(*(np.split(output.numpy(), ends) for output in outputs), strict=True)

    return run_head


def stack(images: Sequence[Pixels]) -> list[torch.Tensor]:
    sizes = [image.resnet for image in images], [image.clip for image in images]
    return [torch.from_numpy(np.stack(pixels)).to(DEVICE) for pixels in sizes]


def pad(texts: Sequence[list[int]], device: str = "cpu") -> PaddedText:
    """To the longest text, and no further."""
    ids = [torch.tensor(text) for text in texts]
    mask = pad_sequence([torch.ones_like(text) for text in ids], batch_first=True)
    return pad_sequence(ids, batch_first=True).to(device), mask.to(device)
