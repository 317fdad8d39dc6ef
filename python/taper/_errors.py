"""The exceptions and the warning. The extension raises them by these names."""

import inspect
import warnings


class Error(RuntimeError):
    """An input was refused, or the work failed. The command line exits 1."""

    __module__ = "taper"


class UsageError(Error, TypeError, ValueError):
    """A wrong option or argument. The command line exits 2."""

    __module__ = "taper"


class MismatchError(Error):
    """The program's numbers differ from the source's. The command line exits 3."""

    __module__ = "taper"


class TaperWarning(UserWarning):
    """What the command line prints as a note or a warning."""

    __module__ = "taper"


def warn(message: str) -> None:
    """Blames the first caller outside the package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TaperWarning, stacklevel=level)
