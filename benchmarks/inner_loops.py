"""Reads the micro-kernels' inner loops out of an object file: whether they spill, and what llvm-mca makes of them.

This is all that can be said of an instruction set that the machine does not have.
"""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KERNEL = re.compile(r"::(gemm_tiles|depthwise_tiles|int4_tiles)<(.*)>\(")
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\s+(\S+)(.*?)(?: <.*|# .*|//.*)?$", re.MULTILINE)
MULTIPLY = re.compile(r"\b(fmla|sdot|smmla|smlal|vfmadd|vpmadd|vpdpbusd)")
VECTOR_ON_STACK = re.compile(r"\b[qdv]\d+\b.*\[(sp|x29)\b|[xyz]mm\d+.*\(%r[sb]p\)|\(%r[sb]p\).*[xyz]mm\d+")


@dataclass(frozen=True)
class Loop:
    kernel: str
    """Such as "gemm_tiles<FloatProduct, 6, 4>"."""
    instructions: list[str]

    def multiplies(self) -> int:
        return sum(MULTIPLY.search(instruction) is not None for instruction in self.instructions)

    def spills(self) -> int:
        return sum(VECTOR_ON_STACK.search(instruction) is not None for instruction in self.instructions)

    def cycles(self, triple: str, core: str) -> float:
        """Of one pass, by llvm-mca's model of that core, with every load in the level 1 cache."""
        command = ["llvm-mca", f"-mtriple={triple}", f"-mcpu={core}", "-iterations=100"]
        body = "\n".join(self.instructions)
        report = subprocess.run(command, input=body, capture_output=True, text=True, check=True).stdout
        return int(report.split("Total Cycles:")[1].split()[0]) / 100


def straight_loops(listing: str) -> Iterator[list[str]]:
    """The bodies of the loops that have no branch inside, without the branch that closes them."""
    block: list[tuple[int, str]] = []
    for address, mnemonic, operands in INSTRUCTION.findall(listing):
        if not re.match(r"j|b$|b\.|cbn?z|tbn?z|ret", mnemonic):
            block.append((int(address, 16), f"{mnemonic} {operands.strip()}"))
            continue
        target = re.search(r"0x([0-9a-f]+)\s*$", operands)
        if target and block and block[0][0] <= (start := int(target[1], 16)) < int(address, 16):
            yield [instruction for place, instruction in block if place >= start]
        block = []


def inner_loops(object_file: Path) -> Iterator[Loop]:
    """For each tile of a product or a depthwise convolution, the loop that multiplies most."""
    command = [
        "llvm-objdump",
        "--disassemble",
        "--demangle",
        "--no-show-raw-insn",
        "--mattr=+dotprod,+i8mm,+avxvnni",
        str(object_file),
    ]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for function in listing.split("\n\n"):
        if kernel := KERNEL.search(function.partition("\n")[0]):
            name = re.sub(r"taper::cpu::\w+::", "", f"{kernel[1]}<{kernel[2]}>")
            if loops := [Loop(name, body) for body in straight_loops(function)]:
                yield max(loops, key=Loop.multiplies)
