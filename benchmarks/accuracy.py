"""How much quantizing changes a model's results. Each command prints one JSON object.

python -m benchmarks.accuracy error FOLDER noise|photographs|sentences     the relative L2 error of each quantizer
python -m benchmarks.accuracy perplexity FOLDER                            the size and the perplexity of each scheme
"""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks import pt2e, real_inputs
from benchmarks.commands import TAPER, output_of
from benchmarks.folder import Arrays, ModelFolder
from benchmarks.models import MINILM, SMOLLM2

Call = Callable[[Arrays], NDArray[Any]]
"""Gives a model's one output."""

SAMPLES = 14
"""How many inputs are measured, and how many other real ones calibrate."""


def in_pytorch(module: Any, sample: Arrays) -> NDArray[Any]:
    with torch.no_grad():
        return np.asarray(module(*map(torch.from_numpy, sample)))


def in_taper(file: Path, sample: Arrays) -> NDArray[Any]:
    np.savez(file.with_name("inputs.npz"), *sample)
    output_of(TAPER, "run", file, "--input", file.with_name("inputs.npz"), "--output-dir", file.parent)
    return np.asarray(np.load(file.with_name("output_0.npy")))


def compiled(folder: ModelFolder, file: Path, *flags: object) -> Call:
    output_of(TAPER, "compile", folder.archive, "-o", file, "--no-verify", *flags)
    return partial(in_taper, file)


def split_inputs(folder: ModelFolder, kind: str) -> tuple[list[Arrays], list[Arrays]]:
    """The samples to calibrate on, and others to measure on."""
    shape = folder.inputs()[0].shape
    if kind == "noise":
        random = np.random.default_rng(1)
        return [folder.inputs()], [[random.standard_normal(shape, np.float32)] for _ in range(SAMPLES)]
    if kind == "photographs":
        samples = real_inputs.crops(2 * SAMPLES, shape[-1])
    else:
        samples = real_inputs.sentences(2 * SAMPLES, MINILM, shape[-1])
    return samples[:SAMPLES], samples[SAMPLES:]


def errors(folder: ModelFolder, kind: str, scratch: Path) -> dict[str, float]:
    calibration, fresh = split_inputs(folder, kind)
    samples = scratch / "samples"
    samples.mkdir()
    for index, sample in enumerate(calibration):
        np.savez(samples / f"{index:02}.npz", *sample)

    def results(call: Call) -> NDArray[Any]:
        # Nobody reads the states of a sentence's padding.
        return np.concatenate([call(each)[each[1] == 1] if kind == "sentences" else call(each) for each in fresh])

    def taper(scheme: str, target: str = "cpu") -> Call:
        flags = ("--quantize", scheme, "--calibration", samples, "--target", target)
        return compiled(folder, scratch / f"{scheme}_{target}.pte", *flags)

    calls: dict[str, Call] = {
        "ExecuTorch int8": partial(in_pytorch, pt2e.quantized(folder.archive, calibration)),
        "int8": taper("int8"),
        "int8 for xnnpack": taper("int8", "xnnpack"),
        "int16x8": taper("int16x8"),
    }
    if kind == "sentences":
        calls["ExecuTorch dynamic"] = partial(in_pytorch, pt2e.quantized(folder.archive, calibration[:1], dynamic=True))
        calls |= {scheme: taper(scheme) for scheme in ("dynamic-int8", "int4")}
    expected = results(partial(in_pytorch, torch.export.load(folder.archive).module()))
    return {
        name: float(np.linalg.norm(results(call) - expected) / np.linalg.norm(expected)) for name, call in calls.items()
    }


def perplexities(folder: ModelFolder, scratch: Path) -> dict[str, tuple[int, float]]:
    passages = real_inputs.passages(SAMPLES, SMOLLM2, folder.inputs()[0].shape[-1])

    def loss(call: Call, passage: Arrays) -> float:
        logits, ids = torch.from_numpy(call(passage)[0]), torch.from_numpy(passage[0][0])
        return float(torch.nn.functional.cross_entropy(logits[:-1], ids[1:]))

    def figures(*flags: str) -> tuple[int, float]:
        file = scratch / "model.pte"
        call = compiled(folder, file, *flags)
        return file.stat().st_size, float(np.exp(np.mean([loss(call, passage) for passage in passages])))

    return {"float": figures()} | {scheme: figures("--quantize", scheme) for scheme in ("dynamic-int8", "int4")}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        match sys.argv[1:]:
            case ["error", path, "noise" | "photographs" | "sentences" as inputs]:
                print(json.dumps(errors(ModelFolder(Path(path)), inputs, Path(temporary))))
            case ["perplexity", path]:
                print(json.dumps(perplexities(ModelFolder(Path(path)), Path(temporary))))
            case _:
                sys.exit(__doc__)
