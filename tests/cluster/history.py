"""Every change of a unit's state, kept by a trigger, since the record forgets a job's units when it is delivered."""

from typing import NamedTuple

import psycopg
from psycopg.rows import args_row

_TRIGGER = """
CREATE TABLE history AS
    SELECT 0::float8 AS at, id, job_id, ''::text AS stage, attempt, worker, state AS was, state, 0 AS tries_used, cause
    FROM units WITH NO DATA;
CREATE INDEX ON history (id);
CREATE FUNCTION keep_history() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO history SELECT
        extract(epoch FROM clock_timestamp()), new.id, new.job_id, name, new.attempt, coalesce(new.worker, old.worker),
        old.state, new.state, greatest(new.failures - old.failures, 0), new.cause
    FROM stages WHERE job_id = new.job_id AND position = new.stage;
    RETURN NULL;
END $$;
CREATE TRIGGER keep_history AFTER UPDATE ON units FOR EACH ROW
    WHEN ((old.state, old.attempt, old.failures) IS DISTINCT FROM (new.state, new.attempt, new.failures))
    EXECUTE FUNCTION keep_history();
"""


class Change(NamedTuple):
    at: float  # seconds since 1970
    unit: int
    job: int
    stage: str
    attempt: int
    worker: str | None
    was: str
    state: str
    tries_used: int
    cause: str | None

    @property
    def pid(self):
        return int(self.worker.split(":")[-2])


class History:
    def __init__(self, url):
        self._url, self._connection = url, None
        self.reconnect()
        self._connection.execute(_TRIGGER)

    def reconnect(self):
        self.close()
        self._connection = psycopg.connect(self._url, autocommit=True)

    def close(self):
        if self._connection:
            self._connection.close()

    def where(self, condition, *values):
        with self._connection.cursor(row_factory=args_row(Change)) as cursor:
            return cursor.execute(f"SELECT * FROM history WHERE {condition} ORDER BY at", values).fetchall()

    def running(self):
        """The claims that stand."""
        return self.where(
            "state = 'running' AND (id, attempt) IN (SELECT id, attempt FROM units WHERE state = 'running')"
        )

    def end_of(self, claim):
        return next(iter(self.where("id = %s AND was = 'running' AND at > %s", claim.unit, claim.at)), None)

    def claim_after(self, claim):
        return next(iter(self.where("id = %s AND state = 'running' AND at > %s", claim.unit, claim.at)), None)

    def jobs(self):
        """The state of each job, and any error."""
        return {
            job: (state, error) for job, state, error in self._connection.execute("SELECT id, state, error FROM jobs")
        }
