"""Measures Taper beside its peers, and prints Markdown. A wrong result stops it."""

import argparse
import os
import platform
import re
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from benchmarks.arm_tables import ARM_TABLES
from benchmarks.commands import TAPER, BenchmarkError, output_of
from benchmarks.engine_tables import ENGINE_TABLES
from benchmarks.models import MODELS
from benchmarks.neutron_tables import NEUTRON_TABLES
from benchmarks.peers import PEERS
from benchmarks.qualcomm_tables import QUALCOMM_TABLES
from benchmarks.quantized_tables import QUANTIZED_TABLES
from benchmarks.tables import FLOAT_TABLES, Plan
from benchmarks.tensorrt_tables import TENSORRT_TABLES

TABLES = (
    FLOAT_TABLES | ENGINE_TABLES | QUANTIZED_TABLES | ARM_TABLES | NEUTRON_TABLES | QUALCOMM_TABLES | TENSORRT_TABLES
)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
    for flag, names in (("--tables", TABLES), ("--models", MODELS), ("--peers", PEERS)):
        text = f"default: all of {', '.join(names)}"
        parser.add_argument(flag, nargs="+", choices=list(names), default=list(names), metavar="NAME", help=text)
    parser.add_argument("--threads", nargs="+", type=positive, default=[1, 2], metavar="N", help="default: 1 2")
    parser.add_argument("--rounds", type=positive, default=3, metavar="N", help="default: 3")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="also draws the latency table")
    parser.add_argument("--folder", type=Path, required=True, help="keeps the exported models and the peers' files")
    return parser.parse_args()


def setting(peers: list[str]) -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = [
        output_of(TAPER, "--version").strip(),
        *(f"{name} {metadata.version(name)}" for name in ("torch", *peers)),
    ]
    return f"{found[1] if found else platform.machine()}, {len(os.sched_getaffinity(0))} cores; {', '.join(versions)}."


def main() -> None:
    args = parse_arguments()
    print(f"# Benchmarks\n\n{setting(args.peers)}")
    with tempfile.TemporaryDirectory() as scratch:
        plan = Plan(args.folder, Path(scratch), args.models, args.peers, args.threads, args.rounds, args.chart)
        for table in args.tables:
            for line in TABLES[table](plan):
                print(line, flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"benchmarks: {error}")
