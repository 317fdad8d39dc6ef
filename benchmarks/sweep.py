"""Compiles and runs many architectures: is each right, and how much of its time does the tuned engine not get?"""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.architectures import ARCHITECTURES
from benchmarks.commands import TAPER, error_in_taper, output_of, profile_of, progress, require_right
from benchmarks.folder import ModelFolder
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
        error = error_in_taper(file, folder, "--threads", 1)
        require_right(error, "Taper", folder)
        times = profile_of(file, folder, 1, "--repeat", PROFILES)
        partitions = len(json.loads(report.read_text())["partitions"])
    return Outcome(error, partitions, times["total_ms"], times["outside_delegates_ms"] / times["total_ms"])
