"""`factstream schema`"""

from typing import Annotated, Literal

import typer

Name = Literal["post", "label-event", "queue-item", "queue-removal", "decision"]


def schema(name: Annotated[Name, typer.Argument(show_default=False)]) -> None:
    """Print the JSON Schema of a record. Copies are in the repository's schemas/ folder.

    Example: factstream schema label-event
    """
    import json

    from streams.core.events import LabelEvent
    from streams.core.post import Post
    from streams.queue.decision import ModeratorDecision
    from streams.queue.items import QueueItem, Removal

    schemas = {
        "post": Post.model_json_schema,
        "decision": ModeratorDecision.model_json_schema,
        "label-event": LabelEvent.model_json_schema,
        "queue-item": QueueItem.model_json_schema,
        "queue-removal": Removal.model_json_schema,
    }
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schemas[name](), indent=2))
