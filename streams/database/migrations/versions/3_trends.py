"""Spreading claims, and their posts."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "3", "2"


def upgrade() -> None:
    op.create_table(
        "trends",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("raised_at", sa.BigInteger(), nullable=False, index=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("centre", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "trend_posts",
        sa.Column("post", sa.LargeBinary(), primary_key=True),
        sa.Column("trend", sa.Text(), nullable=False),
        sa.Column("content_hash", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.BigInteger(), nullable=False, index=True),
        sa.Column("typicality", sa.Double(), nullable=False),
        sa.Column("example_of", sa.Text(), nullable=True),
        sa.Column("is_most_typical", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_trend_posts_trend", "trend_posts", ["trend", "seen_at"])
    is_set = sa.text("example_of IS NOT NULL")
    op.create_index(
        "ix_trend_posts_example_of",
        "trend_posts",
        ["example_of"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
