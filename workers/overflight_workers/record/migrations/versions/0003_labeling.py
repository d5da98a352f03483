"""The labeling loop: its questions, and edits with their history."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "checkpoints",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("edits", sa.Integer(), nullable=False),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_checkpoints_project_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("project_id", "step", name="pk_checkpoints"),
    )
    op.create_table(
        "labelings",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("is_on", sa.Boolean(), nullable=False),
        sa.Column("instructions", sa.Text(), nullable=False),
        sa.Column("repeat_share", sa.Double(), nullable=False),
        sa.Column("size_m", sa.Double(), nullable=True),
        sa.Column("strategy", sa.Text(), nullable=False),
        sa.Column("seed", sa.Integer(), nullable=False),
        sa.Column("steps", sa.Integer(), nullable=True),
        sa.Column("asked", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("advised_revision", sa.Integer(), nullable=False),
        sa.Column("advised_asked", sa.Integer(), nullable=False),
        sa.Column("starts_afresh", sa.Boolean(), nullable=False),
        sa.Column("wants_round", sa.Boolean(), nullable=False),
        sa.Column("edits_at_round", sa.Integer(), nullable=False),
        sa.Column("pool_job_id", sa.Integer(), nullable=True),
        sa.Column("round_job_id", sa.Integer(), nullable=True),
        sa.Column("advice_job_id", sa.Integer(), nullable=True),
        sa.Column("candidates", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("advice_error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_labelings_project_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("project_id", name="pk_labelings"),
    )
    op.create_table(
        "examples",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("wkb", sa.LargeBinary(), nullable=False),
        sa.Column("meaning", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name="fk_examples_image_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_examples_project_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_examples"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_examples_image_id", "examples", ["image_id"])
    op.create_index("ix_examples_project_id", "examples", ["project_id"])
    op.create_table(
        "questions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("wkb", sa.LargeBinary(), nullable=False),
        sa.Column("audit_weight", sa.Double(), nullable=True),
        sa.Column("first_id", sa.Integer(), nullable=True),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("held_until", sa.Double(), nullable=True),
        sa.Column("is_answered", sa.Boolean(), nullable=False),
        sa.Column("is_disputed", sa.Boolean(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name="fk_questions_image_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_questions_project_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_questions_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_questions"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_questions_first_id", "questions", ["first_id"])
    op.create_index("ix_questions_image_id", "questions", ["image_id"])
    op.create_index("ix_questions_project_id", "questions", ["project_id"])
    op.create_index(
        "ix_questions_project_id_user_id_is_answered", "questions", ["project_id", "user_id", "is_answered"]
    )
    op.create_table(
        "edits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=True),
        sa.Column("question_id", sa.Integer(), nullable=True),
        sa.Column("meaning", sa.Text(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("part", sa.Text(), nullable=True),
        sa.Column("undone_at", sa.Double(), nullable=True),
        sa.Column("undone_by_id", sa.Integer(), nullable=True),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name="fk_edits_image_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_edits_project_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["question_id"], ["questions.id"], name="fk_edits_question_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["undone_by_id"], ["users.id"], name="fk_edits_undone_by_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_edits_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_edits"),
        sa.UniqueConstraint("project_id", "user_id", "key", name="uq_edits_project_id_user_id_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_edits_image_id", "edits", ["image_id"])
    op.create_index("ix_edits_project_id", "edits", ["project_id"])
    op.create_index("ix_edits_question_id", "edits", ["question_id"])
    op.add_column("credentials", sa.Column("issuer_id", sa.Integer(), nullable=True))
    op.add_column("labels", sa.Column("edit_id", sa.Integer(), nullable=True))
    op.add_column("labels", sa.Column("removed_by_id", sa.Integer(), nullable=True))
    op.add_column("labels", sa.Column("is_live", sa.Boolean(), server_default=sa.true(), nullable=False))
    op.add_column("labels", sa.Column("audit_weight", sa.Double(), nullable=True))
    op.create_index("ix_labels_edit_id", "labels", ["edit_id"])
    op.create_index("ix_labels_removed_by_id", "labels", ["removed_by_id"])
    op.add_column("models", sa.Column("is_from_labeling", sa.Boolean(), server_default=sa.false(), nullable=False))
