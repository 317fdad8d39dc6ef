"""The measurements of Arm's targets."""

import json
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator

from benchmarks.commands import TAPER, BenchmarkError, installed_tools, json_of, output_of
from benchmarks.folder import ModelFolder
from benchmarks.tables import Plan, heading, only, row

NPUS = {"mobilenet_v2": "ethos-u55-128", "resnet18": "ethos-u55-128", "deit_tiny": "ethos-u85-256"}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def own_figures(plan: Plan, folder: ModelFolder) -> dict[str, float]:
    report = plan.scratch / "report.json"
    flags = ("--target", NPUS[folder.name], "--quantize", "int8", "--no-verify", "--report", report)
    start = children_seconds()
    output_of(TAPER, "compile", folder.archive, "-o", plan.scratch / "npu.pte", *flags)
    seconds = children_seconds() - start
    found = json.loads(report.read_text())
    if found["fallbacks"] or len(found["partitions"]) != 1:
        raise BenchmarkError(f"the NPU does not take all of {folder.name}")
    return {"cpu_seconds": seconds, **found["partitions"][0]["figures"]}


def ethos_u(plan: Plan) -> Iterator[str]:
    explanation = (
        f"CPU seconds to quantize with one sample and compile, Vela included: Taper's best of {plan.rounds} whole "
        "commands with `--no-verify`, and one run of ExecuTorch after its imports. Cycles and SRAM are Vela's "
        "estimates. Each cell has Taper's figure and then ExecuTorch's."
    )
    yield heading("Ethos-U", explanation, "Model", "NPU", "CPU seconds", "Times faster", "Cycles", "SRAM, KiB")
    toolsets = installed_tools("ethos-u").values()
    for folder in only(plan, list(NPUS)).folders():
        own = min((own_figures(plan, folder) for _ in range(plan.rounds)), key=lambda each: each["cpu_seconds"])
        with tempfile.TemporaryDirectory() as out:
            stock = json_of(
                sys.executable, "-m", "benchmarks.stock_arm", folder.path, NPUS[folder.name], out, *toolsets
            )
        yield row(
            folder.name,
            NPUS[folder.name],
            f"{own['cpu_seconds']:.2f} / {stock['cpu_seconds']:.1f}",
            f"{stock['cpu_seconds'] / own['cpu_seconds']:.0f}",
            f"{own['cycles']:,.0f} / {stock['cycles']:,.0f}",
            f"{own['sram_bytes'] / 1024:,.0f} / {stock['sram_bytes'] / 1024:,.0f}",
        )


ARM_TABLES: dict[str, Callable[[Plan], Iterator[str]]] = {"ethos-u": ethos_u}
