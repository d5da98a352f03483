"""Everything that Overflight raises on purpose."""


class OverflightError(Exception):
    """The base class. The message is one line that a user can act on."""


class InputError(OverflightError):
    """The user's files or options are at fault, so trying again unchanged cannot help."""


class ImageError(InputError):
    """An image is missing, damaged or unfit for the model."""


class LabelError(InputError):
    """Labels are missing, damaged or do not belong to the imagery."""


class ModelError(InputError):
    """A model file is missing, damaged or of a newer format."""


class OperatorError(InputError):
    """An operator from another package does not keep to the contract."""


class OutputError(InputError):
    """An output cannot be written where it was asked for."""


class OutageError(OverflightError):
    """Something that the work relies on cannot be reached for now. Waiting may mend it."""


class JobError(OverflightError):
    """A job failed or was cancelled."""
