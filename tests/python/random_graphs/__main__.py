"""From tests/python: python -m random_graphs --count 20000"""

import argparse
import gc
import sys
import warnings

import torch

from helpers import TARGETS
from random_graphs.compare import HALF_RUNS, RUNS, Setup, failures
from random_graphs.generator import generate

BATCH = 50


def main():
    parser = argparse.ArgumentParser("python -m random_graphs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--record", action="store_true", help="use a quick stand-in for torch.export")
    form.add_argument("--decompose", action="store_true", help="save the archives after run_decompositions()")
    form.add_argument("--dynamic", action="store_true", help="make every size dynamic; needs --targets cpu")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    gc.set_threshold(200_000)  # Tracing makes objects so fast that collecting them would take much of the time.
    runs = tuple(run for run in (*RUNS, *HALF_RUNS) if run[0] in args.targets)
    setup = Setup(runs, args.decompose, args.dynamic, args.record)
    failed, end = 0, args.first + args.count
    for first in range(args.first, end, BATCH):
        for failure in failures([generate(seed) for seed in range(first, min(first + BATCH, end))], setup):
            failed += 1
            print(failure, end="\n\n", flush=True)
        if (done := first + BATCH - args.first) % 1000 == 0:
            print(f"# {done} graphs so far", flush=True)
    print(f"{args.count - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
