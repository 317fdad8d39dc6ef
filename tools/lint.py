"""Runs the formatters and linters in parallel. Start it through tools/lint, which installs them.

clang-tidy is slow, so a clean result is remembered under a hash of everything that it depends on. The hash has no
path of the checkout in it, so all checkouts share the results.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
TOOLS = Path(sys.executable).parent
INCLUDE_FOLDERS = (ROOT / "src", ROOT / "tests/cpp", BUILD / "generated")
INCLUDE = re.compile(rb'^\s*#\s*(?:include|define\s+\w+)\s*"([^"\n]+)"', re.MULTILINE)
# The compile commands are GCC's, with its warning flags. The compiler's own warnings are the build's business.
CLANG_TIDY = ("clang-tidy", "--quiet", "-p", BUILD, "--extra-arg=-w")


@dataclass(frozen=True)
class Check:
    name: str
    command: tuple[str | Path, ...]
    receipt: Path | None = None
    """A file that is made when the check passes, and then stands in for it."""

    def passes(self) -> bool:
        if self.receipt and self.receipt.exists():
            return True
        done = subprocess.run(self.command, cwd=ROOT, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode != 0:
            print(f"== {self.name}\n{done.stdout}{done.stderr}", flush=True)
        elif self.receipt:
            self.receipt.touch()
        return done.returncode == 0


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def project_files(paths: list[Path]) -> list[Path]:
    """The files at or under `paths` that git does not ignore."""
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths)
    return sorted({ROOT / name for name in names.split("\0") if (ROOT / name).is_file()})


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


def sources_to_tidy(files: list[Path], sources: set[Path]) -> set[Path]:
    """The sources among `files`, and for each header that none of those includes, the smallest source that does."""
    chosen = sources.intersection(files)
    for header in (file for file in files if file.suffix == ".h"):
        users = sorted(source for source in sources if header in inputs_of(source))
        if users and chosen.isdisjoint(users):
            chosen.add(min(users, key=lambda source: len(inputs_of(source))))
    return chosen


def tidy_checks(files: list[Path], cache: Path) -> Iterator[Check]:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    version = [line for line in output_of("clang-tidy", "--version").splitlines() if "version" in line]
    cache.mkdir(parents=True, exist_ok=True)
    # The largest go first, so that no core is left alone with one at the end.
    for source in sorted(sources_to_tidy(files, set(commands)), key=lambda source: -source.stat().st_size):
        flags = [word for word in commands[source].split() if not word.startswith("-W")]
        digest = hashlib.sha256(f"{version} {CLANG_TIDY} {flags}".replace(str(ROOT), "").encode())
        settings = [folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)]
        for file in sorted(inputs_of(source)) + [file for file in settings if file.exists()]:
            digest.update(hashlib.sha256(file.read_bytes()).digest())
        yield Check(f"clang-tidy {source.relative_to(ROOT)}", (*CLANG_TIDY, source), cache / digest.hexdigest())


def checks_for(files: list[Path], cache: Path) -> Iterator[Check]:
    cpp = [file for file in files if file.suffix in (".h", ".cpp")]
    python = [file for file in files if file.suffix == ".py"]
    if python:
        yield Check("ruff check", (TOOLS / "ruff", "check", *python))
        yield Check("ruff format", (TOOLS / "ruff", "format", "--diff", *python))
    if typed := [file for file in python if not file.is_relative_to(ROOT / "tests")]:
        yield Check("mypy", (TOOLS / "mypy", *typed))
    if cpp:
        yield Check("clang-format", (TOOLS / "clang-format", "--dry-run", "--Werror", *cpp))
        yield from tidy_checks(cpp, cache)


def fix(files: list[Path]) -> None:
    fixers: dict[tuple[str, ...], list[tuple[str, ...]]] = {
        (".h", ".cpp"): [("clang-format", "-i")],
        (".py",): [("ruff", "check", "--fix-only", "--quiet"), ("ruff", "format", "--quiet")],
    }
    for suffixes, commands in fixers.items():
        if chosen := [file for file in files if file.suffix in suffixes]:
            for tool, *flags in commands:
                subprocess.run([TOOLS / tool, *flags, *chosen], cwd=ROOT, check=False)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/lint", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; default: the whole project")
    parser.add_argument("--fix", action="store_true", help="first reformat, and apply ruff's safe fixes")
    parser.add_argument("--cache", type=Path, required=True, help="where clean clang-tidy results are kept")
    args = parser.parse_args()
    if missing := [str(path) for path in args.paths if not path.exists()]:
        parser.error(f"no such file: {', '.join(missing)}")
    files = project_files([path.resolve() for path in args.paths])
    if args.fix:
        fix(files)
    checks = list(checks_for(files, args.cache))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(Check.passes, checks))
    print(f"lint: {passed} of {len(checks)} checks passed")
    return int(passed < len(checks))


if __name__ == "__main__":
    sys.exit(main())
