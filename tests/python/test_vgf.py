"""`--target vgf`, through Arm's converter and on its emulation layer."""

import pytest
import torch
from arm_cases import FOR_ALL_TYPES, FOR_FLOATS, export_cases, refusals, steps_off
from arm_tools import stand_in
from torch import nn

from helpers import assert_matches, export, taper


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Upsample(scale_factor=2))

    def forward(self, x, y):
        z = self.layers(x)
        return z, z + y


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("network"), Network(), [torch.randn(1, 3, 6, 7), torch.randn(1, 4, 1, 10)])


def test_floats_match_pytorch(network, tmp_path):
    program = network.compile("--artifacts", tmp_path, target="vgf")
    assert program.report["fallbacks"] == []
    assert "emulation layer" in program.report["verified"][0]
    assert (tmp_path / "partition_0.vgf").read_bytes() in program.path.read_bytes()
    assert_matches(program.run(), network.eager())


def test_integers_are_those_of_the_reference_model(network):
    vgf, tosa = (network.compile("--quantize", "int8", "--no-verify", target=target) for target in ("vgf", "tosa"))
    assert_matches(vgf.run(), tosa.run(), tolerance=0)


def test_bad_tools_get_advice(network, tmp_path):
    command = ("compile", network.path, "-o", tmp_path / "model.pte", "--target", "vgf")
    assert "taper setup vgf" in taper(*command, env={"TAPER_HOME": str(tmp_path), "PATH": ""}, status=1).stderr
    for script, message in (
        ("kill -SEGV $$", "fails on every graph"),
        ("echo VGF9 > graph.vgf", "no VGF file of version 1"),
    ):
        assert message in taper(*command, env=stand_in(tmp_path, "model-converter", script), status=1).stderr
    no_driver = {"VK_ICD_FILENAMES": str(tmp_path / "none.json")}
    assert "mesa-vulkan-drivers" in taper(*command, env=no_driver).stderr


@pytest.mark.full
@pytest.mark.parametrize("dtype", [None, torch.int8])
def test_every_operator(tmp_path, dtype):
    program = export_cases(tmp_path, FOR_ALL_TYPES | ({} if dtype else FOR_FLOATS), dtype).compile(
        "--no-verify", target="vgf"
    )
    assert refusals(program) == {}
    if dtype:
        assert max(steps_off(program, FOR_ALL_TYPES).values()) <= 1
    else:
        assert_matches(program.run(), program.model.eager())
