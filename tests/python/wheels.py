"""Builds the wheel, and installs it into environments that have nothing else."""

import fcntl
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import numpy

from helpers import ROOT

BUILD_WHEEL = """
import json, sys
from scikit_build_core.build import build_wheel
build_wheel(sys.argv[1], json.loads(sys.argv[2]))
"""


def check_output(*words, cwd, env=None, status=0):
    """Standard output and standard error, together."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | (env or {})
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def flags_of_main_build():
    """With them, ccache has every object of the main build ready."""
    cache = (ROOT / "build/CMakeCache.txt").read_text()
    strict = re.search(r"^TAPER_WARNINGS_AS_ERRORS:BOOL=(.*)", cache, re.MULTILINE)[1]
    return {"SKBUILD_CMAKE_DEFINE": f"TAPER_WARNINGS_AS_ERRORS={strict}"}


def build_wheel(folder, settings="{}", status=0):
    """Calls the build back end as pip does, but with the pinned tools of this environment. Returns its output."""
    return check_output(
        sys.executable, "-c", BUILD_WHEEL, folder, settings, cwd=ROOT, env=flags_of_main_build(), status=status
    )


class Environment:
    """A virtual environment with NumPy, and at first nothing else."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / "bin/python"
        venv.create(folder, symlinks=True)
        (self.packages,) = folder.glob("lib/python*/site-packages")
        for part in Path(numpy.__file__).parents[1].glob("numpy*"):
            (self.packages / part.name).symlink_to(part)

    def install(self, *words):
        """pip checks the dependencies too."""
        flags = ["--python", self.python, "install", "--disable-pip-version-check", "--no-compile"]
        check_output(sys.executable, "-m", "pip", *flags, *words, cwd=self.folder, env=flags_of_main_build())

    def run(self, program, *words, **options):
        return check_output(self.folder / "bin" / program, *words, cwd=self.folder, **options)


def installed_wheel(folder):
    """The wheel, and an environment that has it. The workers that share `folder` build it once."""
    with open(folder / "wheel.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "wheel").exists():
            build_wheel(folder / "wheel")
    (wheel,) = (folder / "wheel").glob("*.whl")
    environment = Environment(folder / f"environment_{os.getpid()}")
    environment.install("--no-index", wheel)
    return wheel, environment
