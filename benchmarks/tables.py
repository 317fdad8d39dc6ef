"""The measurements. Each yields lines of Markdown as soon as it has them."""

import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import commands
from benchmarks.architectures import ARCHITECTURES
from benchmarks.commands import Cost, peer_file, taper_file, time_in_peer, time_in_taper
from benchmarks.folder import ModelFolder
from benchmarks.models import CHAINS, DYNAMIC
from benchmarks.peers import PEERS
from benchmarks.sweep import try_architecture

Timer = Callable[[int], float]
"""Gives the milliseconds of one call on a number of threads."""
Entrant = Callable[[ModelFolder], Timer]
"""Gets a model ready to be timed."""
Times = dict[int, dict[str, list[float]]]
"""By thread count and model, each entrant's milliseconds."""


@dataclass(frozen=True)
class Plan:
    cache: Path
    scratch: Path
    models: Sequence[str]
    peers: Sequence[str]
    threads: Sequence[int]
    rounds: int
    chart: Path | None = None

    def folders(self) -> Iterator[ModelFolder]:
        return (commands.exported(self.cache / name) for name in self.models)


def only(plan: Plan, models: Sequence[str]) -> Plan:
    return replace(plan, models=[name for name in models if name in plan.models])


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def heading(title: str, explanation: str, *columns: str) -> str:
    return f"\n## {title}\n\n{explanation}\n\n{row(*columns)}\n|---|{'--:|' * (len(columns) - 1)}"


def race(plan: Plan, title: str, entrants: dict[str, Entrant], times: Times | None = None) -> Iterator[str]:
    """Times the entrants in alternating rounds, so that a slow spell of the machine hits all. Taper's is the first."""
    explanation = (
        f"Milliseconds a call: the best median of {plan.rounds} alternating rounds. Every result was checked against "
        "eager PyTorch. In brackets is the time over the first column's, so above 1 means that Taper is ahead."
    )
    peers = [index for index, name in enumerate(entrants) if index > 0 and not name.startswith("Taper")]
    fastest = ["Fastest peer"] * (len(peers) > 1)
    for threads in plan.threads:
        yield heading(f"{title}, {threads} thread{'s' * (threads > 1)}", explanation, "Model", *entrants, *fastest)
        ratios = []
        for folder in plan.folders():
            timers = [entrant(folder) for entrant in entrants.values()]
            rounds = [[timer(threads) for timer in timers] for _ in range(plan.rounds)]
            best = list(map(min, zip(*rounds, strict=True)))
            if times is not None:
                times.setdefault(threads, {})[folder.name] = best
            own, *others = best
            leads = [min(best[index] for index in peers) / own for _ in fastest]
            ratios.append([other / own for other in others] + leads)
            cells = (f"{other:.2f} ({other / own:.2f})" for other in others)
            yield row(folder.name, f"{own:.2f}", *cells, *(f"{lead:.2f}" for lead in leads))
        columns = list(zip(*ratios, strict=True))
        yield row("**Geometric mean**", "", *(f"**{statistics.geometric_mean(column):.2f}**" for column in columns))
        yield row("Worst", "", *(f"{min(column):.2f}" for column in columns))


def peer_on_its_own_file(peer: str, folder: ModelFolder) -> Timer:
    return partial(time_in_peer, peer, peer_file(peer, folder), folder)


def stock_runtime(plan: Plan) -> Iterator[str]:
    def tapers_file(folder: ModelFolder) -> Timer:
        return partial(time_in_peer, "executorch", taper_file(folder, "xnnpack", plan.scratch), folder)

    stock = partial(peer_on_its_own_file, "executorch")
    return race(
        plan, "XNNPACK files in ExecuTorch's runtime", {"Taper's file": tapers_file, "ExecuTorch's file": stock}
    )


def stock_files(plan: Plan) -> Iterator[str]:
    def tapers_runtime(folder: ModelFolder) -> Timer:
        return partial(time_in_taper, peer_file("executorch", folder), folder)

    stock = partial(peer_on_its_own_file, "executorch")
    return race(plan, "ExecuTorch's XNNPACK files", {"In Taper": tapers_runtime, "In ExecuTorch": stock})


def dynamic_sizes(plan: Plan) -> Iterator[str]:
    def exported_as(ending: str) -> Entrant:
        def prepare(folder: ModelFolder) -> Timer:
            variant = commands.exported(plan.cache / f"{folder.name}{ending}")
            scratch = plan.scratch / variant.name
            scratch.mkdir(exist_ok=True)
            return partial(time_in_taper, taper_file(variant, "cpu", scratch), variant)

        return prepare

    entrants = {"Dynamic length": exported_as(DYNAMIC), "Static length": exported_as("")}
    return race(replace(plan, models=["minilm"]), "Dynamic sizes", entrants)


def compile_cost(plan: Plan, folder: ModelFolder, *flags: str) -> Cost:
    command = (commands.TAPER, "compile", folder.archive, "-o", plan.scratch / "timed.pte", *flags)
    return min(commands.cost_of(*command) for _ in range(plan.rounds))


def compile_time(plan: Plan) -> Iterator[str]:
    explanation = (
        f"Seconds for the whole command, from the archive to the file: Taper's best of {plan.rounds}, and one run of "
        "ExecuTorch's lowering to XNNPACK. In brackets is how many times faster Taper is."
    )
    yield heading("Compile time", explanation, "Model", "Taper, `--no-verify`", "Taper", "ExecuTorch", "Its peak MB")
    # Python caches bytecode at a first import, which is no part of ExecuTorch's time.
    commands.output_of(sys.executable, "-c", "import executorch.backends.xnnpack.partition.xnnpack_partitioner")
    ratios = []
    for folder in plan.folders():
        own = [compile_cost(plan, folder, "--no-verify").seconds, compile_cost(plan, folder).seconds]
        stock = commands.cost_of(
            *commands.PEER_PROGRAM, "convert", "executorch", folder.archive, folder.path / PEERS["executorch"].file_name
        )
        ratios.append([stock.seconds / seconds for seconds in own])
        cells = (f"{seconds:.3f} ({stock.seconds / seconds:.0f})" for seconds in own)
        yield row(folder.name, *cells, f"{stock.seconds:.1f}", f"{stock.peak_bytes / 1e6:.0f}")
    means = (f"**{statistics.geometric_mean(column):.0f}**" for column in zip(*ratios, strict=True))
    yield row("**Geometric mean**", *means, "", "")


def compile_memory(plan: Plan) -> Iterator[str]:
    explanation = "Peak resident MB of `taper compile --no-verify`. The budget is 1.5 times the weights, plus 50 MB."
    yield heading("Compile memory", explanation, "Model", "Weights", "Peak", "Budget")
    for folder in plan.folders():
        weights, peak = folder.weight_bytes() / 1e6, compile_cost(plan, folder, "--no-verify").peak_bytes / 1e6
        yield row(folder.name, f"{weights:.0f}", f"{peak:.0f}", f"{1.5 * weights + 50:.0f}")


def scaling(plan: Plan) -> Iterator[str]:
    explanation = "Seconds for `taper compile --no-verify` on a chain of small blocks, and on one ten times as long."
    yield heading("Compile time against graph size", explanation, "Target", *CHAINS, "Ratio")
    folders = [commands.exported(plan.cache / name) for name in CHAINS]
    for target in ("cpu", "portable", "xnnpack"):
        small, large = (compile_cost(plan, folder, "--no-verify", "--target", target).seconds for folder in folders)
        yield row(target, f"{small:.3f}", f"{large:.3f}", f"{large / small:.1f}")


def architectures(plan: Plan) -> Iterator[str]:
    explanation = (
        "Models that no kernel was tuned on, with random weights, on one thread. The error is the relative L2 distance "
        "from eager PyTorch. The last column is the share of the time on plain kernels, from `taper profile`."
    )
    yield heading("Architectures", explanation, "Model", "Kind", "Error", "Partitions", "ms", "Outside the engine")
    for name, (kind, _) in ARCHITECTURES.items():
        found = try_architecture(name, plan.cache / "architectures")
        times = f"{found.milliseconds:.1f}", f"{found.share_outside_engine:.1%}"
        yield row(name, kind, f"{found.error:.0e}", found.partitions, *times)


FLOAT_TABLES: dict[str, Callable[[Plan], Iterator[str]]] = {
    "compile-time": compile_time,  # First, because it leaves the files that ExecuTorch then runs.
    "stock-runtime": stock_runtime,
    "stock-files": stock_files,
    "dynamic-sizes": dynamic_sizes,
    "compile-memory": compile_memory,
    "scaling": scaling,
    "architectures": architectures,
}
