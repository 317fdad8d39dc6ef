"""Builds the example firmware for a model, and runs it on QEMU's Cortex-M55."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from helpers import ROOT, Program

LIBRARY = ROOT / "build/cortex-m55/lib/libtaper_firmware.a"
CORE = ("-mcpu=cortex-m55", "-mfloat-abi=hard")


def tool(name, *words):
    """What one of the cross compiler's programs prints."""
    done = subprocess.run([f"arm-none-eabi-{name}", *map(str, words)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def symbols(image):
    return {line.split(maxsplit=2)[2] for line in tool("nm", "--demangle", "--defined-only", image).splitlines()}


def section_sizes(image):
    return {name: int(size) for name, size in re.findall(r"^(\.\S+) +(\d+)", tool("size", "-A", image), re.MULTILINE)}


def raw(tensors):
    return [tensor.detach().contiguous().numpy().tobytes() for tensor in tensors]


@dataclass
class Firmware:
    program: Program
    folder: Path

    @classmethod
    def of(cls, model, *flags, target="cpu"):
        folder = Path(tempfile.mkdtemp(dir=model.path.parent))
        return cls(model.compile("--emit-c", folder, *flags, target=target), folder)

    @property
    def image(self):
        return self.folder / "firmware.elf"

    @property
    def arena_bytes(self):
        return self.program.report["memory"]["arena_bytes"]

    def start(self, *compiler_words, inputs=None, status=0):
        """What the board prints."""
        for index, contents in enumerate(raw(self.program.model.tensor_inputs(inputs))):
            (self.folder / f"input_{index}.bin").write_bytes(contents)
        for old in self.folder.glob("output_*.bin"):
            old.unlink()
        command = [ROOT / "examples/cortex_m55/run", self.folder, *compiler_words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def run(self, *compiler_words, inputs=None, more_arena=0):
        """The outputs' bytes, and the stack's. It must keep to the arena that the report promised."""
        printed = self.start("-Werror", *compiler_words, inputs=inputs)
        used = {what: int(count) for what, count in re.findall(r"^(.*): (\d+) bytes$", printed, re.MULTILINE)}
        assert (used["arena"], used["written past the arena"]) == (self.arena_bytes + more_arena, 0)
        count = len(list(self.folder.glob("output_*.bin")))
        return [(self.folder / f"output_{index}.bin").read_bytes() for index in range(count)], used["stack"]

    def assert_one_byte_less_fails(self, *compiler_words, more_arena=0):
        less = self.arena_bytes + more_arena - 1
        printed = self.start("-UARENA_BYTES", f"-DARENA_BYTES={less}", *compiler_words, status=1)
        assert f"the arena of {less} bytes is too small" in printed
