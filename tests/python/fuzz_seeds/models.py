"""Tiny models for what the operator cases lack: weights, dynamic sizes, state, control flow and quantized layers."""

import torch
import torch.nn.functional as F
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop
from torch.export import Dim

from helpers import export


class Layer(nn.Module):
    """A layer, and what is done with it and the input."""

    def __init__(self, layer, use=lambda layer, x: layer(x)):
        super().__init__()
        self.layer, self.use = layer, use

    def forward(self, x):
        return self.use(self.layer, x)


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.ones(4, 3))
        self.register_buffer("place", torch.tensor([0]))

    def forward(self, x):
        self.rows.index_copy_(0, self.place, x)
        self.place.add_(1)
        return self.rows.sum(0)


def network():
    layers = (
        nn.Conv2d(2, 3, 3, padding=1),
        nn.BatchNorm2d(3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(12, 2),
    )
    return nn.Sequential(*layers).eval()


def layers():
    """Those that the quantizer and the accelerators take, each with the shape of its input."""
    image = (1, 2, 4, 5)
    return {
        "network": (network(), image),
        "depthwise": (nn.Sequential(nn.Conv2d(2, 4, 3, 2, 2, 2, groups=2), nn.ReLU6()), image),
        "separable": (nn.Sequential(nn.Conv2d(2, 2, 3, 1, 1, groups=2), nn.Conv2d(2, 3, 1), nn.Hardswish()), image),
        "transposed": (nn.ConvTranspose2d(2, 2, 3, 2, 1), image),
        "residual": (Layer(nn.Conv2d(2, 2, 1), lambda conv, x: (conv(x) + x).mean((2, 3), True).sigmoid() * x), image),
        "pools": (Layer(nn.AvgPool2d(2), lambda pool, x: torch.cat([pool(x), F.max_pool2d(x, 2)], 1)), image),
        "resize": (Layer(nn.PReLU(2), lambda act, x: F.interpolate(act(x), None, 2, "bilinear")), image),
        "moves": (Layer(nn.Upsample(None, 2), lambda up, x: F.pad(up(x), (1, 2))[:, 1:].transpose(1, 3)), image),
        "linear": (nn.Sequential(nn.Linear(32, 4), nn.GELU(), nn.LayerNorm(4), nn.Softmax(-1)), (2, 32)),
        "product": (Layer(nn.Linear(3, 3), lambda linear, x: linear(x) @ x.mT), (2, 2, 3)),
    }


def positive_sum(x):
    rows = x[x > 0]
    torch._check(rows.shape[0] >= 0)
    return rows.sum() + x.argmax().item()


def others():
    """Each with its input, and its dynamic axes."""
    x, rows = torch.randn(4, 3), {0: Dim("rows", min=2, max=8)}
    branches = (lambda x: x * 2, lambda x: x.sin())
    return {
        "cache": (Cache(), torch.randn(1, 3), None),
        "updated": (lambda x: x.add_(1)[1:].mul_(2).sum(), x, None),
        "cond": (lambda x: torch.cond(x.sum() > 0, *branches, (x,)), x, rows),
        "while": (lambda x: while_loop(lambda x: x.sum() < 30, lambda x: (x + 1,), (x,)), x, None),
        "map": (lambda x: map_rows(lambda row: row.cos(), x), x, None),
        "scan": (lambda x: scan(lambda total, row: (total + row, row * 2), torch.zeros(3), x), x, None),
        "sizes": (lambda x: torch.cat([x, x]).view(-1, 2)[1:].softmax(1) + x.shape[0] // 3, x, rows),
        "unbounded": (lambda x: F.avg_pool1d((x @ x.T).relu(), 2), x, {0: Dim.AUTO}),
        "data": (positive_sum, x, None),
        "attention": (lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True), x[None, None], None),
        "embedding": (nn.Embedding(5, 32), torch.tensor([[1, 4]]), None),
        "lstm": (nn.LSTM(3, 2, bidirectional=True), x[:, None], None),
        "gru": (nn.GRU(3, 2), x[:, None], None),
        "half": (nn.Linear(3, 2).half(), x.half(), rows),
        "winograd": (nn.Conv2d(16, 16, 3, padding=1), torch.randn(1, 16, 8, 8), None),
    }


def export_layers(folder):
    return [export(folder, module, [torch.randn(shape)], name=name).path for name, (module, shape) in layers().items()]


def export_others(folder):
    return [
        export(folder, module, [x], dynamic_shapes=axes and [axes], name=name).path
        for name, (module, x, axes) in others().items()
    ]
