"""Nothing that is done for each unit, or each second, reads the units that are done."""

from sqlalchemy import Engine, event, text

from overflight_workers.record import jobs, leases, roster, tickets, units
from overflight_workers.record.status import job_status

DONE = 20_000
_FILL = text(
    "WITH RECURSIVE each (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM each WHERE n + 1 < :done) "
    "INSERT INTO units (job_id, stage, number, state, attempt, failures, share) "
    "SELECT 1, 0, n, 'done', 1, 0, 0 FROM each"
)


def test_a_unit_costs_no_more_late_in_a_large_job(on_either, database, desk):
    with database.write() as connection:
        jobs.create(connection, desk.job(1_000_000), "key")
        connection.execute(_FILL, {"done": DONE})
        connection.execute(text(f"UPDATE stages SET total = 1000000, made = {DONE}, done = {DONE} WHERE position = 0"))
    jobs.admit(database, 1, "here")
    first, second, *_ = tickets.dispatch(database, 1)
    with database.write() as connection:
        connection.execute(text("SELECT 1" if database.is_sqlite else "ANALYZE"))  # as the server does by itself

    plans = []

    def explain(connection, cursor, statement, parameters, context, is_many):
        if "units" in statement and not is_many:
            how = "EXPLAIN QUERY PLAN" if database.is_sqlite else "EXPLAIN"
            plans.extend(str(row[-1]) for row in cursor.execute(f"{how} {statement}", parameters).fetchall())

    event.listen(Engine, "before_cursor_execute", explain)
    try:
        done, failed = (units.claim(database, each.unit_id, "worker", ["here"]).attempt for each in (first, second))
        units.report(database, done, 0.5)
        leases.renew(database, [done, failed])
        leases.sweep(database, [1], -1)
        leases.with_nothing_sent(database, [1])
        job_status(database, 1)
        roster.at_work(database)
        units.finish(database, done, "{}", 1)
        units.fail(database, failed, "no luck")
        tickets.dispatch(database, 1)
    finally:
        event.remove(Engine, "before_cursor_execute", explain)
    ways = {line for line in plans if "units" in line and any(word in line for word in ("Scan", "SCAN", "SEARCH"))}
    by_key_or_state = ("PRIMARY KEY", "pk_units", "ix_units_state", "Bitmap Heap Scan")
    assert ways
    assert [way for way in ways if not any(words in way for words in by_key_or_state)] == []
