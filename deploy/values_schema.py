"""The schema of the chart's values. It knows the settings' names and types, so Helm refuses a wrong one."""

from typing import Any

from streams.settings import Settings

Schema = dict[str, Any]

_SET_BY_THE_CHART = {"home", "config", "engine", "require_gpu", "serve_model", "metrics_host"}
# A webhook's URL often has its token in the path, where it cannot be told from the rest.
_ALWAYS_SECRET = ("_password", "_secret", "_key", "_token", "_file", "webhook_url", "database_url")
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
_ADDRESSES: Schema = {"type": "string", "pattern": r"^( *[^\s/@,]+:\d{1,5} *(,|$))+$"}
_LABELS: Schema = {"type": "object", "additionalProperties": _TEXT}
# The API server checks what is inside these.
_OBJECT: Schema = {"type": "object"}
_OBJECTS: Schema = {"type": "array", "items": _OBJECT}


def values_schema() -> Schema:
    declared = Settings.model_json_schema()
    # The chart runs Triton itself, on fixed ports and without TLS.
    names = {
        name for name in declared["properties"].keys() - _SET_BY_THE_CHART if not name.startswith("triton_")
    }
    ports = {name for name in names if name.endswith("_port")}
    types = {
        name: _type(declared["properties"][name])
        for name in sorted(names)
        if not name.endswith(_ALWAYS_SECRET)
    }
    types |= {name: types[name] | {"minimum": 1} for name in ports} | {"kafka_servers": _ADDRESSES}
    reference = _only(name=_NAME, key=_NAME) | {"required": ["name", "key"]}
    image = _only(repository=_NAME, tag=_TEXT)
    scaled = {"replicas": _COUNT, "scaling": _only(maxReplicas=_POSITIVE, lag=_POSITIVE)}
    return {"$schema": "http://json-schema.org/draft-07/schema#", "$defs": declared["$defs"]} | _only(
        images=_only(
            workers=image,
            triton=image,
            pullPolicy={"enum": ["Always", "IfNotPresent", "Never"]},
            pullSecrets=_OBJECTS,
        ),
        settings=_only(**types) | {"required": ["kafka_servers"]},
        secrets=_only() | {"patternProperties": {_any_of(names - _NEVER_SECRET - ports): reference}},
        offline=_FLAG,
        env=_OBJECTS,
        serviceAccountName=_TEXT,
        podLabels=_LABELS,
        podSecurityContext=_OBJECT,
        extraVolumes=_OBJECTS,
        extraVolumeMounts=_OBJECTS,
        volume=_only(
            existingClaim=_TEXT,
            storageClass=_TEXT,
            accessMode={"enum": ["ReadWriteMany", "ReadWriteOnce"]},
            size=_SIZE,
        ),
        triton=_part(**scaled, gpus={"enum": [0, 1]}, halfEngine=_FLAG, sharedMemory=_SIZE),
        screen=_part(**scaled),
        verify=_part(**scaled),
        queue=_part(replicas=_COUNT),
        trends=_part(replicas=_COUNT),
        deliver=_part(replicas=_COUNT),
        follow=_part(
            platform={"enum": ["jetstream", "mastodon"]},
            url=_TEXT | {"not": {"pattern": "access_token"}},
            replicas={"enum": [0, 1]},
        ),
        prepare=_part(),
        evidenceSync=_part(public=_FLAG, schedule=_NAME),
        toolbox=_part(replicas=_COUNT),
        keda=_only(enabled=_FLAG),
        monitoring=_only(enabled=_FLAG, labels=_LABELS, dashboards=_FLAG),
        networkPolicy=_only(enabled=_FLAG, metricsFrom=_OBJECTS),
        **{"global": _OBJECT},  # Helm adds it to a subchart's values.
    )


def _type(setting: Schema) -> Schema:
    """Without what may differ from one machine to the next, or only describes."""
    return {key: value for key, value in setting.items() if key not in {"title", "description", "default"}}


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
