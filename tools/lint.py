"""Runs the formatters and linters in parallel. Start it through tools/lint, which installs them."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tools import tidy
from tools.tidy import ROOT

TOOLS = Path(sys.executable).parent


def passes(tool: str, *arguments: str | Path) -> bool:
    command = (TOOLS / tool, *arguments)
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        print(f"== {tool}\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def project_files(paths: list[Path]) -> list[Path]:
    """The files at or under `paths` that git does not ignore."""
    command: list[str | Path] = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    return sorted({ROOT / name for name in names.split("\0") if (ROOT / name).is_file()})


def checks_for(files: list[Path], cache: Path) -> Iterator[Callable[[], bool]]:
    cpp = [file for file in files if file.suffix in (".h", ".c", ".cpp")]
    python = [file for file in files if file.suffix == ".py"]
    if python:
        yield partial(passes, "ruff", "check", *python)
        yield partial(passes, "ruff", "format", "--diff", *python)
    if typed := [file for file in python if not file.is_relative_to(ROOT / "tests")]:
        yield partial(passes, "mypy", *typed)
    if cpp:
        yield partial(passes, "clang-format", "--dry-run", "--Werror", *cpp)
        yield from (partial(tidy.passes, batch) for batch in tidy.batches(cpp, cache))


def fix(files: list[Path]) -> None:
    fixers: dict[tuple[str, ...], list[tuple[str, ...]]] = {
        (".h", ".c", ".cpp"): [("clang-format", "-i")],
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
        passed = sum(pool.map(lambda check: check(), checks))
    print(f"lint: {passed} of {len(checks)} checks passed")
    return int(passed < len(checks))


if __name__ == "__main__":
    sys.exit(main())
