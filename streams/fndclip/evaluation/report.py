"""An evaluation as one HTML file, which loads nothing from anywhere."""

import base64
from pathlib import Path

import jinja2
import numpy as np

from streams.fndclip.evaluation import charts
from streams.fndclip.evaluation.measures import Measures
from streams.fndclip.evaluation.results import Mistake, ScreenResults
from streams.intake.decoding import scale_down
from streams.intake.images import ImageLoader

_THUMBNAIL_BYTES = 40_000


async def render_report(
    results: ScreenResults, measures: Measures, model: str, source: str, images: ImageLoader
) -> str:
    async def illustrated(mistakes: list[Mistake]) -> list[tuple[Mistake, tuple[bytes, ...]]]:
        loaded = await images.load_all(mistake.post for mistake in mistakes)
        return [
            (mistake, scale_down(content.images, _THUMBNAIL_BYTES * len(content.images)))
            for mistake, (content, _) in zip(mistakes, loaded, strict=True)
        ]

    truth, risk = np.array(results.fake), np.array(results.risks)
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return pages.get_template("report.html").render(
        model=model,
        source=source,
        measures=measures,
        unscored=results.unscored,
        charts={
            "Precision and recall": charts.precision_recall(truth, risk, measures.threshold),
            "Calibration": charts.calibration(truth, risk),
            "Recall against budget": charts.recall_by_budget(truth, risk, measures.threshold),
        },
        mistakes={
            "Real posts with the highest risk": await illustrated(results.mistakes(fake=False)),
            "Fake posts with the lowest risk": await illustrated(results.mistakes(fake=True)),
        },
    )
