"""Checking a site's broker, database, store and workers."""

import os
import shutil
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Literal
from urllib.parse import unquote, urlsplit

from sqlalchemy import make_url, text

from overflight.errors import OverflightError
from overflight_workers import build
from overflight_workers.catalogue.workspace import Workspace
from overflight_workers.errors import first_line
from overflight_workers.operations.holdings import holdings_of
from overflight_workers.operations.trial import UntakenError, try_a_worker
from overflight_workers.record import roster
from overflight_workers.record.database import Database
from overflight_workers.record.schema import open_record, revision_of
from overflight_workers.record.tables import REVISION
from overflight_workers.site import Site
from overflight_workers.store import Store

_LEAST_FREE_BYTES = 10**9
_LEAST_CONNECTIONS = 10
_CONNECTIONS_LEFT = text(
    "SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int "
    "- (SELECT sum(numbackends) FROM pg_stat_database)"
)
_REMEDIES = {
    "broker": "Start Redis, and check the host, port and password in OVERFLIGHT_BROKER_URL.",
    "database": "Start the database, and check OVERFLIGHT_DATABASE_URL.",
    "store": "Check OVERFLIGHT_STORE_URL, and this user's right to write there: for a bucket, the AWS_* variables.",
    "workers": "Read the workers' logs. They need this command's broker, database and store.",
}


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ok", "failed", "skipped"]
    finding: str
    remedy: str | None = None


class _FaultError(Exception):
    """One that has a remedy of its own."""

    def __init__(self, finding: str, remedy: str) -> None:
        self.finding, self.remedy = finding, remedy


def examine(site: Site, patience_s: float, only_here: bool = False) -> list[Check]:
    """`only_here` looks for this machine's workers, and gives them no trial job."""
    checks = _side_by_side(site, {"broker": _broker, "database": _database, "store": _store}, patience_s)
    if failed := [check.name for check in checks if check.state == "failed"]:
        return [*checks, Check("workers", "skipped", f"They depend on the {' and the '.join(failed)}.")]
    if only_here:
        return checks + _side_by_side(site, {"workers": _workers_here}, patience_s)
    # The trial gives up by itself, and is given time to clear up.
    workers = partial(_workers, patience_s=patience_s)
    return checks + _side_by_side(site, {"workers": workers, "files": _files}, 2 * patience_s + 10)


def _side_by_side(site: Site, tests: Mapping[str, Callable[[Site], str]], patience_s: float) -> list[Check]:
    """A server that accepts a connection and then says nothing must not hold up the rest."""
    silent = f"It gave no answer within {patience_s:g} s."
    checks = {name: Check(name, "failed", silent, _REMEDIES.get(name)) for name in tests}

    def run(name: str) -> None:
        try:
            checks[name] = Check(name, "ok", tests[name](site))
        except _FaultError as fault:
            checks[name] = Check(name, "failed", _sentence(fault.finding), fault.remedy)
        except Exception as error:
            cause = first_line(error) if isinstance(error, OverflightError) else _without_secrets(site, error)
            checks[name] = Check(name, "failed", _sentence(cause), _REMEDIES.get(name))

    threads = [threading.Thread(target=run, args=(name,), daemon=True) for name in tests]
    for thread in threads:
        thread.start()
    give_up = monotonic() + patience_s
    for thread in threads:
        thread.join(give_up - monotonic())
    return list(checks.values())


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:].rstrip('.')}."


def _without_secrets(site: Site, error: Exception) -> str:
    """Our own messages repeat no password, but a library's may."""
    words, in_broker = f"{type(error).__name__}: {first_line(error)}", urlsplit(site.broker_url or "").password or ""
    in_database = make_url(site.database_url).password
    for secret in filter(None, (in_broker, unquote(in_broker), in_database, os.environ.get("AWS_SECRET_ACCESS_KEY"))):
        words = words.replace(secret, "***")
    return words


def _broker(site: Site) -> str:
    if site.broker_url is None:
        return "None is set, so each command starts its own workers."
    from overflight_workers.broker import check_broker  # Celery is slow to import

    check_broker(site.broker_url)
    return f"Redis answers at {urlsplit(site.broker_url).netloc.rpartition('@')[2]}."


def _database(site: Site) -> str:
    with closing(Database(site.database_url)) as database, database.read() as connection:
        revision, left = revision_of(connection), None if database.is_sqlite else connection.scalar(_CONNECTIONS_LEFT)
    if database.is_sqlite and not revision:
        with open_record(site.database_url):  # a new workspace, with nothing to lose
            revision = REVISION
    found = f"{'SQLite' if database.is_sqlite else 'PostgreSQL'} at {database.name} has "
    found += f"schema {revision}" if revision else "no tables"
    if revision > REVISION:
        raise _FaultError(f"{found}, but this Overflight knows only up to {REVISION}", "Upgrade Overflight here.")
    if revision < REVISION:
        raise _FaultError(f"{found}, but this Overflight needs schema {REVISION}", "Run `overflight migrate`.")
    if left is not None and left < _LEAST_CONNECTIONS:
        remedy = "Raise PostgreSQL's max_connections, or run fewer workers."
        raise _FaultError(f"{found}, but only {max(left, 0)} connections left", remedy)
    return f"{found}." if left is None else f"{found}, and {left:,} connections left."


def _store(site: Site) -> str:
    Store(site).check()
    free = shutil.disk_usage(site.store_folder).free
    room = f"{free / 1e9:,.1f} GB free" + f" in {site.store_folder}" * bool(site.bucket_url)
    if free < _LEAST_FREE_BYTES:
        raise _FaultError(f"There is only {room}", "Run `overflight clean`, or enlarge the disk.")
    return f"Wrote, read and deleted a file in {site.bucket_url or site.store_folder}. There is {room}."


def _files(site: Site) -> str:
    with closing(Database(site.database_url)) as database:
        holdings_of(Workspace(database, site))
    return "The record knows the store's projects and jobs."


def _able_workers(site: Site, host: str = "") -> list[roster.Worker]:
    """But for the one that a dashboard keeps for small jobs, which is no help with the others."""
    with closing(Database(site.database_url)) as database:
        on_broker = [worker for worker in roster.at_work(database) if worker.parts]
    present = [worker for worker in on_broker if worker.name.startswith(host and f"{host}:")]
    own = build.this_build()
    for worker in present:
        if why := build.mismatch(needs=own.needs(), parts=worker.parts):
            remedy = f"Install Overflight {own.version} on every machine, and restart its workers."
            raise _FaultError(f"Worker {worker.name} would refuse jobs from here: {why}", remedy)
        if worker.refusing:
            raise _FaultError(f"Worker {worker.name} refuses work: {worker.refusing}", _REMEDIES["workers"])
    if not (able := [worker for worker in present if not worker.only_quick and not worker.draining]):
        remedy = "Start one with `overflight worker` and the same three URLs."
        raise _FaultError("No worker has joined" + f" from {host}" * bool(host), remedy)
    return able


def _count(workers: list[roster.Worker]) -> str:
    return f"{len(workers):,} worker{'s' * (len(workers) != 1)}"


def _workers_here(site: Site) -> str:
    return f"This machine has {_count(_able_workers(site, socket.gethostname()))}."


def _workers(site: Site, patience_s: float) -> str:
    if site.broker_url is None:
        try_a_worker(site, patience_s)
        return "A local worker started, and ran a trial job."
    workers = _able_workers(site)
    found = f"Found {_count(workers)}, on version {build.this_build().version}."
    busy = f"{found} All are busy with jobs, so none ran a trial."
    if all(worker.job_id for worker in workers):
        return busy
    try:
        return f"{found} One on {try_a_worker(site, patience_s)} ran a trial job."
    except UntakenError:
        if all(worker.job_id for worker in _able_workers(site)):
            return busy
        raise
