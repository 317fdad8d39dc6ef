"""Taper takes a PyTorch model to a device.

    program = taper.compile(model.eval(), (x,))
    y = program(x)
    program.save("model.pte")

    y = taper.load("model.pte")(x.numpy())  # needs no PyTorch

The names in `__all__` are public. Every module of the package is private.
"""

from ._compile import compile
from ._errors import Error, MismatchError, TaperWarning, UsageError
from ._inspection import Comparison, Profile, compare, profile
from ._method import Method
from ._native import __version__
from ._program import Program, load
from ._signature import Port

__all__ = [
    "Comparison",
    "Error",
    "Method",
    "MismatchError",
    "Port",
    "Profile",
    "Program",
    "TaperWarning",
    "UsageError",
    "__version__",
    "compare",
    "compile",
    "load",
    "profile",
]
