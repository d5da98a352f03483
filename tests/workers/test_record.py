"""The record's rules, on both databases."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import func, select, update

from overflight_workers.record import jobs, leases, tables, tickets, units
from overflight_workers.record.status import job_status, totals
from overflight_workers.record.tables import JobState
from overflight_workers.record.tickets import WINDOW, Priority, dispatch

HERE = ["here"]

pytestmark = pytest.mark.usefixtures("on_either")


@pytest.fixture
def new_job(database, desk):
    def new_job(total=100, **facts):
        with database.write() as connection:
            job_id = jobs.create(connection, replace(desk.job(total), **facts), "key")
        jobs.admit(database, job_id, *HERE)
        jobs.release(database, job_id, 0, total)
        return job_id

    return new_job


@pytest.fixture
def job_id(new_job):
    return new_job()


def claim(database, ticket, worker="worker"):
    return units.claim(database, ticket.unit_id, worker, HERE)


def claim_first(database, job_id):
    return claim(database, dispatch(database, job_id)[0]).attempt


def lapse_and_sweep(database, job_id):
    with database.write() as connection:
        connection.execute(update(tables.units).values(lease_until=0))
    return leases.sweep(database, [job_id], patience_s=1e6)


def lose(database, job_id):
    assert lapse_and_sweep(database, job_id) == []
    return lapse_and_sweep(database, job_id)


def count_rows(database):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(tables.units))


def test_only_a_window_is_sent_and_each_claim_refills_it(database, job_id):
    sent = dispatch(database, job_id)
    assert [(ticket.work, ticket.queue) for ticket in sent] == [("generate_candidates", "overflight.here")] * WINDOW
    assert dispatch(database, job_id) == []
    assert len(claim(database, sent[0]).refill) == 1


def test_a_million_units_get_their_rows_as_their_turn_comes(database, new_job, monkeypatch):
    monkeypatch.setattr(tickets, "ROWS_AT_ONCE", 10)
    job_id = new_job(1_000_000)
    queue, indices = dispatch(database, job_id), []
    assert count_rows(database) == 10
    for _ in range(15):
        won = claim(database, queue.pop(0))
        queue += won.refill + (dispatch(database, job_id) if won.needs_rows else [])
        indices.append(won.attempt.index)
        assert len(queue) == WINDOW
    assert (indices, count_rows(database)) == (list(range(15)), 30)


def test_urgent_jobs_go_first_and_then_the_start_of_any_stage(database, new_job):
    first, *_ = sent = dispatch(database, new_job())
    assert {ticket.priority for ticket in sent} == {Priority.EARLY}
    (later,) = claim(database, first).refill
    assert later.priority == Priority.USUAL
    assert units.give_back(database, claim(database, later).attempt)[0].priority == Priority.EARLY
    (urgent,) = dispatch(database, new_job(1, urgent=True, small=True))
    assert (urgent.priority, urgent.queue) == (Priority.URGENT, "overflight-quick.here")


def test_a_unit_that_keeps_coming_back_lets_other_jobs_have_their_turn(database, new_job):
    job_id = new_job(1, urgent=True)
    sent = dispatch(database, job_id)
    for _ in range(tickets.HELD_UP_AFTER):
        assert sent[0].priority == Priority.URGENT
        sent = units.give_back(database, claim(database, *sent).attempt)
    assert sent[0].priority == Priority.USUAL
    claim(database, *sent)
    assert lose(database, job_id)[0].priority == Priority.URGENT


def test_a_repeated_message_claims_nothing_but_a_repeated_claim_does(database, job_id):
    ticket = dispatch(database, job_id)[0]
    assert claim(database, ticket).attempt.number == 1
    assert claim(database, ticket, "another") is None
    assert claim(database, ticket).attempt.number == 2


def test_nothing_is_handed_out_unless_a_job_is_open_to_the_worker(database, job_id):
    ticket = dispatch(database, job_id)[0]
    assert units.claim(database, ticket.unit_id, "worker", ["another build"]) is None
    jobs.halt(database, job_id, JobState.CANCELLED)
    assert (claim(database, ticket), dispatch(database, job_id)) == (None, [])
    jobs.resume(database, job_id, workers_live_on=True)
    assert (claim(database, ticket), dispatch(database, job_id)) == (None, [])
    jobs.admit(database, job_id, *HERE)
    assert dispatch(database, job_id)[0] == ticket


def test_a_stage_is_released_once(database, job_id):
    jobs.release(database, job_id, 0, 5)
    assert job_status(database, job_id).current.total == 100


def test_a_worker_that_lost_its_lease_is_fenced_out(database, job_id):
    frozen = claim_first(database, job_id)
    heir = claim(database, *lose(database, job_id), "heir").attempt
    assert (heir.unit_id, heir.number) == (frozen.unit_id, 2)

    assert not units.report(database, frozen, 0.5)
    assert leases.renew(database, [frozen, heir]) == {heir}
    assert units.finish(database, frozen, "{}", 1) is None
    assert units.fail(database, frozen, "late", bad_input=True) == []
    assert units.give_back(database, frozen) == []

    assert units.finish(database, heir, "{}", 1) == 99
    assert units.finish(database, heir, "{}", 1) is None
    status = job_status(database, job_id)
    assert (status.state, status.done, status.current.failed) == (JobState.RUNNING, 1, 0)


def test_a_lease_that_ran_out_in_an_outage_can_still_be_renewed(database, job_id):
    attempt = claim_first(database, job_id)
    for _ in range(2):
        assert lapse_and_sweep(database, job_id) == []
        assert leases.renew(database, [attempt]) == {attempt}
    assert units.report(database, attempt, 0.25)
    assert job_status(database, job_id).current.partial == 0.25


def test_workers_that_come_back_never_fail_a_unit_but_those_that_vanish_do(database, new_job):
    job_id = new_job(1)
    sent = dispatch(database, job_id)
    for _ in range(units.LOSSES):
        cut_off = claim(database, *sent).attempt
        sent = lose(database, job_id)
        units.give_back(database, cut_off)
    for _ in range(units.LOSSES):
        claim(database, *sent)
        sent = lose(database, job_id)
    assert (sent, job_status(database, job_id).state) == ([], JobState.FAILED)
    assert totals(database) == (0, 0, 0, 2 * units.LOSSES)


def test_unclaimed_units_are_sent_again_only_after_a_while(database, job_id):
    sent = dispatch(database, job_id)
    assert leases.sweep(database, [job_id], patience_s=1e6) == []
    assert sorted(leases.sweep(database, [job_id], patience_s=-1)) == sent


def test_giving_back_uses_no_try(database, job_id):
    attempt = claim_first(database, job_id)
    for _ in range(units.TRIES):
        attempt = claim(database, *units.give_back(database, attempt)).attempt
    assert len(units.fail(database, attempt, "once")) == 1
    assert job_status(database, job_id).current.failed == 0


def test_a_stage_with_a_hole_fails_its_job_when_its_last_unit_ends(database, new_job):
    job_id = new_job(2)
    bad, good = dispatch(database, job_id)
    for _ in range(units.TRIES):
        units.fail(database, claim(database, bad).attempt, "no luck")
    assert units.finish(database, claim(database, good).attempt, "{}", 1) == 0
    assert dispatch(database, job_id) == []
    assert job_status(database, job_id).state == JobState.FAILED


def test_a_deleted_jobs_attempts_are_unwanted_and_its_counts_are_kept(database, job_id):
    done, failed, running = (claim(database, ticket).attempt for ticket in dispatch(database, job_id)[:3])
    units.finish(database, done, "{}", 2.5)
    units.fail(database, failed, "no luck")
    assert totals(database) == (1, 2.5, 1, 0)
    with database.write() as connection:
        jobs.forget(connection, job_id)
    assert (leases.renew(database, [running]), units.report(database, running, 0.5)) == (set(), False)
    assert totals(database) == (1, 2.5, 1, 0)


def test_racing_workers_sweepers_and_operators_do_each_unit_once(database, new_job, monkeypatch):
    monkeypatch.setattr(tickets, "ROWS_AT_ONCE", 10)
    job_id, finished = new_job(30), []

    def work(seed):
        chance = random.Random(seed)
        while job_status(database, job_id).stages[0].done < 30:
            if chance.random() < 0.2:
                jobs.resume(database, job_id, workers_live_on=True)
                jobs.admit(database, job_id, *HERE)
            sent = dispatch(database, job_id) + leases.sweep(database, [job_id], -1)
            for won in filter(None, (claim(database, ticket, str(seed)) for ticket in sent)):
                leases.renew(database, [won.attempt])
                if chance.random() < 0.2:
                    units.fail(database, won.attempt, "no luck")
                elif units.finish(database, won.attempt, "{}", 1) is not None:
                    finished.append(won.attempt.index)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sorted(finished) == list(range(30))


def test_a_cause_that_is_not_text_can_be_recorded(database, job_id):
    units.fail(database, claim_first(database, job_id), "caf\udce9.tif starts with \0", bad_input=True)
    assert job_status(database, job_id).error == "caf?.tif starts with ?"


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


def test_a_transaction_that_fails_leaves_nothing(database, job_id):
    def failing_write():
        with database.write() as connection:
            jobs.halt_locked(connection, job_id, JobState.CANCELLED)
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        failing_write()
    assert job_status(database, job_id).state == JobState.RUNNING
