"""What Taper and its runner really say to each other. The device is this machine, behind a stand-in for ssh."""

import os

from helpers import taper

# It runs its last argument here, and connects to nothing.
SSH = """#!/bin/sh
shift $(($# - 1))
exec sh -c "$1"
"""

# It gets `taper-runner run REQUEST REPLY`, whose two files the trip removes at its end.
LAUNCHER = """#!/bin/sh
"$@" || exit
[ "$2" != run ] || cp "$3" "$4" "${0%/*}"
"""


def add_trips(seeds, archive):
    folder = archive.parent / "trips"
    folder.mkdir(exist_ok=True)
    for name, script in (("ssh", SSH), ("launcher", LAUNCHER)):
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    device = "--device", "ssh:stand-in", "--device-dir", folder, "--device-launcher", folder / "launcher"
    environment = {"PATH": f"{folder}:{os.environ['PATH']}"}
    program = folder / "model.pte"
    jobs = {
        "run": (),
        "bench": ("--repeat", 1),
        "profile": ("--repeat", 2),
        "compare": ("--dump-intermediate-outputs",),
    }
    for target in ("cpu", "portable"):
        taper("compile", archive, "-o", program, "--target", target)
        for command, flags in jobs.items():
            taper(command, archive, "--pre-gen-pte", program, *flags, *device, env=environment)
            files = {"main.request": folder / "request", "main.reply": folder / "reply", "model.pte": program}
            contents = {name: path.read_bytes() for name, path in files.items()}
            seeds.add_files("trip", f"{archive.stem}_{target}_{command}", contents)
