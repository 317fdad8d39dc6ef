"""XNNPACK files that stock ExecuTorch writes, run by Taper and judged by eager PyTorch."""

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch import nn
from torch.export import Dim, export
from torch.nn import functional

from helpers import Function, assert_matches, flat_outputs, input_flags, run, taper


def lower(programs):
    return to_edge_transform_and_lower(programs, partitioner=[XnnpackPartitioner()]).to_executorch()


def save(folder, lowered):
    assert b"XnnpackBackend" in lowered.buffer
    path = folder / "stock.pte"
    path.write_bytes(lowered.buffer)
    return path


class Images(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, (3, 2), padding=(1, 2)), nn.BatchNorm2d(4), nn.ReLU6())
        self.branches = nn.ModuleList(
            [
                nn.Sequential(nn.Conv2d(4, 8, 3, groups=4, stride=2), nn.SiLU()),
                nn.Conv2d(4, 6, 2, groups=2, dilation=2, bias=False),
                nn.ConvTranspose2d(4, 2, 3, stride=2, padding=1),
                nn.ConvTranspose2d(4, 6, 2, groups=2),
                nn.MaxPool2d(3, 2, 1, ceil_mode=True),
                nn.AvgPool2d(3, 2, 1, count_include_pad=False),
                nn.Upsample((9, 5), mode="bilinear"),
                nn.Upsample((9, 5), mode="bilinear", align_corners=True),
                nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3)),
                nn.PReLU(4),
            ]
        )

    def forward(self, x):
        y = self.stem(x)
        moved = torch.cat([y, functional.pad(y, (0, 0, 1, 2), value=2.0), y, y * 2, y], 2)[:, 1:3]
        return moved, y.amax(2, keepdim=True), *(branch(y) for branch in self.branches)


def arithmetic(x, y):
    unary = [
        getattr(torch, name)(x) for name in ("abs", "neg", "floor", "ceil", "exp", "sin", "cos", "tanh", "sigmoid")
    ]
    activations = functional.hardswish(x), functional.leaky_relu(x, 0.3), functional.gelu(x)
    of_positives = y.sqrt(), y.rsqrt(), y.log(), y**2
    binary = x + y, x - y, x * y, x / y, x.minimum(y), x.maximum(y), torch.bmm(x, x.transpose(1, 2)).softmax(-1)
    return *unary, *activations, functional.gelu(x, approximate="tanh"), *of_positives, *binary


def test_every_kind_of_node_in_two_methods(tmp_path):
    methods = {
        "images": (Images().eval(), (torch.randn(2, 3, 8, 7),)),
        "arithmetic": (Function(arithmetic), (torch.randn(2, 3, 5), torch.rand(5) + 0.5)),
    }
    file = save(tmp_path, lower({name: export(*method) for name, method in methods.items()}))
    for name, (module, inputs) in methods.items():
        assert_matches(run(file, inputs, "--method", name), flat_outputs(module(*inputs)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_dynamic_sizes(tmp_path, dtype):
    module = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.MaxPool2d((1, 2)), nn.Linear(3, 5)).to(dtype)
    shapes = [{0: Dim("batch", max=4), 2: Dim("height", min=4, max=12)}]
    file = save(tmp_path, lower(export(module, (torch.randn(2, 3, 6, 8, dtype=dtype),), dynamic_shapes=shapes)))
    for batch, height in ((1, 4), (4, 12)):
        x = torch.randn(batch, 3, height, 8, dtype=dtype)
        assert_matches(run(file, [x], "--repeat", 2), flat_outputs(module(x)))


def test_weights_in_a_data_file(tmp_path):
    module, x = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 3)), torch.randn(2, 8)
    program = export(module, (x,))
    for node in program.graph.find_nodes(op="placeholder"):
        node.meta["custom"] = {"delegate_constant_tag": "weights"}
    lowered = lower(program)
    file = save(tmp_path, lowered)
    lowered.write_tensor_data_to_file(tmp_path)
    assert_matches(run(file, [x], "--data", tmp_path / "weights.ptd"), flat_outputs(module(x)))
    assert "is not in the program or its data files" in taper("run", file, *input_flags(tmp_path, [x]), status=1).stderr
