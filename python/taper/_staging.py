"""Temporary files for what the caller has in memory and the compiler reads from disk."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import describe, is_array, to_native, to_numpy
from ._errors import Error, UsageError
from ._options import Value, are_paths, encode_options, encode_path, is_path


@dataclass(frozen=True)
class Arguments:
    """Those of one call."""

    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]

    @staticmethod
    def of(inputs: Any, kwargs: Mapping[str, Any] | None = None) -> "Arguments | None":
        """A tuple or a list is the arguments by position, a dict those by name, and anything else the only one."""
        if inputs is None:
            return None if kwargs is None else Arguments((), kwargs)
        if isinstance(inputs, Mapping):
            return Arguments((), {**inputs, **(kwargs or {})})
        return Arguments(tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,), kwargs or {})


class Staging:
    """A folder that is made when first needed, and lasts for a `with` block. Errors do not show its path."""

    def __init__(self) -> None:
        self._temporary: tempfile.TemporaryDirectory[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        if isinstance(error, Error):
            error.args = (self.without_folder(str(error)),)
        if self._temporary is not None:
            self._temporary.cleanup()

    def without_folder(self, text: str) -> str:
        return text if self._temporary is None else text.replace(self._temporary.name + os.sep, "")

    def archive(
        self, model: Any, examples: Arguments | None = None, dynamic_shapes: Any = None, *, name: str = "model"
    ) -> bytes:
        """The path of a .pt2 for a path, an ExportedProgram, or a module or a function with its examples."""
        if is_path(model):
            return encode_path(model)
        if not (is_exported(model) or needs_export(model)):
            raise UsageError(f"expected the path of a .pt2, an ExportedProgram or a module, found {describe(model)}")
        if needs_export(model) and examples is None:
            raise UsageError("a module needs example inputs to be exported with, as in taper.compile(model, (x,))")

        from . import _export

        if examples is not None and needs_export(model):
            model = _export.export(model, examples.args, examples.kwargs, dynamic_shapes)
        path = self._path(f"{name}.pt2")
        _export.save(model, path)
        return encode_path(path)

    def keywords(self, options: Mapping[str, Any]) -> dict[str, Value]:
        """Two options that name files of arrays may be given the arrays instead."""
        _native.check_names(list(options))  # An export may take minutes, so a misspelling is found first.
        staged = dict(options)
        if isinstance(samples := options.get("calibration"), Iterable) and not is_path(samples):
            staged["calibration"] = self._write_samples(samples)
        if (expected := options.get("expected")) is not None and not are_paths(expected):
            staged["expected"] = self._write_arrays("expected.npz", expected)
        return encode_options(staged)

    def _path(self, name: str) -> Path:
        if self._temporary is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="taper-")
        return Path(self._temporary.name, name)

    def _write_arrays(self, name: str, value: Any) -> Path:
        path = self._path(name)
        np.savez(path, *_arrays_in(value, with_numbers=True))
        return path

    def _write_samples(self, samples: Iterable[Any]) -> Path:
        if is_array(samples) or isinstance(samples, Mapping):
            raise UsageError("calibration: expected a folder or a list of samples, found one sample; put it in a list")
        folder = self._path("calibration")
        folder.mkdir()
        for index, sample in enumerate(samples):
            path = folder / f"sample_{index:06}.npz"
            if isinstance(sample, Mapping):
                named: dict[str, Any] = {name: _array(value) for name, value in sample.items() if is_array(value)}
                np.savez(path, **named)
            else:
                np.savez(path, *_arrays_in(sample, with_numbers=False))
        return folder


def is_exported(model: object) -> bool:
    export = sys.modules.get("torch.export")
    return export is not None and isinstance(model, export.ExportedProgram)


def needs_export(model: object) -> bool:
    return callable(model) and not is_exported(model)


def _array(value: Any) -> NDArray[Any]:
    if (tensor := to_native(value)) is None:
        raise Error(f"expected an array of a dtype that Taper has, found {describe(value)}")
    return to_numpy(tensor)


def _arrays_in(value: Any, *, with_numbers: bool) -> Iterator[NDArray[Any]]:
    if isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _arrays_in(item, with_numbers=with_numbers)
    elif is_array(value) or (with_numbers and value is not None):
        yield _array(value)
