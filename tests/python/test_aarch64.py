"""Whole models on the Arm Linux runner under QEMU, and the inner loops of the kernels.

The device is this machine's sshd with a stand-in for `uname`. QEMU says nothing of speed.
"""

import json
import platform
import re

import pytest
import torch
import transformers

from benchmarks.inner_loops import inner_loops
from benchmarks.models import Field, from_torchvision
from helpers import ROOT, assert_matches, export, input_flags, load_tensors

CORES = {"neon": "cortex-a53", "neon_dot": "neoverse-n1", "neon_i8mm": "max"}


@pytest.fixture
def board(lab, tmp_path):
    """Runs a program on an emulated core, and returns its outputs and the names of the kernels that it used."""
    uname = lab.script("device_bin/uname", '[ "$1" = -m ] && echo aarch64 || echo Linux')

    def run(program, core):
        flags = [*lab.flags["ssh"], "--device-dir", tmp_path / "device", *input_flags(tmp_path, program.model.inputs)]
        flags += ["--device-launcher", f"qemu-aarch64,-L,/usr/aarch64-linux-gnu,-cpu,{core}"]
        lab.taper("run", program.path, "--output-dir", tmp_path, "--etdump", tmp_path / "dump", *flags)
        rows = json.loads(lab.taper("profile", program.path, "--etdump", tmp_path / "dump", "--json").stdout)["rows"]
        return load_tensors(tmp_path), {row["kernel"].split()[-1] for row in rows if row["flops"]}

    yield run
    uname.unlink()


@pytest.fixture(scope="module")
def mobilenet(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("mobilenet"), *from_torchvision("mobilenet_v2", 64))


def test_mobilenet_is_right_in_float(board, mobilenet):
    outputs, kernels = board(mobilenet.compile(), CORES["neon"])
    assert kernels == {"neon"}
    assert_matches(outputs, mobilenet.eager())


@pytest.mark.parametrize("isa", CORES)
def test_mobilenet_in_int8_gives_the_bits_of_this_machine(board, mobilenet, isa):
    program = mobilenet.compile("--quantize", "int8", "--no-verify")
    outputs, kernels = board(program, CORES[isa])
    assert kernels == {isa}
    assert torch.equal(outputs[0], program.run()[0])


def test_a_transformer_is_right(board, tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 60, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 130}
    bert = Field(transformers.BertModel(transformers.BertConfig(vocab_size=100, **sizes)).eval(), "last_hidden_state")
    model = export(tmp_path, bert, [torch.randint(100, (2, 19)), (torch.arange(19) < 15).long().expand(2, 19)])
    assert_matches(board(model.compile(), CORES["neon_i8mm"])[0], model.eager())


BUILDS = [("build/aarch64", isa) for isa in CORES]
BUILDS += [("build", isa) for isa in ("avx2", "avx_vnni", "avx512", "avx512_vnni") if platform.machine() == "x86_64"]


@pytest.mark.parametrize(("build", "isa"), BUILDS)
def test_no_product_spills_in_its_inner_loop(build, isa):
    loops = inner_loops(ROOT / build / f"src/taper/cpu/CMakeFiles/taper_cpu.dir/simd/{isa}.cpp.o")
    products = [loop for loop in loops if re.match("gemm_tiles", loop.kernel)]
    assert len(products) >= 12 and all(loop.multiplies() for loop in products)
    assert [loop.kernel for loop in products if loop.spills()] == []
