"""The log of a process that runs for long: lines for people, or JSON for a collector. Facts go in `extra`."""

import logging
import os
import re

from pythonjsonlogger.json import JsonFormatter

from overflight_workers.errors import SettingsError

_LEVELS = ("debug", "info", "warning", "error")
_OWN = ("overflight_workers", "overflight_dashboard")
_PASSWORD = re.compile(r"(://[^\s:/@\"]*:)[^\s\"]+(?=@)|(password=)[^\s&\"\\]+")


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    def format(self, record: logging.LogRecord) -> str:
        """Libraries quote URLs in their errors."""
        return _PASSWORD.sub(r"\1\2***", super().format(record))


def set_up_logs(level: str = "info") -> None:
    """Log to stderr as OVERFLIGHT_LOG_FORMAT says, at `level` unless OVERFLIGHT_LOG_LEVEL is set."""
    handler = _Handler()
    if _chosen("OVERFLIGHT_LOG_FORMAT", ("text", "json"), "text") == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp="time"))
    else:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    level = _chosen("OVERFLIGHT_LOG_LEVEL", _LEVELS, level)
    logging.basicConfig(handlers=[handler])  # other libraries' warnings too
    logging.captureWarnings(True)
    for name in _OWN:
        logging.getLogger(name).setLevel(level.upper())


def level_in_force() -> str | None:
    """For child processes, which log as their parent does. None unless `set_up_logs` was called."""
    level = logging.getLogger(_OWN[0]).level
    return logging.getLevelName(level).lower() if level else None


def _chosen(variable: str, choices: tuple[str, ...], default: str) -> str:
    if (value := os.environ.get(variable, "").lower() or default) not in choices:
        raise SettingsError(f"{variable} must be one of {', '.join(choices)}, not {value!r}")
    return value
