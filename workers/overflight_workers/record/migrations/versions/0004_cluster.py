"""What a cluster needs: channels, lost attempts, workers' builds, and lifetime counts."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "jobs": [
            sa.Column("urgent", sa.Boolean, nullable=False, server_default=sa.false()),
            sa.Column("channel", sa.Text),
            sa.Column("needs", sa.Text),
        ],
        "stages": [
            sa.Column("made", sa.Integer, nullable=False, server_default="0"),
            sa.Column("seconds", sa.Double, nullable=False, server_default="0"),
            sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
            sa.Column("losses", sa.Integer, nullable=False, server_default="0"),
        ],
        "units": [
            sa.Column("losses", sa.Integer, nullable=False, server_default="0"),
            sa.Column("last_lost", sa.Integer),
            sa.Column("doubted", sa.Boolean, nullable=False, server_default=sa.false()),
        ],
        "workers": [
            sa.Column("version", sa.Text, nullable=False, server_default=""),
            sa.Column("parts", sa.Text),
            sa.Column("draining", sa.Boolean, nullable=False, server_default=sa.false()),
            sa.Column("trouble", sa.Text),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.execute("UPDATE stages SET made = total WHERE total IS NOT NULL")
    record = op.create_table(
        "record",
        sa.Column("identity", sa.Text, nullable=False),
        sa.Column("done", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("failures", sa.BigInteger, nullable=False),
        sa.Column("losses", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("identity", name="pk_record"),
    )
    op.execute(record.insert().values(identity=secrets.token_hex(16), done=0, seconds=0, failures=0, losses=0))
