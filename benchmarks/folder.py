"""A model's folder: model.pt2, input_<i>.npy, eager PyTorch's expected_<i>.npy, and each peer's own file."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]


def load_arrays(folder: Path, kind: str) -> Arrays:
    count = len(list(folder.glob(f"{kind}_*.npy")))
    return [np.load(folder / f"{kind}_{index}.npy") for index in range(count)]


def write_whole(path: Path, contents: bytes) -> None:
    """Files here are cached by their existence, so an interrupted run must not leave a part of one."""
    partial = path.with_name(f"{path.name}.{os.getpid()}")
    partial.write_bytes(contents)
    partial.replace(path)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    tolerance: float = 1e-3
    """The largest relative error of a result that counts as right."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def archive(self) -> Path:
        return self.path / "model.pt2"

    def inputs(self) -> Arrays:
        return load_arrays(self.path, "input")

    def input_flags(self) -> list[str]:
        return [f"--input={self.path}/input_{index}.npy" for index in range(len(self.inputs()))]

    def weight_bytes(self) -> int:
        with zipfile.ZipFile(self.archive) as archive:
            names = {entry: Path(entry.filename).name for entry in archive.infolist()}
        return sum(entry.file_size for entry, name in names.items() if name.startswith(("weight_", "tensor_")))

    def error_of(self, outputs: Arrays) -> float:
        """The worst output's relative L2 distance from eager PyTorch's. Infinite for a wrong shape or a NaN."""
        expected = [array.astype(np.float64) for array in load_arrays(self.path, "expected")]
        if [array.shape for array in outputs] != [array.shape for array in expected]:
            return float("inf")
        errors = [np.linalg.norm(a - e) / np.linalg.norm(e) for a, e in zip(outputs, expected, strict=True)]
        return float(np.nan_to_num(np.max(errors), nan=np.inf, posinf=np.inf))
