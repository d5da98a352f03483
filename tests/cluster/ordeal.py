"""Faults on running work, and the check that they cost nothing but time."""

import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import psutil

from cluster.faults import FAULTS, Target, kill_child
from cluster.history import Change
from overflight_workers.record.units import TRIES


class Blow(NamedTuple):
    fault: str
    work: str
    claim: Change
    is_hit: bool
    resume_s: float | None


class Ordeal:
    """The first job of each of the `works` ran undisturbed."""

    def __init__(self, cluster, works):
        self._cluster, self._history, self._works = cluster, cluster.history, works
        self._expected = {name: work.digest(work.jobs[0]) for name, work in works.items()}
        self.blows, self._calm_since = [], time.time()

    def strike(self, name, work, outage_s=0.0):
        """At a unit of this kind of work, which is run as often as it takes to catch one."""
        fault = FAULTS[name]
        claim, worker, process = self._cluster.until(lambda: self._catch(fault, self._works[work]))
        outcome = fault.strike(target := Target(self._cluster, claim, worker, process, outage_s))
        target.let_go()
        self.blows.append(Blow(name, work, claim, *outcome))
        self._calm_since = time.time()
        return self.blows[-1]

    def _catch(self, fault, work):
        work.keep_going()
        if fault.needs_messages and not self._cluster.waiting_messages():
            return None
        for claim in reversed(self._history.running()):
            if claim.job != work.jobs[-1] or self._is_on_its_last_legs(claim):
                continue
            if worker := self._cluster.worker_of(claim):
                with suppress(psutil.NoSuchProcess):
                    (process := psutil.Process(claim.pid)).suspend()
                    if claim in self._history.running():
                        return claim, worker, process
                    process.resume()
        return None

    def _is_on_its_last_legs(self, claim):
        """A unit that takes its worker down again and again is rightly given up."""
        return sum(blow.claim.unit == claim.unit and blow.resume_s is not None for blow in self.blows) >= TRIES - 1

    def see_out(self, filler):
        """Wait until every worker has shown that it still takes work, if need be on `filler`, and every job is over."""

        def all_have_worked():
            claims = {
                each.worker: each for each in self._history.where("state = 'running' AND at > %s", self._calm_since)
            }
            if set(self._cluster.workers) <= set(map(self._cluster.worker_of, claims.values())):
                return True
            return self._works[filler].keep_going()

        self._cluster.until(all_have_worked, 0.2)
        self._cluster.until(lambda: all(work.is_over() for work in self._works.values()), 0.2)

    def losses(self, labeler):
        """What went wrong, under each thing that is checked."""
        changes, (lost, doubled) = self._history.where("true"), labeler.discrepancies()
        killed = {blow.claim.worker for blow in self.blows if FAULTS[blow.fault].strike is kill_child}
        holders = {(change.unit, change.attempt): change.worker for change in changes if change.state == "running"}
        finishes = Counter(change.unit for change in changes if change.state == "done")
        return {
            "Results that differ": [
                (name, job)
                for name, work in self._works.items()
                for job in work.jobs[1:]
                if work.digest(job) != self._expected[name]
            ],
            "Labels lost": lost,
            "Labels saved twice": doubled,
            "Tries used up, but for killed children": [
                change for change in changes if change.tries_used and change.worker not in killed
            ],
            # A worker may claim its own unit again, if the answer to its first claim was lost.
            "Units claimed while another ran them": [
                change
                for change in changes
                if change.was == change.state == "running" and holders[change.unit, change.attempt - 1] != change.worker
            ],
            "Units finished twice": [unit for unit, times in finishes.items() if times > 1],
        }
