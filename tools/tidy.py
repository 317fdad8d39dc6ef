"""clang-tidy, made quick enough for two cores.

Most of its time goes to the standard headers, so several sources are checked as one translation unit. They come from
different namespaces, which keeps their private names apart. A clean result is remembered under a hash of everything
that it depends on. The hash has no path of the checkout in it, so all checkouts share the results.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sysconfig
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nanobind

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
INCLUDE_FOLDERS = (ROOT / "src", ROOT / "tests/cpp", ROOT / "tests", BUILD / "generated")
INCLUDE = re.compile(rb'^\s*#\s*(?:include|define\s+\w+)\s*"([^"\n]+)"', re.MULTILINE)
NAMESPACE = re.compile(rb"^namespace ([\w:]+)", re.MULTILINE)
SETTINGS = ROOT / ".clang-tidy"
# The compiler's own warnings are the build's business.
COMMON_FLAGS = ("-std=c++20", "-w", f"-I{ROOT}/src", f"-I{ROOT}/tests/cpp", f"-isystem{BUILD}/generated")
MOST_IN_BATCH = 12


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    receipt: Path
    """A file that is made when the source passes, and then stands in for the check."""


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    names = [os.fsdecode(name) for name in INCLUDE.findall(file.read_bytes())]
    candidates = (folder / name for name in names for folder in (file.parent, *INCLUDE_FOLDERS))
    return [path.resolve() for path in candidates if os.path.isfile(path)]


@functools.cache
def inputs_of(source: Path) -> frozenset[Path]:
    """A source file and every header of the project's that it can reach."""
    found, pending = {source}, [source]
    while pending:
        new = set(direct_includes(pending.pop())) - found
        found |= new
        pending += new
    return frozenset(found)


def sources_to_check(files: list[Path], sources: set[Path]) -> set[Path]:
    """The sources among `files`, and for each header that none of those includes, the smallest source that does."""
    chosen = sources.intersection(files)
    for header in (file for file in files if file.suffix == ".h"):
        users = sorted(source for source in sources if header in inputs_of(source))
        if users and chosen.isdisjoint(users):
            chosen.add(min(users, key=lambda source: len(inputs_of(source))))
    return chosen


def own_flags(command: str) -> tuple[str, ...]:
    """Those of a compile command that change what its source means, and that not every source has."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    meaningful = (word for word in words if word.startswith(("-D", "-m", "-I", "-isystem")))
    return tuple(
        word
        for word in meaningful
        if word not in (*COMMON_FLAGS, "-DFMT_SHARED", "-DNDEBUG", "-DSIMDJSON_THREADS_ENABLED=1")
    )


def flags_by_source() -> dict[Path, tuple[str, ...]]:
    """Those of the main build, and of the sources that only the wheel or the firmware has."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    flags = {Path(entry["file"]).resolve(): own_flags(entry["command"]) for entry in entries}
    python = (f"-isystem{nanobind.include_dir()}", f"-isystem{sysconfig.get_path('include')}", '-DTAPER_VERSION=""')
    flags |= dict.fromkeys(ROOT.glob("src/python/*.cpp"), python)
    flags[ROOT / "src/taper/base/status/compact.cpp"] = ("-DTAPER_BARE_METAL",)
    return {path: words for path, words in flags.items() if path.suffix == ".cpp"}


def unchecked_sources(files: list[Path], cache: Path) -> Iterator[Source]:
    known = flags_by_source()
    about = subprocess.run(["clang-tidy", "--version"], capture_output=True, text=True, check=True).stdout
    version = [line for line in about.splitlines() if "version" in line]
    cache.mkdir(parents=True, exist_ok=True)
    for path in sorted(sources_to_check(files, set(known))):
        flags = known[path]
        digest = hashlib.sha256(f"{version} {COMMON_FLAGS} {flags}".replace(str(ROOT), "").encode())
        for file in (*sorted(inputs_of(path)), SETTINGS):
            digest.update(hashlib.sha256(file.read_bytes()).digest())
        if not (receipt := cache / digest.hexdigest()).exists():
            yield Source(path, flags, receipt)


def batches(files: list[Path], cache: Path) -> list[list[Source]]:
    """The work that is left for `files`, the largest first, so that no core is left alone with one at the end."""
    found: dict[tuple[object, ...], list[dict[tuple[bytes, ...], Source]]] = defaultdict(list)
    for source in unchecked_sources(files, cache):
        namespace = tuple(NAMESPACE.findall(source.path.read_bytes())[:1])
        alike = found[source.flags, source.path.is_relative_to(ROOT / "tests")]
        batch = next((batch for batch in alike if namespace not in batch and len(batch) < MOST_IN_BATCH), None)
        if batch is None:
            alike.append(batch := {})
        batch[namespace] = source
    return sorted((list(batch.values()) for alike in found.values() for batch in alike), key=len, reverse=True)


def passes(batch: list[Source]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source.path}"  // NOLINT(bugprone-suspicious-include)\n' for source in batch)
        unit.flush()
        command = [
            "clang-tidy",
            "--quiet",
            f"--config-file={SETTINGS}",
            unit.name,
            "--",
            *COMMON_FLAGS,
            *batch[0].flags,
        ]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode == 0:
        for source in batch:
            source.receipt.touch()
        return True
    if len(batch) > 1 and "[clang-diagnostic-error]" in done.stdout:  # Two of them may clash after all.
        halves = [passes(batch[::2]), passes(batch[1::2])]
        return all(halves)
    print(f"== clang-tidy\n{done.stdout}{done.stderr}", flush=True)
    return False
