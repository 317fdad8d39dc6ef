"""The call of NXP's compiler and the packing of its result. The compiler here is a STAND-IN: these tests show that
Taper packs as ExecuTorch does, not that NXP's tool accepts a partition."""

import shlex
import sys

import pytest
import torch
from neutron import stand_in_compiler
from neutron.litert import to_tflite
from torch import nn

from benchmarks.neutron import install_stand_in_sdk
from helpers import export, taper

FLAGS = ("--target", "neutron", "--quantize", "int8")


class TwoWays(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3)

    def forward(self, x, y):
        z = self.conv(x)
        return z, nn.functional.max_pool2d(z, 2) + y


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("neutron"), TwoWays(), [torch.randn(1, 3, 6, 6), torch.randn(1, 4, 2, 2)])


@pytest.fixture
def stand_in(tmp_path):
    path = tmp_path / "an SDK; $HOME" / "neutron-converter"
    path.parent.mkdir()
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, stand_in_compiler.__file__])} "$@"\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("behaviour", ["version 0", "version 1"])
def test_the_stand_ins_result_is_packed_as_executorch_packs_it(tmp_path, model, stand_in, behaviour):
    install_stand_in_sdk()
    from executorch.backends.nxp.backend.data_format import DataFormat
    from executorch.backends.nxp.nxp_backend import PayloadComposer

    file = tmp_path / "model.pte"
    flags = ("--neutron-compiler", stand_in) if behaviour == "version 0" else ()
    env = {"STAND_IN": behaviour, "PATH": str(stand_in.parent)}
    done = taper("compile", model.path, "-o", file, *FLAGS, *flags, "--artifacts", tmp_path, env=env)
    assert "not verified" in done.stderr

    compiled = stand_in_compiler.converted((tmp_path / "partition_0.tflite").read_bytes(), behaviour)
    formats = {f"{kind}s": {f"{kind}_{i}": DataFormat.FORMATLESS for i in range(2)} for kind in ("input", "output")}
    place = file.read_bytes().index(PayloadComposer().get_binary_payload(formats, compiled))
    assert place % 16 == 0
    assert "NeutronBackend" in taper("show", file).stdout
    assert "compiled for a board" in taper("bench", file, status=1).stderr


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("fail", "no room for the weights"),
        ("crash", "crashed"),
        ("hang", "did not finish in 1 s"),
        ("write nothing", "wrote no result"),
        ("truncate", "not a well-formed TFLite file"),
        ("leave one", "left TRANSPOSE off the NPU"),
        ("wrong magic", "does not hold Neutron microcode"),
        ("wrong count", "the microcode has 3 inputs"),
        ("wrong size", "gives its own size and the weights' as"),
    ],
)
def test_a_fault_of_the_stand_in_is_reported(tmp_path, model, stand_in, behaviour, message):
    file = tmp_path / "model.pte"
    env = {"STAND_IN": behaviour} | ({"TAPER_TOOL_TIMEOUT": "1"} if behaviour == "hang" else {})
    done = taper("compile", model.path, "-o", file, *FLAGS, "--neutron-compiler", stand_in, status=1, env=env)
    assert message in done.stderr
    assert not file.exists()


@pytest.mark.parametrize("flags", [(), ("--neutron-compiler", "/no/such/program")])
def test_with_no_compiler_the_error_says_how_to_get_one(tmp_path, model, flags):
    file = tmp_path / "model.pte"
    message = taper("compile", model.path, "-o", file, *FLAGS, *flags, status=1, env={"PATH": str(tmp_path)}).stderr
    assert "eIQ Neutron SDK" in message
    assert "--neutron-compiler none" in message
    assert not file.exists()


def test_options_that_do_not_apply_are_refused(model):
    assert "is for neutron" in model.refusal("--neutron-compiler", "none", status=2)
    assert "it takes int8" in model.refusal("--neutron-compiler=none", "--quantize=int4", target="neutron", status=2)
    assert "give --quantize int8" in model.refusal("--neutron-compiler=none", target="neutron")


def test_a_program_for_the_host_does_not_pass_for_a_compiled_one(model):
    program, _ = to_tflite(model, "--quantize", "int8")
    assert b"NeutronBackend" not in program.path.read_bytes()
    assert "not compiled for the NPU" in program.summary


def test_a_partition_that_is_too_small_runs_on_the_cpu(model):
    whole, _ = to_tflite(model, "--quantize", "int8")
    program, partitions = to_tflite(model, "--quantize", "int8", "--min-acc-module-size", "100")
    assert partitions == []
    for found, expected in zip(program.run(), whole.run(), strict=True):
        assert (found - expected).abs().max() <= 1.01 * (expected.max() - expected.min()) / 200
