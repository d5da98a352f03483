"""A site's state as Prometheus metrics, read at each scrape. No label holds anything that a user typed."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Literal, get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from overflight_workers import build
from overflight_workers.broker import Broker
from overflight_workers.catalogue.workspace import Workspace
from overflight_workers.errors import BrokerError, RecordError
from overflight_workers.record import roster
from overflight_workers.record.database import Now
from overflight_workers.record.status import totals
from overflight_workers.record.tables import JobState, UnitState, jobs, units

WorkerState = Literal["idle", "busy", "draining", "refusing"]


def _gauge(name: str, about: str, value: float) -> Metric:
    return GaugeMetricFamily(f"overflight_{name}", about, value)


def _gauges(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"overflight_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family


class Figures(Collector):
    """What can still be told during an outage is told."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._database = workspace, workspace.database
        self._first_sent: dict[tuple[int, int], float] = {}  # by unit and attempt: the record has only the last time

    def collect(self) -> Iterator[Metric]:
        disk = shutil.disk_usage(self._workspace.site.store_folder)
        yield _gauge("store_free_bytes", "On the disk of the store, or of a bucket's working copy.", disk.free)
        yield _gauge("store_size_bytes", "Of that disk.", disk.total)
        try:
            recorded = [*self._jobs(), *self._workers(), *self._totals(), *self._broker()]
        except RecordError:
            recorded = []
        yield _gauge("database_up", "Whether the record can be read.", bool(recorded))
        yield from recorded

    def _jobs(self) -> Iterator[Metric]:
        is_running = jobs.c.state == JobState.RUNNING
        others = select(jobs.c.state, func.count()).where(~is_running).group_by(jobs.c.state)
        with self._database.read() as connection:
            by_state = Counter(dict(connection.execute(others).all()))
            job_ids = connection.scalars(select(jobs.c.id).where(is_running)).all()
        statuses = self._workspace.ledger.statuses(job_ids)  # which knows whose command was killed
        by_state.update(status.state for status in statuses)
        yield _gauges("jobs", "On record.", "state", {state: by_state[state] for state in JobState})

        running = [status for status in statuses if status.state == JobState.RUNNING]
        stages = [stage for status in running for stage in status.stages]
        counts = {state: sum(getattr(stage, state) for stage in stages) for state in ("running", "done", "failed")}
        counts["waiting"] = sum(stage.total or 0 for stage in stages) - sum(counts.values())
        yield _gauges("units", "Of running jobs, in the stages that they have reached.", "state", counts)
        yield from self._queues([status.id for status in running])

    def _queues(self, job_ids: list[int]) -> Iterator[Metric]:
        sent = select(units.c.id, units.c.attempt, units.c.sent_at, jobs.c.small, Now().label("now")).join(jobs)
        with self._database.read() as connection:
            rows = connection.execute(sent.where(units.c.state == UnitState.SENT, jobs.c.id.in_(job_ids))).all()
        depths = {"main": sum(not row.small for row in rows), "quick": sum(row.small for row in rows)}
        yield _gauges("queue_depth", "Units that were sent, and that no worker has taken yet.", "queue", depths)
        first = {(key := (row.id, row.attempt)): self._first_sent.get(key, row.sent_at) for row in rows}
        self._first_sent = first
        waited_s = rows[0].now - min(first.values()) if rows else 0
        yield _gauge("oldest_waiting_unit_seconds", "For which the oldest of those has waited.", waited_s)

    def _workers(self) -> Iterator[Metric]:
        counts = dict.fromkeys(get_args(WorkerState), 0)
        for worker in roster.at_work(self._database):
            if not worker.only_quick:
                counts[state_of(worker)] += 1
        yield _gauges("workers", "Without the one that the dashboard keeps for small jobs.", "state", counts)

    def _totals(self) -> Iterator[Metric]:
        ever = totals(self._database)
        yield CounterMetricFamily("overflight_units_done", "By all workers.", ever.done)
        yield CounterMetricFamily("overflight_unit_seconds", "That those units took.", ever.seconds)
        yield CounterMetricFamily("overflight_unit_failures", "Tries that failed.", ever.failures)
        yield CounterMetricFamily("overflight_unit_losses", "Attempts that were lost with their worker.", ever.losses)

    def _broker(self) -> Iterator[Metric]:
        if (url := self._workspace.site.broker_url) is None:
            return
        try:
            with closing(Broker(url)) as broker:
                messages = broker.backlog(build.channels_of(self._database))
        except BrokerError:
            messages = None
        yield _gauge("broker_up", "Whether Redis answers.", messages is not None)
        if messages is not None:
            yield _gauge("broker_messages", "That wait in Redis.", messages)


def state_of(worker: roster.Worker) -> WorkerState:
    return "draining" if worker.draining else "busy" if worker.job_id else "refusing" if worker.refusing else "idle"
