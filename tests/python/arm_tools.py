"""Arm's installed tools, for tests that read Taper's files with them; and stand-ins for tools that misbehave."""

import functools
import json
import os
import subprocess
from pathlib import Path

from benchmarks.commands import installed_tool


@functools.cache
def installed(title):
    """The folder of the toolset whose title has these words."""
    return installed_tool("ethos-u", title)


def tosa_json(file):
    """The graph's block, as Arm's own schema reads it."""
    (tools,) = installed("reference model").glob("lib/*/site-packages/bin")
    flags = ["--json", "--strict-json", "--raw-binary", "--defaults-json", "--no-warnings", "-o", file.parent]
    subprocess.run([tools / "flatc", *flags, tools / "tosa.fbs", "--", file], check=True)
    return json.loads(file.with_suffix(".json").read_text())["regions"][0]["blocks"][0]


def operators_in(file):
    return [each["op"] for each in tosa_json(file)["operators"] if not each["op"].startswith("CONST")]


def stand_in(folder, program, script):
    """The variables that put a shell script on the PATH in place of a program."""
    path = Path(folder, "stand_in", program)
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return {"PATH": f"{path.parent}:{os.environ['PATH']}"}
