"""What can go wrong in running work, as opposed to in the work itself."""

from overflight.errors import InputError, OutageError, OverflightError


class SettingsError(InputError):
    """An `OVERFLIGHT_` setting cannot be used."""


class NotFoundError(InputError):
    """There is no such job, project or the like, or it is not this user's to see."""


class ConflictError(InputError):
    """It cannot be done as things stand."""


class FieldError(InputError):
    """One value of a form is at fault."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class RecordError(OverflightError):
    """The database cannot be reached or read."""


class NewerRecordError(RecordError):
    """A later Overflight has migrated the record."""


class RecordAwayError(RecordError, OutageError):
    """The database does not answer, or cannot take more for now. A commit that ends in this may have gone through."""


class BrokerError(OutageError):
    """The broker cannot be reached."""


class DiskFullError(OutageError):
    """There is no room to write."""


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
