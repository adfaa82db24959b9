"""Writes the files of deploy/ and helm/ that are made from others: python -m deploy.generate"""

import json
from pathlib import Path

from deploy.dashboards import dashboards
from deploy.values_schema import values_schema

DEPLOY = Path(__file__).parent
CHART = DEPLOY.parent / "helm/factstream"


def generated() -> dict[Path, str]:
    # A chart can read only its own folder, so it gets copies.
    files = {
        CHART / "values.schema.json": _json(values_schema()),
        CHART / "files/alerts.yaml": (DEPLOY / "prometheus/alerts.yaml").read_text("utf-8"),
    }
    for name, dashboard in dashboards().items():
        for folder in (DEPLOY / "grafana/dashboards", CHART / "files"):
            files[folder / f"{name}.json"] = _json(dashboard)
    return files


def _json(content: object) -> str:
    return json.dumps(content, indent=1) + "\n"


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
