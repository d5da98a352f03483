import json
import logging

import pytest

from overflight.errors import InputError
from overflight_workers import logs


@pytest.fixture
def log(monkeypatch):
    """Sets up the logs as in a new process, and undoes that afterwards."""

    def set_up(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"OVERFLIGHT_LOG_{name}", value)
        with monkeypatch.context() as patch:
            patch.setattr(logging.root, "handlers", [])
            logs.set_up_logs()
            logger = logging.getLogger("overflight_workers.some")
            logger.info("At redis://:hunter2@h:1/0 and postgresql://me:hunter2@h/d?password=hunter2", extra={"job": 3})

    yield set_up
    logging.captureWarnings(False)
    for name in ("overflight_workers", "overflight_dashboard"):
        logging.getLogger(name).setLevel(logging.NOTSET)


def test_a_json_line_has_its_facts_and_no_password(log, capsys):
    log(FORMAT="json")
    line = json.loads(capsys.readouterr().err)
    assert line["message"] == "At redis://:***@h:1/0 and postgresql://me:***@h/d?password=***"
    assert (line["level"], line["job"], "time" in line) == ("INFO", 3, True)


def test_the_level_is_the_operators(log, capsys):
    log(LEVEL="WARNING")
    assert (capsys.readouterr().err, logs.level_in_force()) == ("", "warning")


def test_an_unknown_format_is_refused(log):
    with pytest.raises(InputError, match="OVERFLIGHT_LOG_FORMAT must be one of text, json, not 'xml'"):
        log(FORMAT="xml")
