"""The CPU engine's fused paths against eager PyTorch, on every instruction set and through a change of size."""

import pytest
import torch
from torch import nn
from torch.export import Dim

from helpers import assert_matches, export


class Network(nn.Module):
    """A stem, a Winograd block, an inverted residual, a transposed convolution, attention and a recurrent layer."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 20, 3, 2, 1), nn.ReLU())
        self.winograd = nn.Conv2d(20, 20, 3, padding=1)
        self.inverted = nn.Sequential(
            nn.Conv2d(20, 70, 1),
            nn.SiLU(),
            nn.Conv2d(70, 70, 5, padding=2, groups=70),
            nn.ReLU6(),
            nn.Conv2d(70, 20, 1),
        )
        self.up = nn.Sequential(nn.ConvTranspose2d(20, 12, 3, 2, 1), nn.GroupNorm(3, 12), nn.MaxPool2d(3, 2))
        self.recurrent = nn.LSTM(12, 9, batch_first=True)

    def forward(self, image):
        x = self.stem(image)
        x = torch.relu(self.winograd(x) + x)
        tokens = self.up(self.inverted(x) + x).flatten(2).transpose(1, 2)
        heads = tokens.unflatten(2, (2, 6)).transpose(1, 2)
        mixed = nn.functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
        return self.recurrent(mixed.transpose(1, 2).flatten(2))[0]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("engine")
    model = export(folder, Network(), [torch.randn(2, 3, 17, 14)], dynamic_shapes=[{0: Dim("batch", max=16)}])
    return model.compile()


def test_everything_runs_on_the_engine(program):
    assert program.report["fallbacks"] == []
    assert len(program.report["partitions"]) == 1


@pytest.mark.parametrize("isa", ["scalar", "avx2", "avx512"])
def test_each_instruction_set_is_right_on_any_number_of_threads(program, isa):
    """A cap above what this CPU has gives its best."""
    inputs = [torch.randn(5, 3, 17, 14)]
    alone, shared = (program.run(inputs, "--threads", threads, env={"TAPER_MAX_ISA": isa}) for threads in (1, 3))
    assert_matches(alone, program.model.eager(inputs))
    assert torch.equal(alone[0], shared[0])
