"""What can go wrong in running work, as opposed to in the work itself."""

from overflight.errors import InputError, OverflightError


class SettingsError(InputError):
    """An `OVERFLIGHT_` setting cannot be used."""


class RecordError(OverflightError):
    """The database cannot be reached or read."""


class BrokerError(OverflightError):
    """The broker cannot be reached."""


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
