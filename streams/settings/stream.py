"""Settings of Kafka, the screen and the workers."""

import re
import sys
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from streams.core.fields import Frozen


def _check_addresses(addresses: str) -> str:
    for address in addresses.split(","):
        found = re.fullmatch(r"[^\s/@]+:(\d{1,5})", address.strip())
        if not found or not 0 < int(found[1]) < 2**16:
            raise ValueError("write an address as host:port, with a port from 1 to 65535")
    return addresses.replace(" ", "")


Address = Annotated[str, AfterValidator(_check_addresses)]
Port = Annotated[int, Field(ge=0, le=65535)]


class StreamSettings(Frozen):
    kafka_servers: Address = "127.0.0.1:9092"
    topic_prefix: str = Field("factstream", pattern=r"^[\w.-]+$")
    posts_topic: str | None = Field(None, pattern=r"^[\w.-]+$")
    partitions: int = Field(4, gt=0)
    topic_retention_days: float = Field(30, gt=0)
    label_retention_days: float = Field(365, gt=0)
    dead_letter_retention_days: float = Field(14, gt=0)

    triton_url: Address = "127.0.0.1:8001"
    serve_model: Literal["triton", "worker"] = "triton" if sys.platform == "linux" else "worker"
    engine: Literal["int8", "torch", "half"] = "int8"
    require_gpu: bool = Field(False, description="Refuse to serve the `torch` engine on the CPU.")

    bert_encoder: str = "google-bert/bert-base-uncased"
    resnet_encoder: str = "timm/resnet50.a1_in1k"
    clip_encoder: str = "timm/vit_base_patch32_clip_224.openai"

    screen_batch_size: int = Field(16, gt=0, le=64)
    screen_window: int = Field(2, gt=0)
    verify_window: int = Field(2, gt=0)

    start_from: Literal["oldest", "newest"] = Field(
        "oldest", description="Where in the posts topic the screen starts, while its group has no offsets."
    )
    stuck_seconds: float | None = Field(
        None, gt=0, description="Unset: 600, or for a verifier with an endpoint, 15 of its timeouts if more."
    )

    metrics_host: str = "127.0.0.1"
    screen_metrics_port: Port = 9464
    verify_metrics_port: Port = 9465
    queue_metrics_port: Port = 9466
    deliver_metrics_port: Port = 9467
    follow_metrics_port: Port = 9468
    trends_metrics_port: Port = 9469
    triton_metrics_port: Port = 8002
