"""The catalogue's part of the schema. A change here needs a migration, and a new `REVISION`."""

import secrets
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import BigInteger, Double, ForeignKey, Index, Integer, UniqueConstraint, false, true
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from overflight_workers.record.database import Now
from overflight_workers.record.tables import Prose, metadata

_NEVER_AGAIN = {"sqlite_autoincrement": True}  # browsers cache by id, and old links must not lead to something new


class Role(StrEnum):
    OPERATOR = "operator"
    LABELER = "labeler"


class Base(DeclarativeBase):
    metadata = metadata
    type_annotation_map: ClassVar[dict[Any, Any]] = {str: Prose, float: Double}

    def columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__table__.columns.keys()}  # noqa: SIM118 (not a mapping)


class Entry(Base):
    __abstract__ = True
    __table_args__: Any = _NEVER_AGAIN
    __mapper_args__: Any = {"eager_defaults": True}  # noqa: RUF012 (SQLAlchemy's own way)

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    created_at: Mapped[float] = mapped_column(default=Now())


def new_folder() -> str:
    """Not an id, so that a new record on an old store meets none of its files."""
    return secrets.token_hex(8)


class User(Entry):
    __tablename__ = "users"

    name: Mapped[str]
    folded: Mapped[str] = mapped_column(unique=True)  # the name as it is compared
    role: Mapped[str]
    password_hash: Mapped[str | None]  # None until a one-time link is used
    disabled: Mapped[bool] = mapped_column(default=False)

    @property
    def is_operator(self) -> bool:
        return self.role == Role.OPERATOR

    @property
    def account(self) -> str:
        """Unlike the id, this differs from that of anybody in another workspace."""
        return f"{self.id}-{self.created_at:.3f}"


class Credential(Entry):
    """A login, an API token or a one-time link. Only a digest of its secret is kept."""

    __tablename__ = "credentials"

    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)  # None for the first link
    kind: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    issuer_id: Mapped[int | None]  # the operator who made a link in the dashboard
    expires_at: Mapped[float | None]
    used_at: Mapped[float | None]


class Project(Entry):
    __tablename__ = "projects"

    name: Mapped[str]
    target: Mapped[str]
    description: Mapped[str]
    folder: Mapped[str] = mapped_column(default=new_folder)
    versions: Mapped[int] = mapped_column(default=0)  # how many models it has ever had
    chosen_model_id: Mapped[int | None]  # None: the newest is current


class Member(Base):
    __tablename__ = "members"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)


class Part(Entry):
    """Of a project."""

    __abstract__ = True

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)


class Upload(Part):
    __tablename__ = "uploads"

    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    folder: Mapped[str] = mapped_column(default=new_folder)


class Image(Part):
    __tablename__ = "images"
    __table_args__ = (UniqueConstraint("project_id", "stem"), _NEVER_AGAIN)

    name: Mapped[str]
    stem: Mapped[str]  # folded, since files are named after it on any file system
    location: Mapped[str | None]  # None if it was uploaded
    folder: Mapped[str]
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"))  # until it is ready
    facts: Mapped[str | None]  # JSON, once it is ready
    error: Mapped[str | None]


class Import(Part):
    __tablename__ = "imports"

    name: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # None from the command line
    form: Mapped[str]
    things: Mapped[int]
    repeats: Mapped[int]  # things that were left out, because the project had them already
    images: Mapped[int]


class Label(Base):
    """A shape in an image's pixels. `span` is the bit length of its larger side, which bounds a search by `top`."""

    __tablename__ = "labels"
    __table_args__ = (Index(None, "image_id", "span", "top", "left", "right", "bottom"), _NEVER_AGAIN)

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id", ondelete="CASCADE"))
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id", ondelete="CASCADE"), index=True)
    meaning: Mapped[str]
    wkb: Mapped[bytes]
    span: Mapped[int]
    left: Mapped[int]
    top: Mapped[int]
    right: Mapped[int]
    bottom: Mapped[int]
    # Labels from the labeling view are never deleted. The ids have no constraint: SQLite cannot add one.
    edit_id: Mapped[int | None] = mapped_column(index=True)  # that made it
    removed_by_id: Mapped[int | None] = mapped_column(index=True)  # the edit that mended or erased it
    is_live: Mapped[bool] = mapped_column(server_default=true())  # neither undone, removed nor said twice
    audit_weight: Mapped[float | None]  # None unless it answers a question of the audit sample


class LabelCount(Base):
    """Kept beside the labels, so that no page counts a million rows."""

    __tablename__ = "label_counts"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id", ondelete="CASCADE"), primary_key=True)
    things: Mapped[int]
    complete_m2: Mapped[float]


class Version(Part):
    """Of a project's model."""

    __tablename__ = "models"

    number: Mapped[int]
    folder: Mapped[str] = mapped_column(unique=True)
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"))
    note: Mapped[str] = mapped_column(default="")
    threshold: Mapped[float | None]  # None: as it was trained
    is_from_labeling: Mapped[bool] = mapped_column(server_default=false(), default=False)


class Order(Base):
    """A job that was queued for a project."""

    __tablename__ = "orders"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    kind: Mapped[str]
    folder: Mapped[str]
    model_id: Mapped[int | None] = mapped_column(ForeignKey("models.id", ondelete="SET NULL"))
    request: Mapped[str] = mapped_column(deferred=True)  # JSON
    report: Mapped[str | None] = mapped_column(deferred=True)  # JSON, once it is delivered


class OrderedImage(Base):
    __tablename__ = "ordered_images"

    job_id: Mapped[int] = mapped_column(ForeignKey("orders.job_id", ondelete="CASCADE"), primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id", ondelete="CASCADE"), primary_key=True, index=True)
    number: Mapped[int]  # its place in the job's spec


class Labeling(Base):
    """A project's labeling loop: its settings, and how far its judge and its network have followed the labels."""

    __tablename__ = "labelings"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True)
    is_on: Mapped[bool] = mapped_column(default=False)
    instructions: Mapped[str] = mapped_column(default="")
    repeat_share: Mapped[float] = mapped_column(default=0.1)
    size_m: Mapped[float | None]
    strategy: Mapped[str] = mapped_column(default="active")
    seed: Mapped[int] = mapped_column(default=0)
    steps: Mapped[int | None]
    asked: Mapped[int] = mapped_column(default=0)  # questions handed out, but for repeats
    revision: Mapped[int] = mapped_column(default=0)  # rises with every change that the judge should follow
    advised_revision: Mapped[int] = mapped_column(default=-1)
    advised_asked: Mapped[int] = mapped_column(default=0)
    starts_afresh: Mapped[bool] = mapped_column(default=False)  # whether the next round drops the last one's network
    wants_round: Mapped[bool] = mapped_column(default=False)
    edits_at_round: Mapped[int] = mapped_column(default=0)
    pool_job_id: Mapped[int | None]  # the round whose candidates are being asked about
    round_job_id: Mapped[int | None]  # the next round, until it is delivered
    advice_job_id: Mapped[int | None]
    candidates: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]  # why rounds have stopped
    advice_error: Mapped[str | None]


class Question(Part):
    """A candidate that waits to be asked about, or was."""

    __tablename__ = "questions"
    __table_args__ = (Index(None, "project_id", "user_id", "is_answered"), _NEVER_AGAIN)

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id", ondelete="CASCADE"), index=True)
    wkb: Mapped[bytes]
    audit_weight: Mapped[float | None]
    first_id: Mapped[int | None] = mapped_column(index=True)  # the question that this one repeats
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # None while it waits
    held_until: Mapped[float | None]
    is_answered: Mapped[bool] = mapped_column(default=False)
    is_disputed: Mapped[bool] = mapped_column(default=False)


class Edit(Part):
    """One change to the labels, with who made it and when."""

    __tablename__ = "edits"
    __table_args__ = (UniqueConstraint("project_id", "user_id", "key"), _NEVER_AGAIN)

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    key: Mapped[str]  # chosen by the page, so that an edit which is sent twice counts once
    kind: Mapped[str]
    image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id", ondelete="CASCADE"), index=True)
    question_id: Mapped[int | None] = mapped_column(ForeignKey("questions.id", ondelete="CASCADE"), index=True)
    meaning: Mapped[str | None]
    seconds: Mapped[float | None]  # that an answer took
    part: Mapped[str | None]  # JSON: a labelled line, junction or U
    undone_at: Mapped[float | None]
    undone_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))


EDIT_STANDS = Edit.undone_at.is_(None) & (Edit.kind != "undo")


class Example(Part):
    """A shape that an operator shows to labelers, with the answer that it deserves."""

    __tablename__ = "examples"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id", ondelete="CASCADE"), index=True)
    wkb: Mapped[bytes]
    meaning: Mapped[str]
    note: Mapped[str]


class Checkpoint(Base):
    """How the judge stood on the audit sample, after about so many edits."""

    __tablename__ = "checkpoints"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True)
    step: Mapped[int] = mapped_column(primary_key=True)
    edits: Mapped[int]
    standing: Mapped[str]  # JSON
