"""Posts that are tried again by themselves."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "2", "1"


def upgrade() -> None:
    op.create_table(
        "retries",
        sa.Column("post", sa.LargeBinary(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("event", sa.BigInteger(), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=True),
        sa.Column("batch", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("post", "cause"),
    )
    is_due = sa.text("due_at IS NOT NULL")
    op.create_index("ix_retries_due_at", "retries", ["due_at"], sqlite_where=is_due, postgresql_where=is_due)
