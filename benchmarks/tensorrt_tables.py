"""What can be measured of the TensorRT target with no GPU."""

import json
from collections.abc import Iterator

from benchmarks.commands import TAPER, cost_of, error_in_taper, output_of, require_right
from benchmarks.folder import ModelFolder
from benchmarks.tables import Plan, heading, row


def error_on_cpu(folder: ModelFolder, *flags: str) -> float:
    return error_in_taper(folder.archive, folder, "--target", "tensorrt", "--tensorrt-on-cpu", *flags)


def tensorrt(plan: Plan) -> Iterator[str]:
    output_of(TAPER, "setup", "tensorrt")
    explanation = (
        "The errors are relative L2 distances from eager PyTorch, with the subnets on ONNX Runtime's CPU. "
        "The file has the engines that NVIDIA's builder made, and the time is of that whole command."
    )
    columns = ("Subnets", "Fallbacks", "Error", "With `--fp16`", "File, MB", "Seconds")
    yield heading("TensorRT", explanation, "Model", *columns)
    program, report = plan.scratch / "engines.pte", plan.scratch / "engines.json"
    for folder in plan.folders():
        error = error_on_cpu(folder)
        require_right(error, "the TensorRT target", folder)
        flags = ("--target", "tensorrt", "--build-engines", "--no-verify", "--report", report)
        cost = cost_of(TAPER, "compile", folder.archive, "-o", program, *flags)
        found = json.loads(report.read_text())
        counts = len(found["partitions"]), len(found["fallbacks"])
        errors = f"{error:.1e}", f"{error_on_cpu(folder, '--fp16'):.1e}"
        yield row(folder.name, *counts, *errors, f"{program.stat().st_size / 1e6:.1f}", f"{cost.seconds:.1f}")


TENSORRT_TABLES = {"tensorrt": tensorrt}
