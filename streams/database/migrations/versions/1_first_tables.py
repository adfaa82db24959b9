"""The first tables."""

import uuid

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None


def upgrade() -> None:
    op.create_table(
        "calls",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_calls_at", "calls", ["at"])
    op.create_table(
        "claim_keys",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("claim_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_claim_keys_claim_id", "claim_keys", ["claim_id"])
    op.create_table(
        "claim_matches",
        sa.Column("claim_id", sa.Text(), nullable=False),
        sa.Column("post", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("claim_id", "post"),
    )
    op.create_index("ix_claim_matches_post", "claim_matches", ["post"])
    op.create_table(
        "claims",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("text", sa.LargeBinary()),
        sa.Column("post", sa.LargeBinary()),
        sa.Column("author", sa.LargeBinary()),
        sa.Column("copy_key", sa.Text()),
        sa.Column("is_redacted", sa.Boolean(), nullable=False),
        sa.Column("decision", sa.LargeBinary()),
        sa.Column("is_reversed", sa.Boolean(), nullable=False),
        sa.Column("images", sa.LargeBinary()),
        sa.Column("changed_at", sa.BigInteger(), nullable=False),
        sa.Column("look_back", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_claims_author", "claims", ["author"])
    op.create_index("ix_claims_changed_at", "claims", ["changed_at"])
    _index_where_set("claims", "look_back")
    op.create_index("ix_claims_post", "claims", ["post"])
    op.create_table(
        "dead_letters",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("post", sa.LargeBinary()),
        sa.Column("author", sa.LargeBinary()),
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
        sa.Column("failed_at", sa.BigInteger(), nullable=False),
        sa.Column("is_retried", sa.Boolean(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_dead_letters_author", "dead_letters", ["author"])
    op.create_index("ix_dead_letters_failed_at", "dead_letters", ["failed_at"])
    op.create_index("ix_dead_letters_post", "dead_letters", ["post"])
    op.create_table(
        "decisions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("post", sa.LargeBinary()),
        sa.Column("claim_id", sa.Text()),
        sa.Column("decided_at", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_decisions_claim_id", "decisions", ["claim_id"])
    op.create_index("ix_decisions_decided_at", "decisions", ["decided_at"])
    op.create_index("ix_decisions_post", "decisions", ["post"])
    op.create_table(
        "erasures",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("moderator", sa.LargeBinary()),
        sa.Column("posts", sa.Integer()),
        sa.PrimaryKeyConstraint("key", "kind", "at"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("labeled_at", sa.BigInteger(), nullable=False),
        sa.Column("author", sa.BigInteger()),
        sa.Column("post", sa.LargeBinary(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("post", "id"),
    )
    _index_where_set("events", "author")
    op.create_index("ix_events_labeled_at", "events", ["labeled_at"])
    op.create_table(
        "findings",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("post", sa.LargeBinary(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("finding", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_findings_at", "findings", ["at"])
    op.create_index("ix_findings_post", "findings", ["post"])
    op.create_table(
        "hourly_counts",
        sa.Column("hour", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("posts", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("hour", "label", "reason", "language"),
    )
    op.create_table(
        "installation",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("is_bound", sa.Boolean(), nullable=False),
        sa.Column("started_at", sa.BigInteger()),
        sa.Column("upgraded_at", sa.BigInteger()),
        sa.Column("removed_before", sa.BigInteger()),
        sa.Column("publisher", sa.BigInteger(), nullable=False),
        sa.Column("claims_revision", sa.BigInteger(), nullable=False),
        sa.Column("evidence_revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "items",
        sa.Column("post", sa.LargeBinary(), nullable=False),
        sa.Column("post_id", sa.LargeBinary(), nullable=False),
        sa.Column("claim_id", sa.Text(), nullable=False),
        sa.Column("tier", sa.Integer(), nullable=False),
        sa.Column("risk", sa.Double(), nullable=False),
        sa.Column("labeled_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("post"),
    )
    op.create_index("ix_items_claim_id", "items", ["claim_id"])
    op.create_index("ix_items_expires_at", "items", ["expires_at"])
    op.create_table(
        "positions",
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("partition", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("next_offset", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("topic", "partition"),
    )
    op.create_table(
        "posts",
        sa.Column("post", sa.LargeBinary(), nullable=False),
        sa.Column("event", sa.BigInteger()),
        sa.Column("label", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("language", sa.Text()),
        sa.Column("labeled_at", sa.BigInteger(), nullable=False),
        sa.Column("claim_id", sa.Text()),
        sa.Column("decision", sa.Text()),
        sa.Column("decided_at", sa.BigInteger()),
        sa.Column("is_inherited", sa.Boolean(), nullable=False),
        sa.Column("judged", sa.Text()),
        sa.Column("waited_seconds", sa.Double()),
        sa.Column("entry", sa.LargeBinary()),
        sa.Column("mark", sa.Text()),
        sa.Column("published", sa.Text()),
        sa.Column("changed_at", sa.BigInteger()),
        sa.Column("redacted_at", sa.BigInteger()),
        sa.Column("recheck", sa.Text()),
        sa.PrimaryKeyConstraint("post"),
    )
    _index_where_set("posts", "changed_at")
    _index_where_set("posts", "claim_id")
    _index_where_set("posts", "decided_at")
    op.create_index("ix_posts_labeled_at", "posts", ["labeled_at"])
    _index_where_set("posts", "recheck")
    _index_where_set("posts", "redacted_at")
    op.create_table(
        "rechecks",
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("sent_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("event_id"),
    )
    op.create_index("ix_rechecks_sent_at", "rechecks", ["sent_at"])
    op.create_table(
        "samples",
        sa.Column("post", sa.LargeBinary(), nullable=False),
        sa.Column("labeled_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("post"),
    )
    op.create_index("ix_samples_labeled_at", "samples", ["labeled_at"])
    first_row = "(id, is_bound, publisher, claims_revision, evidence_revision) VALUES (:id, false, 0, 0, 0)"
    op.execute(sa.text(f"INSERT INTO installation {first_row}").bindparams(id=uuid.uuid4().hex))


def _index_where_set(table: str, column: str) -> None:
    is_set = sa.text(f"{column} IS NOT NULL")
    op.create_index(f"ix_{table}_{column}", table, [column], sqlite_where=is_set, postgresql_where=is_set)
