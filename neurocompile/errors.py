"""Every error that a user can cause. A message names the object, the fault and the way out."""


class Error(Exception):
    """The base of all errors that a user can cause."""


class ModelError(Error):
    """The model is wrong, whatever the target."""


class TargetError(Error):
    """The target is unknown or unusable, or cannot hold this model."""


class InputError(Error):
    """The data or arguments given to a run are wrong."""


class FileError(Error):
    """A file cannot be read or written."""


class RunError(Error):
    """A run went wrong: a value left its range, a core overflowed, a host function failed."""
