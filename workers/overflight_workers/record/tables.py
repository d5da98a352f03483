"""The schema. A change here needs a migration, and a new `REVISION`."""

from enum import StrEnum

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
)

REVISION = "0004"


class JobState(StrEnum):
    RUNNING = "running"
    INTERRUPTED = "interrupted"
    CANCELLED = "cancelled"
    FAILED = "failed"
    COMPUTED = "computed"  # every unit is done, but the caller has not yet taken the results
    DELIVERED = "delivered"


class Queue(StrEnum):
    """Small jobs have their own, so that a worker can be kept free for them."""

    MAIN = "overflight"
    QUICK = "overflight-quick"

    @classmethod
    def of(cls, is_small: bool) -> "Queue":
        return cls.QUICK if is_small else cls.MAIN

    def on(self, channel: str) -> str:
        """Its name in the broker."""
        return f"{self}.{channel}"


class UnitState(StrEnum):
    WAITING = "waiting"
    SENT = "sent"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Prose(TypeDecorator[str]):
    """Text that may quote a file's name, which need not be valid UTF-8, or its bytes: PostgreSQL refuses a NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="replace").decode().replace("\0", "?")


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# Times are seconds since 1970 by the database's clock. JSON is kept as text, because PostgreSQL's JSON refuses NaN.
# Ids are never used again (`sqlite_autoincrement`), because old messages and workers' caches refer to them.

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", String(64), nullable=False, index=True),
    Column("plan", Text, nullable=False),
    Column("title", Prose, nullable=False),
    Column("small", Boolean, nullable=False),
    Column("urgent", Boolean, nullable=False, server_default=false()),
    Column("state", String(16), nullable=False),
    Column("created_at", Double, nullable=False),
    Column("error", Prose),  # why the job stopped, unless its failed units say it all
    Column("bad_input", Boolean, nullable=False, default=False),
    Column("ended_at", Double),
    Column("served", Boolean, nullable=False, server_default=false()),  # the dashboard runs it, not a waiting command
    Column("channel", Text),  # which workers hear of it. Null until it is admitted, with its inputs in the store
    Column("needs", Text),  # of a worker's build, on a shared broker
    sqlite_autoincrement=True,
)

# Apart from `jobs`, whose rows are read for every unit: a spec can be megabytes.
specs = Table(
    "specs",
    metadata,
    Column("job_id", ForeignKey("jobs.id"), primary_key=True),
    Column("spec", Text, nullable=False),
)

stages = Table(
    "stages",
    metadata,
    Column("job_id", ForeignKey("jobs.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("title", Prose, nullable=False),
    Column("work", String(32), nullable=False),
    Column("deadline_s", Integer, nullable=False),
    Column("total", Integer),  # null until the stage is released
    Column("made", Integer, nullable=False, server_default="0"),  # units get their rows shortly before their turn
    Column("done", Integer, nullable=False, default=0),
    Column("failed", Integer, nullable=False, default=0),
    Column("seconds", Double, nullable=False, server_default="0"),  # that the done units took
    Column("failures", Integer, nullable=False, server_default="0"),  # unlike a unit's, these two never fall
    Column("losses", Integer, nullable=False, server_default="0"),
)

units = Table(
    "units",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("job_id", ForeignKey("jobs.id"), nullable=False),
    Column("stage", Integer, nullable=False),  # the stage's position
    Column("number", Integer, nullable=False),  # `Unit.index`
    Column("state", String(16), nullable=False),
    Column("attempt", Integer, nullable=False, default=0),  # counts claims, and fences out all but the last
    Column("failures", Integer, nullable=False, default=0),
    Column("losses", Integer, nullable=False, server_default="0"),  # attempts whose worker was never heard from again
    Column("last_lost", Integer),  # the attempt
    Column("sent_at", Double),
    Column("worker", Text),
    Column("lease_until", Double),
    Column("doubted", Boolean, nullable=False, server_default=false()),  # its lease ran out, and got a last extension
    Column("share", Double, nullable=False, default=0.0),
    Column("value", Text),
    Column("cause", Prose),
    Column("trace", Prose),
    UniqueConstraint("job_id", "stage", "number"),
    Index(None, "state", "job_id", "id"),
    sqlite_autoincrement=True,
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("crew", Text, nullable=False),
    Column("only_quick", Boolean, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("version", Text, nullable=False, server_default=""),
    Column("parts", Text),  # of its build, on a shared broker
    Column("draining", Boolean, nullable=False, server_default=false()),
    Column("trouble", Prose),
)

# One row. Its counts are those of the stages of deleted jobs.
record = Table(
    "record",
    metadata,
    Column("identity", Text, primary_key=True),  # random, to keep two records apart on one broker
    Column("done", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("failures", BigInteger, nullable=False),
    Column("losses", BigInteger, nullable=False),
)
COUNTED = ("done", "seconds", "failures", "losses")

unit_has_stage = (units.c.job_id == stages.c.job_id) & (units.c.stage == stages.c.position)
