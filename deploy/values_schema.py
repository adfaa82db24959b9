"""The schema of the chart's values. It knows the settings' names, so Helm refuses a misspelt one."""

from typing import Any

from streams.settings import Settings

Schema = dict[str, Any]

_SET_BY_THE_CHART = {
    "home",
    "config",
    "engine",
    "serve_model",
    "triton_url",
    "triton_metrics_port",
    "metrics_host",
}
# The templates read these, and cannot read a Secret.
_NEVER_SECRET = {
    "kafka_servers",
    "kafka_sasl_mechanism",
    "kafka_tls",
    "topic_prefix",
    "posts_topic",
    "start_from",
}

_TEXT: Schema = {"type": "string"}
_NAME: Schema = {"type": "string", "minLength": 1}
_FLAG: Schema = {"type": "boolean"}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_POSITIVE: Schema = {"type": "integer", "minimum": 1}
_SIZE: Schema = {"type": "string", "pattern": "^[0-9.]+[MGT]i?$"}
_LABELS: Schema = {"type": "object", "additionalProperties": _TEXT}
# The API server checks what is inside these.
_OBJECT: Schema = {"type": "object"}
_OBJECTS: Schema = {"type": "array", "items": _OBJECT}


def values_schema() -> Schema:
    names = Settings.model_fields.keys() - _SET_BY_THE_CHART
    secret = {name for name in names if name.endswith(("_password", "_secret", "_key", "_file"))}
    ports = {name for name in names if name.endswith("_port")}
    reference = _only(name=_NAME, key=_NAME) | {"required": ["name", "key"]}
    image = _only(repository=_NAME, tag=_TEXT)
    scaled = {"replicas": _COUNT, "scaling": _only(maxReplicas=_POSITIVE, lag=_POSITIVE)}
    return {"$schema": "http://json-schema.org/draft-07/schema#"} | _only(
        images=_only(
            workers=image,
            triton=image,
            pullPolicy={"enum": ["Always", "IfNotPresent", "Never"]},
            pullSecrets=_OBJECTS,
        ),
        settings=_only(**{name: _POSITIVE if name in ports else {} for name in sorted(names - secret)})
        | {"required": ["kafka_servers"]},
        secrets=_only() | {"patternProperties": {_any_of(names - _NEVER_SECRET - ports): reference}},
        offline=_FLAG,
        env=_OBJECTS,
        volume=_only(
            existingClaim=_TEXT,
            storageClass=_TEXT,
            accessMode={"enum": ["ReadWriteMany", "ReadWriteOnce"]},
            size=_SIZE,
        ),
        triton=_part(**scaled, gpus={"enum": [0, 1]}, halfEngine=_FLAG, sharedMemory=_SIZE),
        screen=_part(**scaled),
        verify=_part(**scaled),
        queue=_part(replicas=_COUNT, volume=_only(storageClass=_TEXT, size=_SIZE)),
        deliver=_part(replicas=_COUNT),
        prepare=_part(),
        evidenceSync=_part(public=_FLAG, schedule=_NAME),
        toolbox=_part(replicas=_COUNT),
        keda=_only(enabled=_FLAG),
        monitoring=_only(enabled=_FLAG, labels=_LABELS, dashboards=_FLAG),
        networkPolicy=_only(enabled=_FLAG, metricsFrom=_OBJECTS),
        **{"global": _OBJECT},  # Helm adds it to a subchart's values.
    )


def _part(**own: Schema) -> Schema:
    return _only(
        **own,
        resources=_OBJECT,
        nodeSelector=_LABELS,
        tolerations=_OBJECTS,
        affinity=_OBJECT,
        podAnnotations=_LABELS,
    )


def _only(**properties: Schema) -> Schema:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _any_of(names: set[str]) -> str:
    return f"^({'|'.join(sorted(names))})$"
