"""Compiles and runs many architectures: is each right, and how much of its time does the tuned engine not get?"""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.architectures import ARCHITECTURES
from benchmarks.commands import TAPER, output_of, progress, require_right
from benchmarks.folder import ModelFolder, load_arrays
from benchmarks.models import export

PROFILES = 3


@dataclass(frozen=True)
class Outcome:
    error: float
    partitions: int
    milliseconds: float
    share_outside_engine: float


def try_architecture(name: str, cache: Path) -> Outcome:
    """A wrong result is a BenchmarkError."""
    folder = ModelFolder(cache / name)
    if not folder.archive.exists():
        progress(f"exporting {name}")
        export(folder, ARCHITECTURES[name][1])
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        file, report = scratch / "model.pte", scratch / "report.json"
        output_of(TAPER, "compile", folder.archive, "-o", file, "--report", report)
        call = (file, *folder.input_flags(), "--threads", 1)
        output_of(TAPER, "run", *call, "--output-dir", scratch)
        error = folder.error_of(load_arrays(scratch, "output"))
        require_right(error, "Taper", folder)
        times = json.loads(output_of(TAPER, "profile", *call, "--repeat", PROFILES, "--json"))
        partitions = len(json.loads(report.read_text())["partitions"])
    return Outcome(error, partitions, times["total_ms"], times["outside_delegates_ms"] / times["total_ms"])
