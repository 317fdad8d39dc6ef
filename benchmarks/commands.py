"""The child processes of a benchmark. Each measurement gets a fresh one."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.folder import ModelFolder, load_arrays
from benchmarks.peers import PEERS

ROOT = Path(__file__).resolve().parents[1]
TAPER = Path(os.environ.get("TAPER_PROGRAM", ROOT / "build/bin/taper")).resolve()
PEER_PROGRAM = (sys.executable, "-m", "benchmarks.peers")


class BenchmarkError(Exception):
    """A command failed, or its result was wrong. No figure is reported for it."""


def output_of(*words: object) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise BenchmarkError(f"{' '.join(command)} exited {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def json_of(*words: object) -> Any:
    """The last line that the command prints."""
    return json.loads(output_of(*words).splitlines()[-1])


def installed_tools(target: str) -> dict[str, Path]:
    """Installs a target's tools, and gives the folder of each by its title."""
    lines = re.findall(r"^\S+: (.*) is in (.*) \(licence", output_of(TAPER, "setup", target), re.MULTILINE)
    return {title: Path(folder) for title, folder in lines}


def installed_tool(target: str, words: str) -> Path:
    """The folder of the one whose title has these words."""
    (folder,) = (folder for title, folder in installed_tools(target).items() if words in title)
    return folder


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def exported(path: Path) -> ModelFolder:
    """The folder of the model that `path` is named after. The first use exports it."""
    folder = ModelFolder(path.resolve())
    if not folder.archive.exists():
        progress(f"exporting {folder.name}")
        output_of(sys.executable, "-m", "benchmarks.models", folder.path)
    return folder


def peer_file(peer: str, folder: ModelFolder) -> Path:
    file = folder.path / PEERS[peer].file_name
    if not file.exists():
        progress(f"converting {folder.name} for {PEERS[peer].title}")
        output_of(*PEER_PROGRAM, "convert", peer, folder.archive, file)
    return file


def taper_file(folder: ModelFolder, target: str, scratch: Path) -> Path:
    file = scratch / f"{target}.pte"
    output_of(TAPER, "compile", folder.archive, "-o", file, "--target", target)
    return file


def require_right(error: float, who: str, folder: ModelFolder) -> None:
    if not error <= folder.tolerance:
        raise BenchmarkError(f"{who} is wrong on {folder.name}: its relative error is {error:.2g}")


def error_in_taper(file: Path, folder: ModelFolder, *flags: object) -> float:
    """Of `taper run` on the folder's inputs."""
    with tempfile.TemporaryDirectory() as outputs:
        output_of(TAPER, "run", file, *folder.input_flags(), *flags, "--output-dir", outputs)
        return folder.error_of(load_arrays(Path(outputs), "output"))


def check_in_taper(file: Path, folder: ModelFolder, threads: int) -> None:
    require_right(error_in_taper(file, folder, "--threads", threads), f"{file.name} in Taper", folder)


def time_in_taper(file: Path, folder: ModelFolder, threads: int) -> float:
    """The median milliseconds of a call whose result is right."""
    check_in_taper(file, folder, threads)
    figures = json.loads(output_of(TAPER, "bench", file, *folder.input_flags(), "--threads", threads, "--json"))
    return float(figures["median_ms"])


def profile_of(file: Path, folder: ModelFolder, threads: int, *flags: object) -> Any:
    return json.loads(output_of(TAPER, "profile", file, *folder.input_flags(), "--threads", threads, *flags, "--json"))


def time_in_peer(peer: str, file: Path, folder: ModelFolder, threads: int) -> float:
    """The median milliseconds of a call whose result is right."""
    figures = json_of(*PEER_PROGRAM, "time", peer, file, folder.path, threads)
    require_right(figures["error"], f"{file.name} in {PEERS[peer].title}", folder)
    return float(figures["median_ms"])


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    peak_bytes: int


def cost_of(*words: object) -> Cost:
    """Of a whole command. A child's peak memory starts at its parent's, so a small program, GNU time, starts it."""
    with tempfile.NamedTemporaryFile("r") as kibibytes:
        start = time.perf_counter()
        output_of("/usr/bin/time", "--format", "%M", "--output", kibibytes.name, *words)
        return Cost(time.perf_counter() - start, 1024 * int(kibibytes.read()))
