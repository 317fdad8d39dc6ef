"""The CPU engine beside the fastest of its peers, and its inner loops on machines that are not at hand."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path

from benchmarks import chart
from benchmarks.commands import ROOT, TAPER, cost_of, output_of, peer_file, profile_of, taper_file, time_in_taper
from benchmarks.folder import ModelFolder
from benchmarks.inner_loops import inner_loops
from benchmarks.models import UNSEEN
from benchmarks.peers import PEERS
from benchmarks.tables import Entrant, Plan, Timer, Times, heading, peer_on_its_own_file, race, row


def taper_on_cpu(plan: Plan, folder: ModelFolder) -> Timer:
    return partial(time_in_taper, taper_file(folder, "cpu", plan.scratch), folder)


def entrants_of(plan: Plan) -> dict[str, Entrant]:
    entrants: dict[str, Entrant] = {"Taper": partial(taper_on_cpu, plan)}
    return entrants | {PEERS[peer].title: partial(peer_on_its_own_file, peer) for peer in plan.peers}


def latency(plan: Plan) -> Iterator[str]:
    entrants = entrants_of(plan)
    times: Times = {}
    yield from race(plan, "Latency", entrants, times)
    if plan.chart:
        threads = plan.threads[0]
        title = f"float32 latency on {threads} thread{'s' * (threads > 1)}; shorter is faster"
        plan.chart.write_text(chart.draw(title, list(entrants), times[threads]))


def unseen_latency(plan: Plan) -> Iterator[str]:
    return race(replace(plan, models=list(UNSEEN)), "Latency of models that nothing was tuned on", entrants_of(plan))


def tracing(plan: Plan) -> Iterator[str]:
    def traced(folder: ModelFolder) -> Timer:
        file = taper_file(folder, "cpu", plan.scratch)
        return lambda threads: float(profile_of(file, folder, threads)["total_ms"])

    # The shortest steps make the clock count most.
    smallest = replace(plan, models=["mobilenet_v3_small", "mobilenet_v2"], threads=[1])
    return race(smallest, "Tracing", {"Off": partial(taper_on_cpu, plan), "On": traced})


def too_many_threads(plan: Plan) -> Iterator[str]:
    def crowded(folder: ModelFolder) -> Timer:
        timer = taper_on_cpu(plan, folder)
        return lambda threads: timer(4 * threads)

    cores = replace(plan, models=["mobilenet_v2", "minilm"], threads=[len(os.sched_getaffinity(0))])
    return race(cores, "Too many threads", {"One to a core": partial(taper_on_cpu, plan), "Four to a core": crowded})


def share_of_peak(plan: Plan) -> Iterator[str]:
    explanation = (
        "From `taper profile` on one thread. The work is that of the plain algorithms, so Winograd can pass 100%. "
        "The peak is measured in the same run."
    )
    yield heading("Share of peak", explanation, "Model", "GFLOP", "GFLOP/s", "Peak", "Share")
    for folder in plan.folders():
        profile = profile_of(taper_file(folder, "cpu", plan.scratch), folder, 1)
        work, peak = sum(step["flops"] for step in profile["rows"]) / 1e9, profile["peak_gflops"]
        speed = 1e3 * work / profile["total_ms"]
        yield row(folder.name, f"{work:.2f}", f"{speed:.0f}", f"{peak:.0f}", f"{speed / peak:.0%}")


def build_executorch_once(scratch: Path) -> Path:
    package = Path(str(metadata.distribution("executorch").locate_file("executorch")))
    flags = output_of("pkg-config", "--cflags", "--libs", package / "lib/pkgconfig/executorch.pc").split()
    # These register themselves as they load.
    parts = ("-Wl,--no-as-needed", "-lexecutorch_backend_xnnpack", "-lexecutorch_kernels_optimized")
    output_of(
        "g++", "-std=c++17", "-O1", ROOT / "benchmarks/executorch_once.cpp", *flags, *parts, "-o", scratch / "once"
    )
    return scratch / "once"


def first_result(plan: Plan) -> Iterator[str]:
    explanation = (
        f"A whole process that loads its file and calls it once, on one thread: the best of {plan.rounds}, with the "
        "file in the page cache. ExecuTorch's is its C++ library with XNNPACK, and maps the file."
    )
    yield heading(
        "Load to first result",
        explanation,
        "Model",
        "Taper, ms",
        "ExecuTorch, ms",
        "Taper, peak MB",
        "ExecuTorch, peak MB",
    )
    once = build_executorch_once(plan.scratch)
    for folder in plan.folders():
        own_command = (TAPER, "run", taper_file(folder, "cpu", plan.scratch), *folder.input_flags(), "--threads=1")
        commands = own_command, (once, peer_file("executorch", folder))
        own, stock = (min(cost_of(*command) for _ in range(plan.rounds)) for command in commands)
        cells = (1e3 * own.seconds, 1e3 * stock.seconds, own.peak_bytes / 1e6, stock.peak_bytes / 1e6)
        yield row(folder.name, *(f"{cell:.0f}" for cell in cells))


def arm_loops(_: Plan) -> Iterator[str]:
    # What one instruction does, in multiply-adds.
    products = {"neon": {"FloatProduct": 4, "PairDot": 4}, "neon_dot": {"QuadDot": 16}, "neon_i8mm": {"SquareDot": 32}}
    cores = ("cortex-a55", "neoverse-n1")
    explanation = (
        "The inner loop of the widest tile of each product, as cross-compiled. The cycles are llvm-mca's estimate for "
        "a model of that core, and no measurement."
    )
    yield heading(
        "Arm's inner loops",
        explanation,
        "Kernel",
        "Instructions",
        "That multiply",
        "Spills",
        *(f"Multiply-adds a cycle, {core}" for core in cores),
    )
    output_of(ROOT / "tools/build", "aarch64")
    for isa, kinds in products.items():
        loops = list(inner_loops(next((ROOT / "build/aarch64").rglob(f"{isa}.cpp.o"))))
        for kind, each in kinds.items():
            loop = max(
                (loop for loop in loops if re.match(rf"gemm_tiles<{kind}, \d+, 4>", loop.kernel)),
                key=lambda loop: loop.multiplies(),
            )
            rates = (f"{each * loop.multiplies() / loop.cycles('aarch64', core):.1f}" for core in cores)
            yield row(f"`{isa}` `{loop.kernel}`", len(loop.instructions), loop.multiplies(), loop.spills(), *rates)


ENGINE_TABLES: dict[str, Callable[[Plan], Iterator[str]]] = {
    "latency": latency,
    "unseen-latency": unseen_latency,
    "share-of-peak": share_of_peak,
    "tracing": tracing,
    "too-many-threads": too_many_threads,
    "first-result": first_result,
    "arm-loops": arm_loops,
}
