"""Runs graphs on the targets, and shrinks a failure to the smallest graph that still shows it."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import torch

import helpers
from random_graphs.graph import Batch
from random_graphs.recorder import record

RUNS = (
    ("cpu", "taper"),
    ("portable", "taper"),
    ("xnnpack", "taper"),
    ("tosa", "taper"),
    ("portable", "executorch"),
    ("xnnpack", "executorch"),
    ("tensorrt", "taper"),
)
# These compute in float16. They take longer, so only a Setup that names them makes them.
HALF_RUNS = (("qnn", "taper"),)
COMPILE_FLAGS = {"qnn": ("--soc-model", "SM8650"), "tensorrt": ("--max-dynamic-size", 1000)}
RUN_FLAGS = {"tensorrt": ("--tensorrt-on-cpu",)}


@dataclass(frozen=True)
class Setup:
    """How graphs are exported, and the (target, runtime) pairs that run them."""

    runs: tuple = RUNS
    decompose: bool = False
    dynamic: bool = False
    record: bool = False


def disagreement(actual, single, double, rounding=1e-4):
    """float64 gives the truth, and the error of PyTorch's own float32 shows how much this graph amplifies rounding."""
    if (actual.shape, actual.dtype) != (single.shape, single.dtype):
        return f"expected {single.dtype}{list(single.shape)}, got {actual.dtype}{list(actual.shape)}"
    allowed = rounding * max(double.abs().max(), 1) + 20 * (single - double).abs().max()
    error = (actual - double).abs().max()
    return None if error <= allowed else f"off by {error:.3g}, where {allowed:.3g} is allowed"


def saved(batch, folder, setup):
    inputs = batch.inputs()
    if setup.record:
        model = helpers.Model(Path(folder, "model.pt2"), batch, tuple(inputs), {})
        record(model.path, batch, inputs)
        return model
    sizes = tuple([torch.export.Dim.AUTO] * tensor.dim() or None for tensor in inputs)
    shapes = (sizes,) if setup.dynamic else None
    return helpers.export(folder, batch, inputs, dynamic_shapes=shapes, decompose=setup.decompose)


def first_failure(graphs, setup):
    """The setup narrowed to the run that fails, and what went wrong; or None."""
    expected = [pair for graph in graphs for pair in zip(graph.eager(), graph.eager(torch.float64), strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        model = saved(Batch(graphs), folder, setup)
        programs = {}
        for target, runtime in setup.runs:
            narrowed = replace(setup, runs=((target, runtime),))
            try:
                if target not in programs:
                    programs[target] = model.compile("--no-verify", *COMPILE_FLAGS.get(target, ()), target=target)
                outputs = programs[target].run(None, *RUN_FLAGS.get(target, ()), runtime=runtime)
            except (AssertionError, RuntimeError) as error:
                return narrowed, str(error)[-600:]
            judged = expected
            if (target, runtime) in HALF_RUNS:
                halves = [output for graph in graphs for output in graph.eager_in_half()]
                rounding = helpers.TOLERANCES[torch.float16]
                judged = [(half, double, rounding) for half, (_, double) in zip(halves, expected, strict=True)]
            for actual, judges in zip(outputs, judged, strict=True):
                if problem := disagreement(actual, *judges):
                    return narrowed, problem
    return None


def shrunk(graph, setup, problem):
    for candidate in graph.smaller():
        if candidate.inputs and (failure := first_failure([candidate], setup)):
            return shrunk(candidate, *failure)
    return f"{setup}: {problem}\n{graph}"


def failures(graphs, setup):
    """A description of each graph that fails."""
    failure = first_failure(graphs, setup)
    if not failure:
        return []
    if len(graphs) == 1:
        return [shrunk(graphs[0], *failure)]
    half = len(graphs) // 2
    found = failures(graphs[:half], setup) + failures(graphs[half:], setup)
    return found or [f"{failure[0]}: {failure[1]}\nonly with the seeds {[graph.seed for graph in graphs]} together"]
