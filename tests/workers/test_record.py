import signal
from dataclasses import replace

import pytest
from sqlalchemy import update

from overflight_workers.record import jobs, leases, tables, units
from overflight_workers.record.status import job_status
from overflight_workers.record.tables import JobState


@pytest.fixture
def job_id(database, desk):
    with database.write() as connection:
        job_id = jobs.create(connection, desk.job(100), "key")
    jobs.release(database, job_id, 0, 100)
    return job_id


def claim_next(database, job_id, worker="worker"):
    return units.claim(database, units.dispatch(database, job_id)[0].unit_id, worker)[0]


def expire_leases(database):
    with database.write() as connection:
        connection.execute(update(tables.units).values(lease_until=0))


def test_a_job_is_known_by_its_plan_its_spec_and_the_version(desk, monkeypatch):
    job = desk.job(3)
    key = jobs.key_of(job)
    assert key == jobs.key_of(replace(job, spec=dict(reversed(job.spec.items())), title="other", small=True))
    assert key not in (jobs.key_of(desk.job(4)), jobs.key_of(desk.job(3, "hasty")))
    monkeypatch.setattr(jobs, "version", lambda name: "99")
    assert key != jobs.key_of(job)


def test_only_a_window_is_sent_and_each_claim_refills_it(database, job_id):
    tickets = units.dispatch(database, job_id)
    assert [ticket.work for ticket in tickets] == ["generate_candidates"] * units.WINDOW
    assert units.dispatch(database, job_id) == []
    _, refill = units.claim(database, tickets[0].unit_id, "worker")
    assert len(refill) == 1


def test_a_repeated_message_claims_nothing(database, job_id):
    assert units.claim(database, claim_next(database, job_id).unit_id, "another") is None


def test_a_stage_is_released_once(database, job_id):
    jobs.release(database, job_id, 0, 5)
    assert job_status(database, job_id).current.total == 100


def test_a_worker_that_lost_its_lease_is_fenced_out(database, job_id):
    frozen = claim_next(database, job_id)
    expire_leases(database)
    leases.sweep(database, job_id, patience_s=-1)
    heir = claim_next(database, job_id)
    assert (heir.unit_id, heir.number) == (frozen.unit_id, 2)

    assert not units.report(database, frozen, 0.5)
    assert units.finish(database, frozen, "{}") is None
    units.fail(database, frozen, "late", bad_input=True)
    units.give_back(database, frozen)

    assert units.finish(database, heir, "{}") == 99
    assert units.finish(database, heir, "{}") is None
    status = job_status(database, job_id)
    assert (status.state, status.done, status.current.failed) == (JobState.RUNNING, 1, 0)


def test_a_renewed_lease_survives_the_sweeper(database, job_id):
    attempt = claim_next(database, job_id, "alive")
    expire_leases(database)
    leases.renew(database, ["alive"])
    leases.sweep(database, job_id, patience_s=60)
    assert units.report(database, attempt, 0.25)
    assert job_status(database, job_id).current.partial == 0.25


def test_unclaimed_units_are_sent_again_only_after_a_while(database, job_id):
    tickets = units.dispatch(database, job_id)
    leases.sweep(database, job_id, patience_s=60)
    assert units.dispatch(database, job_id) == []
    leases.sweep(database, job_id, patience_s=-1)
    assert units.dispatch(database, job_id) == tickets


def test_giving_back_uses_no_try(database, job_id):
    for _ in range(units.TRIES + 1):
        units.give_back(database, claim_next(database, job_id))
        leases.sweep(database, job_id, patience_s=-1)
    units.fail(database, claim_next(database, job_id), "once")
    assert job_status(database, job_id).current.failed == 0


def test_a_halted_job_hands_out_nothing(database, job_id):
    tickets = units.dispatch(database, job_id)
    jobs.halt(database, job_id, JobState.CANCELLED)
    assert units.claim(database, tickets[0].unit_id, "worker") is None
    assert units.dispatch(database, job_id) == []


def test_a_file_name_that_is_not_utf8_can_be_recorded(database, job_id):
    units.fail(database, claim_next(database, job_id), "caf\udce9.tif is damaged", bad_input=True)
    assert job_status(database, job_id).error == "caf?.tif is damaged"


def test_an_interrupt_waits_for_the_transaction(database, job_id):
    def interrupted_write():
        with database.write() as connection:
            signal.raise_signal(signal.SIGINT)
            jobs.halt_locked(connection, job_id, JobState.CANCELLED)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            interrupted_write()
    finally:
        signal.signal(signal.SIGINT, before)
    assert job_status(database, job_id).state == JobState.CANCELLED
