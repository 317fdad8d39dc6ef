"""Exports a model with two operators of its own, for compile_extended.

python examples/extend/model.py MODEL.pt2
"""

import sys

import torch
from torch import Tensor, nn


def swiglu(gate: Tensor, up: Tensor, beta: float = 1.0) -> Tensor:
    return gate * torch.sigmoid(beta * gate) * up


def squared_relu(x: Tensor, scale: float = 1.0) -> Tensor:
    return x.relu().square() * scale


for function in (swiglu, squared_relu):
    torch.library.custom_op(f"demo::{function.__name__}", function, mutates_args=()).register_fake(function)


class Gated(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(8, 16), nn.Linear(8, 16), nn.Linear(16, 4)

    def forward(self, x: Tensor) -> Tensor:
        gate, up = self.gate(x), self.up(x)
        custom = torch.ops.demo.swiglu(gate, up, beta=1.7) + torch.ops.demo.squared_relu(up)
        written_out = nn.functional.silu(up) * gate
        return self.down(custom + written_out)


def save(model: Gated, path: str) -> None:
    rows = torch.export.Dim("rows", min=1, max=64)
    torch.export.save(torch.export.export(model.eval(), (torch.randn(3, 8),), dynamic_shapes=({0: rows},)), path)


if __name__ == "__main__":
    save(Gated(), sys.argv[1])
