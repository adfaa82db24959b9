"""Says in a sentence what an image shows, with a small vision-language model."""

import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from streams.hub import from_pretrained, loading, resolve
from streams.intake.decoding import BadImage, decode

_REQUEST = [
    {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Describe the image briefly."}]}
]
_one_at_a_time = threading.Lock()


@lru_cache(8)  # The student looks at what the verifier has just seen.
def caption(image: bytes, model: str) -> str:
    """Empty if the image is damaged."""
    try:
        picture = decode(image, 512).resize((512, 512))
    except BadImage:
        return ""
    with _one_at_a_time:
        processor, network = _load(model)
        prompt = processor.apply_chat_template(_REQUEST, add_generation_prompt=True)
        inputs = processor(text=prompt, images=[picture], do_image_splitting=False, return_tensors="pt")
        tokens = network.generate(
            **inputs, do_sample=False, max_new_tokens=30, stop_strings=".", tokenizer=processor.tokenizer
        )
    return str(processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)).strip()


def download_captioner(model: str) -> None:
    from huggingface_hub import snapshot_download

    source, commit = resolve(model)
    with loading("captioner", model):
        if not Path(source).is_dir():
            needed = ["*.json", "*.txt", "*.jinja", "*.safetensors"]
            snapshot_download(source, revision=commit, allow_patterns=needed)


@cache
def _load(model: str) -> tuple[Any, Any]:
    with loading("captioner", model):
        network = from_pretrained("AutoModelForImageTextToText", model, dtype="float32")
        return from_pretrained("AutoProcessor", model), network
