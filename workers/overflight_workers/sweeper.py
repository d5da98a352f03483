"""Making up for lost messages and dead workers. Any number of processes may sweep the same job."""

from collections.abc import Iterable

from overflight.errors import OutageError
from overflight_workers.broker import Broker, is_shared
from overflight_workers.build import LOCAL, channels_of
from overflight_workers.executor import Advancer
from overflight_workers.record import leases
from overflight_workers.record.database import Database
from overflight_workers.store import Store

UPKEEP_S = 1.0
RESEND_S = 2.0


class Sweeper:
    def __init__(self, database: Database, store: Store, url: str) -> None:
        self._database = database
        self.channels = channels_of(database) if is_shared(url) else [LOCAL]
        self._broker = Broker(url)
        self.advance = Advancer(database, store, self._broker.send, self.channels).advance
        self._unsent: set[int] = set()

    def sweep(self, job_ids: Iterable[int]) -> None:
        """Call it about once a second."""
        # The longer the queue, the likelier a message is waiting and not lost. So copies do not pile up.
        patience_s = RESEND_S + self._broker.backlog(self.channels)
        if not (job_ids := list(job_ids)):
            return
        self._broker.send(leases.sweep(self._database, job_ids, patience_s))
        # The worker that ends a stage releases the next. It gets a moment, which spares this process loading the plan.
        before, self._unsent = self._unsent, leases.with_nothing_sent(self._database, job_ids)
        outages = []
        for job_id in before & self._unsent:
            try:
                self.advance(job_id)
            except OutageError as outage:  # perhaps of this job alone
                outages.append(outage)
        if outages:
            raise outages[0]

    def close(self) -> None:
        self._broker.close()
