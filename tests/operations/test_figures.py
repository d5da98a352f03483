from sqlalchemy import update

from overflight.plans.plan import Job
from overflight_workers.operations.figures import Figures
from overflight_workers.record import jobs, tickets
from overflight_workers.record.database import Now
from overflight_workers.record.tables import units


def test_waiting_units_are_counted_and_sending_them_again_does_not_make_them_younger(opened):
    figures, database = Figures(workspace := opened()), workspace.database

    def scrape():
        samples = (sample for family in figures.collect() for sample in family.samples)
        return {
            " ".join([each.name.removeprefix("overflight_"), *each.labels.values()]): each.value for each in samples
        }

    with database.write() as connection:
        job_id = jobs.create(connection, Job("probe", {}, "A job"), "ab")
    jobs.admit(database, job_id, "a channel")
    jobs.release(database, job_id, 0, 1000)
    tickets.dispatch(database, job_id)
    with workspace.ledger.locks.hold("ab", "its command"):
        for ago_s in (3600, 0):
            with database.write() as connection:
                connection.execute(update(units).values(sent_at=Now() - ago_s))
            assert (found := scrape())["oldest_waiting_unit_seconds"] >= 3600
    assert (found["jobs running"], found["units waiting"], found["queue_depth main"]) == (1, 1000, tickets.WINDOW)
    assert ((found := scrape())["jobs interrupted"], found["units waiting"], found["queue_depth main"]) == (1, 0, 0)
