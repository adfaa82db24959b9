"""Builds the Kafka cluster's client."""

from streams.app.tls import tls_context
from streams.kafka.admin.topics import Topics
from streams.kafka.cluster import Cluster
from streams.kafka.security import Login, Security
from streams.settings import Settings


def open_cluster(settings: Settings) -> Cluster:
    topics = Topics(
        prefix=settings.topic_prefix,
        own_posts=settings.posts_topic,
        partitions=settings.partitions,
        retention_days=settings.topic_retention_days,
        queue_days=settings.queue_days,
        trend_days=settings.trend_window_hours / 24,
        label_retention_days=settings.label_retention_days,
        dead_letter_retention_days=settings.dead_letter_retention_days,
        max_post_bytes=settings.max_record_bytes,
        fits_hosted_clusters="max_record_bytes" not in settings.model_fields_set,
    )
    return Cluster(settings.kafka_servers, topics, _security(settings))


def _security(settings: Settings) -> Security:
    files = settings.kafka_ca_file, settings.kafka_certificate_file, settings.kafka_key_file
    tls = tls_context("kafka", *files, settings.kafka_key_password) if settings.kafka_uses_tls else None
    if settings.kafka_sasl_mechanism and settings.kafka_user and settings.kafka_password:
        return Security(
            tls, Login(settings.kafka_sasl_mechanism, settings.kafka_user, settings.kafka_password)
        )
    return Security(tls)
