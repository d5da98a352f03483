from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from overflight_dashboard.cli import progress
from overflight_workers import pace
from overflight_workers.record.status import JobStatus, StageStatus
from overflight_workers.record.tables import JobState


@pytest.fixture
def show(monkeypatch):
    """Shows a stage of `total` units at each of some moments: (seconds, units done, shares reported)."""
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    for module in (progress, pace):
        monkeypatch.setattr(module, "time", clock)

    def show(display, total, *moments):
        with closing(display):
            for seconds, done, partial in moments:
                clock.monotonic = lambda now=seconds: now
                stage = StageStatus("find", "Finding [/roofs]", total, done, 0, 1, partial)
                display.progress(JobStatus(1, "", "", "", JobState.RUNNING, datetime.now(UTC), None, False, (stage,)))

    return show


def test_a_log_gets_a_few_plain_lines(show, capsys):
    show(progress.Lines(), 200, (0, 0, 0), (5, 1, 0), (6, 3, 0), (35, 61, 0), (36, 63, 0), (99, 200, 0), (100, 200, 0))
    assert capsys.readouterr().err.splitlines() == [
        "Finding [/roofs]: 61/200, 2.0/s, 01:10 left",
        "Finding [/roofs]: 200/200 in 01:39",
    ]


def test_a_bar_moves_with_a_long_units_reports(show, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    bars = progress.Bars()
    bars.notice("Resuming [/this] :smile:")
    show(bars, 1, (0, 0, 0), (10, 0, 0.25), (40, 0, 0.5))
    notice, bar = capsys.readouterr().err.splitlines()
    assert notice == "Resuming [/this] :smile:"
    assert bar.startswith("Finding [/roofs]")
    assert bar.endswith("50%, 0.8%/s, 01:00 left")
