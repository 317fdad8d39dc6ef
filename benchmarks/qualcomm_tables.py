"""What can be measured of the Qualcomm target with no phone."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from benchmarks.commands import TAPER, cost_of, error_in_taper, installed_tool, output_of, require_right
from benchmarks.folder import ModelFolder
from benchmarks.tables import Plan, heading, only, row

QNN = ("--target", "qnn", "--soc-model", "SM8650")

TOLERANCES: dict[str, dict[str, float]] = {
    "mobilenet_v2": {"fp16": 0.03, "int8": 0.3},
    "resnet18": {"fp16": 0.003, "int8": 0.02, "int16x8": 0.01},
    "deit_tiny": {"fp16": 0.02, "int16x8": 0.04},
    "minilm": {"fp16": 0.02, "int16x8": 0.08},
}
"""For each model and precision, the largest relative error that counts as right."""


def flags_for(scheme: str) -> tuple[str, ...]:
    return QNN if scheme == "fp16" else (*QNN, "--quantize", scheme)


def stock_export(plan: Plan, folder: ModelFolder, scheme: str) -> tuple[int, float]:
    """The fallbacks and the seconds of ExecuTorch's export. Without QNN_SDK_ROOT it would download an SDK."""
    (libraries,) = installed_tool("qnn", "simulator").glob("lib/*/site-packages/onnxruntime_qnn")
    link = plan.scratch / "sdk/lib/x86_64-linux-clang"
    if not link.exists():
        link.parent.mkdir(parents=True)
        link.symlink_to(libraries)
    variables = (f"QNN_SDK_ROOT={link.parents[1]}", f"LD_LIBRARY_PATH={libraries}")
    start = time.perf_counter()
    output = output_of("env", *variables, sys.executable, "-m", "benchmarks.stock_qualcomm", folder.path, scheme)
    return int(re.findall(r"^fallbacks: (\d+)$", output, re.MULTILINE)[0]), time.perf_counter() - start


def qualcomm(plan: Plan) -> Iterator[str]:
    output_of(TAPER, "setup", "qnn")
    explanation = (
        "For SM8650. The error is the relative L2 distance from eager PyTorch in float, on Qualcomm's simulator. The "
        f"seconds are from the float archive to the file: Taper's best of {plan.rounds} with `--no-verify`, and one "
        "run of ExecuTorch's own export, in int8 or else in fp16."
    )
    columns = ("Error", "Partitions", "Fallbacks", "Seconds", "ExecuTorch's fallbacks", "ExecuTorch's seconds")
    yield heading("Qualcomm", explanation, "Model", "Precision", *columns)
    program, report = plan.scratch / "qnn.pte", plan.scratch / "qnn.json"
    for folder in only(plan, list(TOLERANCES)).folders():
        schemes = TOLERANCES[folder.name]
        for scheme, tolerance in schemes.items():
            words = ("compile", folder.archive, "-o", program, "--report", report, "--no-verify", *flags_for(scheme))
            seconds = min(cost_of(TAPER, *words).seconds for _ in range(plan.rounds))
            error = error_in_taper(program, folder)
            require_right(error, f"the Qualcomm target in {scheme}", replace(folder, tolerance=tolerance))
            found = json.loads(report.read_text())
            partitions = sum(partition["backend"] == "qnn" for partition in found["partitions"])
            stock = ("", "")
            if "executorch" in plan.peers and scheme == ("int8" if "int8" in schemes else "fp16"):
                fallbacks, stock_seconds = stock_export(plan, folder, scheme)
                stock = (str(fallbacks), f"{stock_seconds:.1f}")
            yield row(
                folder.name, scheme, f"{error:.2g}", partitions, len(found["fallbacks"]), f"{seconds:.2f}", *stock
            )


QUALCOMM_TABLES: dict[str, Callable[[Plan], Iterator[str]]] = {"qualcomm": qualcomm}
