"""A full disk or a kill during a write leaves the old file whole, and leaves nothing else behind."""

import os
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import torch
from torch import nn

from helpers import PROGRAM, ROOT, export, taper

DIGITS = ROOT / "examples/digits.pt2"

# Each command that writes, and the file in `disk` that it would replace.
WRITERS = {
    "compile m.pt2 -o disk/old": "old",
    "compile m.pt2 --pre-gen-pte m.pte -o disk/old": "old",
    "compile m.pt2 -o new.pte --report disk/old": "old",
    "compile m.pt2 -o new.pte --debug-file disk/old": "old",
    "compile m.pt2 -o new.pte --artifacts disk": "partition_0.bin",
    "compile m.pt2 --emit-c disk": "m_pte.h",
    "run m.pt2 --output-dir disk": "output_0.npy",
    "run m.pt2 --etdump disk/old": "old",
    "run m.pt2 --etdump new.etdp --debug-buffer disk/old": "old",
    "compare m.pt2 m.pte --json disk/old": "old",
    "compare m.pt2 m.pte --html disk/old": "old",
    "profile m.pt2 --trace disk/old": "old",
    "profile m.pt2 --html disk/old": "old",
    "profile m.pt2 --target qnn --soc-model SM8650 --repeat 1 --profile-dir disk": "npu_0.csv",
}

# In a mount namespace of its own, `disk` is one page, and the old file fills it.
ON_A_FULL_DISK = """
set -e
mount -t tmpfs -o size=4k none disk
printf old > "disk/$0"
"$@" || echo "status $?" >&2
cp -a disk after
"""


def contents_of(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    shutil.copy(DIGITS, tmp_path / "m.pt2")
    taper("compile", tmp_path / "m.pt2")
    (tmp_path / "disk").mkdir()
    return tmp_path


def assert_a_full_disk_spares(folder, command, name):
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", ON_A_FULL_DISK, name, PROGRAM]
    message = subprocess.run([*words, *command.split()], cwd=folder, capture_output=True, text=True, check=True).stderr
    assert f"disk/{name}: No space left on device\nstatus 1" in message
    assert contents_of(folder / "after") == {name: "old"}
    assert not list(folder.glob("new.*"))


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk(folder, command):
    assert_a_full_disk_spares(folder, command, WRITERS[command])


def test_a_full_disk_for_a_reproducer(folder):
    """It takes a rewrite that is at fault. Folding this norm makes the weights overflow."""
    module = nn.Sequential(nn.Linear(4, 4, bias=False), nn.BatchNorm1d(4))
    for layer in module:
        layer.weight.data.mul_(1e25)
    export(folder, module, [torch.randn(2, 4) * 1e-25], name="folded")
    assert_a_full_disk_spares(folder, "compare folded.pt2 --blame --reproducer disk/old", "old")


def test_a_kill_after_the_program_is_written_and_before_it_takes_its_name(folder):
    """The report comes between the two. It goes to a pipe that nobody reads, so the command never gets further."""
    (folder / "disk/old").write_text("old")
    os.mkfifo(folder / "report")
    words = [PROGRAM, "compile", "m.pt2", "-o", "disk/old", "--debug-file", "debug", "--report", "report"]
    with subprocess.Popen(words, cwd=folder) as process:
        while not (folder / "debug").exists():  # It is written after the program.
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert contents_of(folder / "disk") == {"old": "old"}


def test_more_results_than_the_limit_on_open_files(folder):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    (folder / "samples").mkdir()
    for index in range(50):
        np.save(folder / f"samples/{index}.npy", np.zeros((1, 1, 8, 8), np.float32))
    taper("run", "m.pte", "--samples", "samples", "--output-dir", "disk", cwd=folder, preexec_fn=lower_limit)
    assert len(list(folder.glob("disk/*/output_0.npy"))) == 50
