"""The runtime's libraries must link on a device with no heap, exceptions or operating system."""

import re
import subprocess

import pytest

from helpers import ROOT

# What a compiler may call from any freestanding code, and NXP's and Arm's drivers.
ALLOWED = re.compile(
    r"(vtable for )?taper(::|_)|neutron[A-Z]|ethosu_|mem(cpy|move|set|cmp|chr)$|strlen$|"
    r"__stack_chk_|_GLOBAL_OFFSET_TABLE_"
)


@pytest.mark.quick
@pytest.mark.parametrize(
    "part",
    [
        "base",
        "formats/pte",
        "runtime",
        "backends/arm/ethos_u",
        "backends/neutron/payload",
        "backends/neutron/board",
        "backends/cortex_m/format",
        "backends/cortex_m/kernels",
        "backends/cortex_m/run",
        "firmware",
    ],
)
def test_nothing_else_is_needed(part):
    (library,) = (ROOT / "build/src/taper" / part).glob("*.a")
    listing = subprocess.run(
        ["nm", "--undefined-only", "--demangle", library], capture_output=True, text=True, check=True
    )
    needed = re.findall(r"^\s+U (.*)$", listing.stdout, re.MULTILINE)
    assert needed
    assert [name for name in needed if not ALLOWED.match(name)] == []
