"""FND-CLIP's four pretrained encoders, all frozen."""

from collections.abc import Sequence
from typing import Any

import open_clip
import timm
import torch
from torch import Tensor, nn

from streams.core.failures import Refusal
from streams.fndclip.pretrained import Pretrained
from streams.hub import from_pretrained


class Bert(nn.Module):
    """The mean of BERT's last layer over a text's tokens."""

    def __init__(self, source: Pretrained) -> None:
        super().__init__()
        self.model = from_pretrained(
            "AutoModel", source.fetch(), use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        ).eval()

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class ClipLayers(nn.Module):
    """A CLIP tower's layers. open_clip's forward splits weights as it runs, which int8 cannot follow."""

    def __init__(self, layers: Sequence[Any], *, first_token_only: bool = False) -> None:
        super().__init__()
        self.layers, self.first_token_only = layers, first_token_only

    def forward(self, states: Tensor, mask: Tensor | None = None) -> Tensor:
        for layer in self.layers:
            states = states + layer.ls_1(layer.attn(layer.ln_1(states), attn_mask=mask))
            if self.first_token_only and layer is self.layers[-1]:
                states = states[:, :1]
            states = states + layer.ls_2(layer.mlp(layer.ln_2(states)))
        return states


class ClipText(nn.Module):
    """CLIP's text tower. It is causal, so it can stop at the end token where open_clip runs on to 77."""

    def __init__(self, clip: open_clip.CLIP) -> None:
        super().__init__()
        self.tokens, self.positions = clip.token_embedding, clip.positional_embedding
        self.layers = ClipLayers(clip.transformer.resblocks)
        self.norm, self.projection = clip.ln_final, clip.text_projection

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(ids.shape[1], device=ids.device)
        states = self.tokens(ids) + self.positions[places]
        future = torch.where(places[None, :] > places[:, None], -torch.inf, 0.0)
        states = self.layers(states, future.to(states.dtype))
        is_end = places == mask.sum(1, keepdim=True) - 1
        features: Tensor = self.norm((states * is_end[..., None]).sum(1)) @ self.projection
        return features


class ImageEncoder(nn.Module):
    """A ResNet or CLIP's image tower. It takes bytes, as [image, row, column, colour]."""

    def __init__(self, model: nn.Module, side: int, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.model, self.side = model.eval(), side
        self.mean = nn.Buffer(255 * torch.tensor(mean)[:, None, None])
        self.std = nn.Buffer(255 * torch.tensor(std)[:, None, None])

    def forward(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.model((pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std)
        return features


def load_resnet(source: Pretrained, side: int) -> ImageEncoder:
    model = timm.create_model(f"local-dir:{source.fetch()}", pretrained=True, num_classes=0)
    configuration = timm.data.resolve_model_data_config(model)
    return ImageEncoder(model, side, configuration["mean"], configuration["std"])


def load_clip(source: Pretrained) -> tuple[ClipText, ImageEncoder]:
    clip = open_clip.create_model(f"local-dir:{source.fetch()}", require_pretrained=True).eval()
    if not isinstance(clip, open_clip.CLIP) or getattr(clip.visual, "pool_type", None) != "tok":
        raise Refusal(f"{source.name} is not built like OpenAI's CLIP, with a ViT and a causal text tower")
    clip.visual.transformer = ClipLayers(clip.visual.transformer.resblocks, first_token_only=True)
    configuration = open_clip.get_model_preprocess_cfg(clip)
    side = configuration["size"][0]
    return ClipText(clip), ImageEncoder(clip.visual, side, configuration["mean"], configuration["std"])
