"""The model card: what a bundle was trained on, how it scores, and where its threshold comes from."""

from collections.abc import Sequence

from streams.fndclip.bundle import BundleManifest
from streams.fndclip.evaluation.measures import Measures
from streams.fndclip.threshold import with_threshold
from streams.fndclip.training.examples import MAX_COPIES, EncodedPost


def write_card(
    manifest: BundleManifest,
    files: Sequence[str],
    train: Sequence[EncodedPost],
    measures: Measures,
    notes: str,
    seed: int,
) -> str:
    encoders = (manifest.encoding.bert, manifest.encoding.clip, manifest.encoding.resnet)
    scores = [f"| {name} | {value} |" for name, value in measures.headline().items()]
    lines = [
        "# FND-CLIP model card",
        "",
        "The risk chooses which posts get checked. It never shows that a post is false, and it does not",
        "carry over to traffic unlike the training posts.",
        "",
        *([notes.strip(), ""] if notes.strip() else []),
        "## Training",
        "",
        f"- Files: {', '.join(f'`{name}`' for name in files)}.",
        f"- {len(train):,} posts, {sum(example.fake for example in train):,} of them fake,"
        f" after keeping at most {MAX_COPIES} of any one image or text. Seed {seed}.",
        f"- Frozen encoders: {', '.join(f'`{encoder.name}`' for encoder in encoders if encoder)}.",
        f"- Languages: {', '.join(manifest.languages) or 'any'}. A post plainly in another is `unscored`.",
        "",
        "## Validation",
        "",
        f"{measures.posts:,} posts, which also chose the epoch and the calibration, so these scores flatter.",
        "",
        "| measure | value (95% interval) |",
        "| --- | --- |",
        *scores,
        "",
    ]
    return with_threshold("\n".join(lines), manifest.threshold, measures.escalated, "the validation posts")
