"""The `taper` command. It is outside the package so that it starts without importing NumPy."""

import importlib.util
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    """Becomes the native program that the package carries."""
    package = importlib.util.find_spec("taper")
    if package is None or package.origin is None:
        sys.exit("taper: error: the package is damaged; install it again")
    os.execv(os.path.join(os.path.dirname(package.origin), "taper"), ["taper", *sys.argv[1:]])
