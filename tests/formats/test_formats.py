"""What any release has stored must open in this one. Add a file for each new version, and change none."""

import json
from pathlib import Path
from typing import get_args

import jsonschema
import pytest

from streams.cli.schema import Name, schema
from streams.core.erasure import Erasure
from streams.core.events import Escalation, LabelEvent
from streams.core.sighting import Sighting
from streams.firehose.cursors import StoredCursor
from streams.queue.binding import Binding
from streams.queue.decision import ModeratorDecision
from streams.queue.items import QueueItem, Removal

HERE = Path(__file__).parent
SCHEMAS = HERE.parent.parent / "schemas"
MODELS = {
    "label-event": LabelEvent,
    "escalation": Escalation,
    "queue-item": QueueItem,
    "queue-removal": Removal,
    "decision": ModeratorDecision,
    "erasure": Erasure,
    "binding": Binding,
    "cursor": StoredCursor,
    "sighting": Sighting,
}


def holds(whole, part):
    """A later release may add keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part, strict=True))
    return whole == part


@pytest.mark.parametrize("name", MODELS)
def test_stored_records_of_every_version_open_whole(name):
    model = MODELS[name]
    for version in range(1, model.model_fields["schema_version"].default + 1):
        lines = (HERE / f"{name}-{version}.jsonl").read_text().splitlines()
        assert lines
        for line in lines:
            opened = model.model_validate_json(line).model_dump(mode="json")
            assert holds(opened, json.loads(line))
            if name in get_args(Name):
                jsonschema.validate(opened, json.loads((SCHEMAS / f"{name}.json").read_text()))


@pytest.mark.parametrize("name", get_args(Name))
def test_the_published_schemas_are_those_of_the_models(name, capsys):
    schema(name)
    assert capsys.readouterr().out == (SCHEMAS / f"{name}.json").read_text(), "run `make generated`"


def test_the_example_posts_fit_their_schema(examples):
    for line in (examples / "posts.jsonl").read_text().splitlines():
        jsonschema.validate(json.loads(line), json.loads((SCHEMAS / "post.json").read_text()))
