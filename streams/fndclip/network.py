"""FND-CLIP (Zhou et al., 2022) as one torch module: four frozen encoders, and the head that is trained."""

import torch
from torch import Tensor, nn

from streams.fndclip.bundle import Bundle, Encoding
from streams.fndclip.encoders import Bert, load_clip, load_resnet
from streams.fndclip.head import load_head

PaddedText = tuple[Tensor, Tensor]
"""Token ids, and the mask that tells them from padding."""


class Backbone(nn.Module):
    def __init__(self, encoding: Encoding) -> None:
        super().__init__()
        self.bert = Bert(encoding.bert)
        self.clip_text, self.clip_image = load_clip(encoding.clip)
        self.resnet = load_resnet(encoding.resnet, encoding.resnet_side) if encoding.resnet else None

    def encode_text(self, for_bert: PaddedText, for_clip: PaddedText) -> Tensor:
        return torch.cat([self.bert(*for_bert), self.clip_text(*for_clip)], 1)

    def encode_image(self, for_resnet: Tensor, for_clip: Tensor) -> Tensor:
        assert self.resnet, "a model trained on text alone is given no images"
        return torch.cat([self.resnet(for_resnet), self.clip_image(for_clip)], 1)


class FndClip(nn.Module):
    """Engines call the parts one by one, so that a repeated or absent text or image costs nothing."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        self.backbone = Backbone(bundle.manifest.encoding)
        self.head = load_head(bundle)

    def forward(
        self, text: tuple[PaddedText, PaddedText], image: tuple[Tensor, Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For each pair of a text and an image: the risk, their similarity, and the modality weights."""
        outputs: tuple[Tensor, Tensor, Tensor] = self.head(
            self.backbone.encode_text(*text), self.backbone.encode_image(*image)
        )
        return outputs
