"""What the tests share: export a model, compile it, run it in either runtime, and compare with eager PyTorch.

    check(tmp_path, lambda x: x.relu(), [torch.randn(3)], target="xnnpack", runtimes=BOTH_RUNTIMES)

or, step by step:

    model = export(tmp_path, module, inputs)
    program = model.compile("--skip-passes", "cse", target="portable")
    assert_matches(program.run(), model.eager())
"""

import copy
import functools
import io
import json
import multiprocessing
import os
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

ROOT = Path(__file__).resolve().parents[2]
# Point TAPER_PROGRAM at build/sanitized/bin/taper to run these tests under the sanitizers.
PROGRAM = Path(os.environ.get("TAPER_PROGRAM", ROOT / "build/bin/taper")).resolve()
TARGETS = ("cpu", "portable", "xnnpack")
BOTH_RUNTIMES = ("taper", "executorch")

# Allowed error, as a share of each element plus a share of the tensor's typical size.
TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def taper(*words, status=0, env=None, **run_options):
    """Runs the program, and asserts its exit status unless that is None. Returns the CompletedProcess."""
    command = [str(word) for word in (PROGRAM, *words)]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | (env or {}),
        timeout=600,
        **run_options,
    )
    assert status in (None, done.returncode), f"{' '.join(command)} exited {done.returncode}:\n{done.stderr}"
    return done


def input_flags(folder, tensors):
    """Saves tensors as .npy files, and returns the flags that name them. NumPy has no bfloat16."""
    flags = []
    for index, tensor in enumerate(tensors):
        path = Path(folder, f"input_{index}.npy")
        np.save(path, (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach().numpy())
        flags += ["--input", path]
    return flags


def load_tensors(folder, kind="output"):
    count = len(list(Path(folder).glob(f"{kind}_*.npy")))
    return [torch.from_numpy(np.load(Path(folder, f"{kind}_{index}.npy"))) for index in range(count)]


def run(file, inputs=(), *flags, env=None):
    """The outputs of `taper run`."""
    with tempfile.TemporaryDirectory() as folder:
        taper("run", file, *input_flags(folder, inputs), "--output-dir", folder, *flags, env=env)
        return load_tensors(folder)


def flat_outputs(result):
    """A model's result as Taper writes it: a number is a tensor of rank 0, and None is left out."""
    dtypes = {bool: torch.bool, int: torch.int64, float: torch.float64}
    leaves = [leaf for leaf in tree_leaves(result) if leaf is not None]
    return [torch.as_tensor(leaf, dtype=dtypes.get(type(leaf))).detach().clone() for leaf in leaves]


def _to_bytes(tensors):
    buffer = io.BytesIO()
    torch.save(list(tensors), buffer)
    return buffer.getvalue()


def _execute_in_stock_runtime(file, inputs, method, repeat):
    from executorch.runtime import Runtime  # isort: skip
    import executorch.kernels.quantized  # noqa: F401  (registers operators, so it must come second)

    loaded = Runtime.get().load_program(Path(file)).load_method(method)
    for _ in range(repeat):
        outputs = loaded.execute(torch.load(io.BytesIO(inputs)))
    return _to_bytes(flat_outputs(outputs))


@functools.cache
def _stock_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run_in_executorch(file, inputs, *, method="forward", repeat=1):
    """The outputs of stock ExecuTorch. It may abort, so it lives in a child process, which later calls reuse."""
    dense = _to_bytes(tensor.detach().clone(memory_format=torch.contiguous_format) for tensor in inputs)
    try:
        outputs = _stock_process().submit(_execute_in_stock_runtime, file, dense, method, repeat).result(600)
    except BrokenProcessPool:
        _stock_process.cache_clear()
        raise AssertionError(f"ExecuTorch crashed on {file}") from None
    return torch.load(io.BytesIO(outputs))


def assert_matches(actual, expected, tolerance=None):
    """The same count, shapes and dtypes. Integers, NaN and infinity are exact; the rest is within `TOLERANCES`."""
    assert len(actual) == len(expected)
    for index, (found, wanted) in enumerate(zip(actual, expected, strict=True)):
        rtol = atol = 0
        if wanted.is_floating_point():
            rtol = TOLERANCES[wanted.dtype] if tolerance is None else tolerance
            finite = wanted[wanted.isfinite()].double()
            atol = rtol * finite.abs().mean().item() if finite.numel() else 0
        if wanted.dtype == torch.bfloat16:
            found, wanted = found.float(), wanted.float()
        torch.testing.assert_close(
            found, wanted, rtol=rtol, atol=atol, equal_nan=True, msg=lambda text, index=index: f"output {index}: {text}"
        )


class Function(torch.nn.Module):
    """A module made of a plain function."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs, **keywords):
        return self.function(*inputs, **keywords)


def _copied(tree):
    return tree_map_only(torch.Tensor, lambda tensor: tensor.detach().clone(), tree)


@dataclass
class Model:
    """An archive, with the module and the inputs that it was exported from."""

    path: Path
    module: torch.nn.Module
    inputs: tuple
    kwargs: dict

    def eager(self, inputs=None, *, repeat=1):
        """The last of `repeat` results of a fresh copy of the module."""
        module = copy.deepcopy(self.module)
        with torch.no_grad():
            for _ in range(repeat):
                result = module(*_copied(self.inputs if inputs is None else inputs), **_copied(self.kwargs))
        return flat_outputs(result)

    def tensor_inputs(self, inputs=None):
        leaves = tree_leaves((self.inputs if inputs is None else inputs, self.kwargs))
        return [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]

    def compile(self, *flags, target="cpu"):
        folder = Path(tempfile.mkdtemp(prefix=f"{target}_", dir=self.path.parent))
        path, report = folder / "model.pte", folder / "report.json"
        done = taper("compile", self.path, "-o", path, "--report", report, "--target", target, *flags)
        return Program(path, self, json.loads(report.read_text()), done.stdout)

    def refusal(self, *flags, target="cpu", status=1):
        """The message of a compile that must fail, and must leave no file."""
        path = self.path.with_name("refused.pte")
        message = taper("compile", self.path, "-o", path, "--target", target, *flags, status=status).stderr
        assert not path.exists()
        return message


@dataclass
class Program:
    path: Path
    model: Model
    report: dict
    summary: str

    def run(self, inputs=None, *flags, runtime="taper", repeat=1, env=None):
        """The outputs for `inputs`; by default, for those of the export."""
        tensors = self.model.tensor_inputs(inputs)
        if runtime == "executorch":
            return run_in_executorch(self.path, tensors, repeat=repeat)
        return run(self.path, tensors, "--repeat", repeat, *flags, env=env)


def export(folder, module, inputs, *, kwargs=None, dynamic_shapes=None, decompose=False, name="model"):
    """Saves a module, in eval mode, or a function. `dynamic_shapes` has one item for each input."""
    if not isinstance(module, torch.nn.Module):
        module = Function(module)
        dynamic_shapes = None if dynamic_shapes is None else (tuple(dynamic_shapes),)
    model = Model(Path(folder, f"{name}.pt2"), module.eval(), tuple(inputs), kwargs or {})
    exported = torch.export.export(module, _copied(model.inputs), _copied(kwargs), dynamic_shapes=dynamic_shapes)
    torch.export.save(exported.run_decompositions() if decompose else exported, model.path)
    return model


def check(
    folder, module, inputs, *flags, target="cpu", runtimes=("taper",), more_inputs=(), repeat=1, **export_options
):
    """Exports, compiles, and asserts that each runtime agrees with eager PyTorch. Returns the Program."""
    model = export(folder, module, inputs, **export_options)
    program = model.compile(*flags, target=target)
    for case in (inputs, *more_inputs):
        expected = model.eager(case, repeat=repeat)
        for runtime in runtimes:
            assert_matches(program.run(case, runtime=runtime, repeat=repeat), expected)
    return program
