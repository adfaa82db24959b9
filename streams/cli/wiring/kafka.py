"""Kafka, as the settings describe it."""

from streams.kafka.cluster import Cluster
from streams.kafka.topics import Topics
from streams.settings import Settings


def open_cluster(settings: Settings) -> Cluster:
    topics = Topics(
        prefix=settings.topic_prefix,
        own_posts=settings.posts_topic,
        partitions=settings.partitions,
        label_retention_days=settings.label_retention_days,
        dead_letter_retention_days=settings.dead_letter_retention_days,
        max_post_bytes=settings.max_record_bytes,
    )
    return Cluster(settings.kafka_servers, topics)
