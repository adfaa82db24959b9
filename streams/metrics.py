"""Every metric, with its meaning. Each label takes its values from a small fixed set, or from partitions."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200, 86400)

LABELS = Counter("factstream_labels", "Label events committed.", ["stage", "label"])
REASONS = Counter("factstream_label_reasons", "Label events that give a reason.", ["label", "reason"])
RISK = Histogram(
    "factstream_risk", "Risks of screened posts.", buckets=(*(n / 10 for n in range(1, 10)), 0.99, 0.999, 1)
)
DEAD_LETTERS = Counter("factstream_dead_letters", "Dead letters committed.", ["stage", "cause"])
RECORDS_EXPIRED = Counter(
    "factstream_records_expired", "Records that retention removed before they were read.", ["stage"]
)
SKIPPED = Counter("factstream_skipped", "Records that hold no post, such as likes, committed.", ["kind"])
STALLED_SECONDS = Gauge("factstream_stalled_seconds", "How long the oldest work has gone without an end.")
STUCK = Gauge("factstream_stuck", "1 while this worker's liveness check fails.")
OUTAGES = Counter("factstream_outages", "Times that work had to wait for a service.", ["service"])
BATCH_SIZE = Histogram(
    "factstream_batch_size", "Records in a batch.", ["stage"], buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256)
)
STAGE_SECONDS = Histogram(
    "factstream_stage_seconds", "Time that a stage took over a batch.", ["stage"], buckets=_SECONDS
)
POST_TO_LABEL_SECONDS = Histogram(
    "factstream_post_to_label_seconds",
    "Time from the timestamp of a post's record to the commit of its label.",
    ["stage"],
    buckets=_SECONDS,
)
CONSUMER_LAG = Gauge(
    "factstream_consumer_lag",
    "Offsets between what is committed and the end of a partition that this worker owns.",
    ["stage", "partition"],
)

FIREHOSE_RECORDS = Counter("factstream_firehose_records", "Records that a follower committed.")
FIREHOSE_LAG_SECONDS = Gauge(
    "factstream_firehose_lag_seconds", "How old a firehose's latest message was when Kafka confirmed it."
)
FIREHOSE_GAPS = Counter("factstream_firehose_gaps", "Times that a firehose could not replay what was missed.")

SIGHTINGS = Counter("factstream_sightings", "Records of the sightings topic that the trends worker read.")
TREND_CLUSTERS = Gauge("factstream_trend_clusters", "Clusters of like posts in the window.", ["kind"])
TREND_THRESHOLD = Gauge("factstream_trend_threshold", "The authors that a claim needs to be spreading.")
TRENDS_RAISED = Counter(
    "factstream_trends_raised", "Spreading claims that were sent to be checked.", ["kind"]
)
TRENDS_WAITING = Gauge("factstream_trends_waiting", "Spreading claims that trends_per_day holds back.")

EVIDENCE_PASSAGES = Gauge("factstream_evidence_passages", "Passages in the evidence index.", ["kind"])
EVIDENCE_CHANGED = Gauge("factstream_evidence_changed_timestamp_seconds", "When the evidence last changed.")

REASONER_CALLS = Counter("factstream_reasoner_calls", "Calls to the reasoner's model.", ["reasoner"])
REASONER_TOKENS = Counter("factstream_reasoner_tokens", "Tokens that an endpoint counted.", ["direction"])
VERDICTS_REUSED = Counter("factstream_verdicts_reused", "Escalations answered by the check of a copy.")
RATIONALES = Counter(
    "factstream_rationales", "The student's rationales: written, late or failed.", ["outcome"]
)

QUEUE_ITEMS = Gauge("factstream_queue_items", "Posts that await review.", ["label"])
QUEUE_OLDEST_SECONDS = Gauge(
    "factstream_queue_oldest_seconds", "How long the oldest item has awaited review."
)
QUEUE_CLAIMS = Gauge("factstream_queue_claims", "Claims that have a post which awaits review.")
QUEUE_UNPUBLISHED_SECONDS = Gauge(
    "factstream_queue_unpublished_seconds", "How long the oldest change has waited for the queue topic."
)
INHERITING_POSTS = Gauge(
    "factstream_inheriting_posts", "Posts that inherit a decision which was made in the last hour."
)
DECISIONS = Counter("factstream_decisions", "Moderators' decisions.", ["verdict", "decision"])
VERDICTS_OVERTURNED = Counter(
    "factstream_verdicts_overturned", "Verdicts that a moderator decided against.", ["verdict"]
)
DELIVERIES = Counter("factstream_deliveries", "Attempts to deliver to a receiver.", ["receiver", "outcome"])

DATABASE_BYTES = Gauge("factstream_database_bytes", "The size of the database, without its write-ahead log.")
DATABASE_TRANSACTION_SECONDS = Histogram(
    "factstream_database_transaction_seconds",
    "Time that a read or a write took, with its waits for a connection and for locks.",
    ["kind"],
    buckets=_SECONDS,
)
