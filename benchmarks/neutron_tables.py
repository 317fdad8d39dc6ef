"""The measurements of the Neutron back end, up to its TFLite file."""

import sys
from collections.abc import Callable, Iterator

from benchmarks.commands import BenchmarkError, json_of
from benchmarks.tables import Plan, compile_cost, heading, only, row

NEUTRON_PROGRAM = (sys.executable, "-m", "benchmarks.neutron")


def neutron(plan: Plan) -> Iterator[str]:
    explanation = (
        f"From the float archive to the int8 TFLite model, with one sample. The seconds are Taper's best of "
        f"{plan.rounds} whole commands with `--no-verify`, and one run of ExecuTorch's flow without its imports. The "
        "error is the relative L2 distance of LiteRT's result from eager PyTorch's in float."
    )
    yield heading("NXP Neutron", explanation, "Model", "Seconds", "Operators", "MB", "Error")
    own, stock = plan.scratch / "partition_0.tflite", plan.scratch / "stock.tflite"
    flags = ("--target=neutron", "--neutron-compiler=none", "--quantize=int8", f"--artifacts={plan.scratch}")
    for folder in only(plan, ("mobilenet_v2", "resnet18")).folders():
        seconds = {
            own: compile_cost(plan, folder, *flags, "--no-verify").seconds,
            stock: json_of(*NEUTRON_PROGRAM, "lower", folder.path, stock)["seconds"],
        }
        found = {file: json_of(*NEUTRON_PROGRAM, "judge", folder.path, file) for file in seconds}
        if not found[own]["error"] <= 1.5 * found[stock]["error"]:
            raise BenchmarkError(f"{folder.name} for Neutron: {found[own]}, where ExecuTorch has {found[stock]}")
        for maker, file in (("Taper", own), ("ExecuTorch", stock)):
            cells = found[file]["operators"], f"{found[file]['bytes'] / 1e6:.2f}", f"{found[file]['error']:.3g}"
            yield row(f"{folder.name}, {maker}", f"{seconds[file]:.2f}", *cells)


NEUTRON_TABLES: dict[str, Callable[[Plan], Iterator[str]]] = {"neutron": neutron}
