"""NumPy's arrays and PyTorch's tensors, to the extension and back. Nothing here imports PyTorch."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Tensor: TypeAlias = tuple[NDArray[Any], str]
"""An array with PyTorch's name for its dtype. A bfloat16 array holds the bits, as uint16."""

# Asking a dtype for its name takes longer than the rest of a small call.
_NAMES = {np.dtype(code): np.dtype(code).name for code in "?bBhHiIlLefd"}


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_torch(value)


def to_native(value: Any) -> Tensor | None:
    """A view of the value if there can be one, or None if it is no array of a dtype that Taper has."""
    try:
        if is_torch(value):
            torch = sys.modules["torch"]
            if value.dtype is torch.bfloat16:
                return value.detach().resolve_neg().view(torch.uint16).numpy(force=True), "bfloat16"
            value = value.numpy(force=True)
        array = np.asarray(value)
    except (TypeError, ValueError):
        return None
    if not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    if name := _NAMES.get(array.dtype):
        return array, name
    return (array.view(np.uint16), "bfloat16") if array.dtype.name == "bfloat16" else None


def to_numpy(tensor: Tensor) -> NDArray[Any]:
    """NumPy has no bfloat16, so that becomes float32, which holds each of its values."""
    array, dtype = tensor
    if dtype != "bfloat16":
        return array
    widened = array.astype(np.uint32)
    widened <<= 16
    return widened.view(np.float32)


def to_torch(tensor: Tensor) -> Any:
    torch = sys.modules["torch"]
    array, dtype = tensor
    return torch.from_numpy(array).view(torch.bfloat16) if dtype == "bfloat16" else torch.from_numpy(array)


def is_writable(value: object) -> bool:
    return value.flags.writeable if isinstance(value, np.ndarray) else is_torch(value)


def overwrite(target: Any, tensor: Tensor) -> None:
    if is_torch(target):
        target.detach().copy_(to_torch(tensor))
    else:
        target[...] = to_numpy(tensor)


def describe(value: Any) -> str:
    """For a message: "complex64[2, 3]", "str"."""
    if is_array(value):
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of {len(value)}"
    return "None" if value is None else type(value).__name__
