"""Jobs, their specs, their stages and their units."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("key", sa.String(64), nullable=False),
        sa.Column("plan", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("small", sa.Boolean, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("bad_input", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_key", "jobs", ["key"])
    op.create_table(
        "specs",
        sa.Column("job_id", sa.Integer, sa.ForeignKey("jobs.id", name="fk_specs_job_id"), nullable=False),
        sa.Column("spec", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("job_id", name="pk_specs"),
    )
    op.create_table(
        "stages",
        sa.Column("job_id", sa.Integer, sa.ForeignKey("jobs.id", name="fk_stages_job_id"), nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("work", sa.String(32), nullable=False),
        sa.Column("deadline_s", sa.Integer, nullable=False),
        sa.Column("total", sa.Integer),
        sa.Column("done", sa.Integer, nullable=False),
        sa.Column("failed", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("job_id", "position", name="pk_stages"),
    )
    op.create_table(
        "units",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("job_id", sa.Integer, sa.ForeignKey("jobs.id", name="fk_units_job_id"), nullable=False),
        sa.Column("stage", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("sent_at", sa.Double),
        sa.Column("worker", sa.Text),
        sa.Column("lease_until", sa.Double),
        sa.Column("share", sa.Double, nullable=False),
        sa.Column("value", sa.Text),
        sa.Column("cause", sa.Text),
        sa.Column("trace", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_units"),
        sa.UniqueConstraint("job_id", "stage", "number", name="uq_units_job_id_stage_number"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_units_state_job_id_id", "units", ["state", "job_id", "id"])
