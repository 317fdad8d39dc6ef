"""Keywords as the extension takes them. Only its table knows which options there are."""

import numbers
import os
from collections.abc import Mapping
from typing import TypeAlias, TypeGuard

import numpy as np

from ._errors import UsageError

FilePath: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = bool | int | float | bytes | list[bytes] | None


def is_path(value: object) -> TypeGuard[FilePath]:
    return isinstance(value, str | os.PathLike)


def are_paths(value: object) -> bool:
    """Whether this is a path, or a list of some."""
    return is_path(value) or (isinstance(value, list | tuple) and len(value) > 0 and all(map(is_path, value)))


def encode_path(path: FilePath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise UsageError(f"a path cannot hold a null character: {path!r}")
    return encoded


def encode_options(options: Mapping[str, object]) -> dict[str, Value]:
    return {name: _encode(name, value) for name, value in options.items()}


def _encode(name: str, value: object) -> Value:
    if value is None:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral) and int(value).bit_length() < 64:
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if is_path(value):
        return os.fsencode(value)
    if isinstance(value, list | tuple | set | frozenset):
        # An item may be a number, or an operator such as torch.ops.aten.relu.
        items = [os.fsencode(item if is_path(item) else str(item)) for item in value]
        return sorted(items) if isinstance(value, set | frozenset) else items
    raise UsageError(f"{name}: expected a bool, a number, a string, a path or a list, found {type(value).__name__}")
