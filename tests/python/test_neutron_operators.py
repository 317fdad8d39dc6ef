"""Each of Neutron's operators in LiteRT and on the host, against eager PyTorch on the same integers."""

import pytest
import torch
import torch.nn.functional as F
from neutron.litert import dequantize, quantize, steps_between, to_tflite
from torch import nn

from helpers import assert_matches, export, taper

IMAGE = (2, 6, 8, 7)


def exact(layer):
    """Puts the weight on an int8 grid, so that quantizing it changes nothing."""
    with torch.no_grad():
        integers = torch.randint_like(layer.weight, -127, 128)
        integers[(slice(None), slice(None), *[0] * (integers.dim() - 2)) if integers.dim() > 2 else (0, 0)] = 127
        layer.weight.copy_(integers / 512)
    return layer


def prelu(slopes):
    layer = nn.PReLU(len(slopes))
    layer.weight.data = torch.tensor(slopes) / 256
    return layer


def moved(function):
    """Moves alone are not worth a partition."""
    return lambda *inputs: -function(*inputs)


def positive(*shape):
    return torch.rand(shape) * 4 + 0.5


def cases():
    """For each name: a function or a module, then its inputs or their shapes, in the order of their first use."""
    conv, up = (lambda *a, **k: exact(nn.Conv2d(*a, **k))), (lambda *a, **k: exact(nn.ConvTranspose2d(*a, **k)))
    return {
        "conv": (conv(6, 5, 3), IMAGE),
        "conv, same": (nn.Sequential(conv(6, 5, 3, padding=1, bias=False), nn.ReLU()), IMAGE),
        "conv, strided": (nn.Sequential(conv(6, 5, (3, 2), (2, 3), (1, 2)), nn.ReLU6()), IMAGE),
        "conv, dilated": (nn.Sequential(conv(6, 5, 3, 1, (2, 1), (2, 3)), nn.Hardtanh(0.5, 2)), IMAGE),
        "conv, grouped": (nn.Sequential(conv(6, 9, 3, 2, 1, groups=3), nn.Hardtanh()), IMAGE),
        "conv, depthwise": (conv(6, 6, 3, 2, 1, groups=6), IMAGE),
        "conv, multiplier": (conv(6, 12, (1, 3), padding=(0, 1), groups=6), IMAGE),
        "conv, one output": (conv(6, 1, 1), IMAGE),
        "conv, reflecting": (conv(6, 5, 3, padding=(2, 1), padding_mode="reflect"), IMAGE),
        "conv1d": (exact(nn.Conv1d(4, 6, 3, 2, 2, 2, groups=2)), (2, 4, 11)),
        "transposed": (up(6, 4, 2, 2), IMAGE),
        "transposed, same": (nn.Sequential(up(6, 4, 4, 2, 1), nn.ReLU()), IMAGE),
        "transposed, cropped": (up(6, 4, 3, (2, 1), (1, 2), (1, 0)), IMAGE),
        "transposed, extended": (up(6, 4, 3, 2, 0, 1), IMAGE),
        "transposed1d": (exact(nn.ConvTranspose1d(4, 3, 3, 2, 1)), (2, 4, 5)),
        "linear": (nn.Sequential(exact(nn.Linear(9, 5)), nn.ReLU()), (3, 9)),
        "linear, vector": (exact(nn.Linear(9, 5, bias=False)), (9,)),
        "linear, rank 4": (exact(nn.Linear(7, 5)), IMAGE),
        "bmm": (torch.bmm, (2, 3, 5), (2, 5, 4)),
        "matmul": (lambda a, b: a @ b, (2, 3, 4, 5), (2, 3, 5, 2)),
        "add": (lambda a, b: (a + b).relu(), IMAGE, IMAGE),
        "sub": (torch.sub, (6, 1, 1), IMAGE),
        "mul": (torch.mul, (2, 3, 4, 2, 3), (3, 1, 2, 1)),
        "scalars": (torch.mul, (), ()),
        "number": (lambda x: 3 - x, IMAGE),
        "div": (lambda x: x / -4, IMAGE),
        "maximum": (torch.maximum, IMAGE, (7,)),
        "minimum": (torch.minimum, IMAGE, IMAGE),
        "prelu": (prelu([255.0, 0, 30, 64, 100, 3]), IMAGE),
        "prelu, one slope": (prelu([-64.0]), (3, 5)),
        "avg_pool": (nn.AvgPool2d((2, 3), (1, 2)), IMAGE),
        "avg_pool, padded": (nn.AvgPool2d(3, 2, 1), IMAGE),
        "avg_pool1d": (nn.AvgPool1d(3), (2, 4, 9)),
        "adaptive": (nn.AdaptiveAvgPool2d((2, 7)), IMAGE),
        "max_pool": (nn.MaxPool2d(3, 2, 1), IMAGE),
        "max_pool, same": (nn.MaxPool2d(3, 1, 1), IMAGE),
        "max_pool, unbatched": (nn.MaxPool2d(2, ceil_mode=True), (3, 4, 6)),
        "nearest": (nn.Upsample(scale_factor=(2, 4)), IMAGE),
        "bilinear": (nn.Upsample(scale_factor=(8, 2), mode="bilinear"), IMAGE),
        "bilinear, corners": (nn.Upsample((15, 25), mode="bilinear", align_corners=True), IMAGE),
        "softmax": (nn.Softmax(-1), (5, 10)),
        "softmax, channels": (nn.Softmax(1), IMAGE),
        "mean": (lambda x: x.mean((2, 3)), IMAGE),
        "mean, all": (torch.mean, IMAGE),
        "sum": (lambda x: x.sum((0, 2), keepdim=True), IMAGE),
        "amax": (lambda x: x.amax(1), IMAGE),
        "amin": (lambda x: x.amin((0, -1)), IMAGE),
        "cat": (lambda a, b: torch.cat([a, b, a], 2), IMAGE, (2, 6, 3, 7)),
        "permute": (lambda x: x.permute(3, 0, 2, 1), IMAGE),
        "pixel_shuffle": (nn.PixelShuffle(2), (2, 8, 3, 4)),
        "pad": (lambda x: F.pad(x, (1, 2, 0, 3, 1, 0)), IMAGE),
        "pad, value": (lambda x: F.pad(x, (2, -1), value=5.0), IMAGE),
        "pad, reflect": (lambda x: F.pad(x, (0, 3, 2, 0), "reflect"), IMAGE),
        "slice": (lambda x: x[1, 2:5, :, -3:], IMAGE),
        "index_select": (lambda x: x.index_select(1, torch.tensor([4, 5, 0, 0])), IMAGE),
        "view": (moved(lambda x: x.reshape(2, 3, 2, 2, 2, 2, 7).clone().reshape(4, -1)), IMAGE),
        "clamp": (lambda x: x.clamp(-0.7, 1.3), IMAGE),
        "clamp, above": (lambda x: x.clamp(max=-0.5), IMAGE),
        "log": (torch.log, positive(*IMAGE)),
        "rsqrt": (torch.rsqrt, positive(*IMAGE)),
        "relu6": (F.relu6, 4 * torch.randn(IMAGE)),
        "leaky_relu": (nn.LeakyReLU(0.2), IMAGE),
        **{
            function.__name__: (function, IMAGE)
            for function in (torch.abs, torch.neg, torch.exp, F.relu, F.hardtanh, F.hardswish, F.sigmoid, F.tanh)
        },
    }


class SideBySide(nn.Module):
    """The cases as one model, since an export costs more than anything else."""

    def __init__(self, table):
        super().__init__()
        self.layers = nn.ModuleList(function for function, *_ in table.values() if isinstance(function, nn.Module))
        self.calls = [(function, len(inputs)) for function, *inputs in table.values()]

    def forward(self, *inputs):
        given = iter(inputs)
        return [function(*[next(given) for _ in range(count)]) for function, count in self.calls]


def exported(folder, table):
    inputs = [x if torch.is_tensor(x) else torch.randn(x) for _, *given in table.values() for x in given]
    return export(folder, SideBySide(table), inputs)


def test_each_operator_is_within_one_step(tmp_path):
    table = cases()
    model = exported(tmp_path, table)
    program, (partition,) = to_tflite(model, "--quantize", "int8")
    assert program.report["fallbacks"] == []
    assert partition.dead_tensors() == set()
    assert "MIRROR_PAD" in partition.operators()

    rounded = [dequantize(quantize(x, port), port) for x, port in zip(model.inputs, partition.inputs, strict=True)]
    results = zip(table, model.eager(rounded), partition.run(rounded), program.run(), partition.outputs, strict=True)
    steps = {
        name: (steps_between(litert, eager, port), steps_between(quantize(host, port), eager, port))
        for name, eager, litert, host, port in results
    }
    assert {name: pair for name, pair in steps.items() if max(pair) > 1} == {}


def test_what_is_beyond_the_limits_stays_on_the_cpu_with_the_reason(tmp_path):
    table = {
        "rounded up to a multiple of 8, not 65536": (nn.Conv2d(8185, 1, (2, 4)), (1, 8185, 2, 4)),
        "of up to 4096, not 4097": (nn.Conv1d(1, 1, 1, 4097), (1, 1, 5000)),
        "up to rank 4, not 5": (nn.Conv3d(2, 2, 1), (1, 2, 3, 3, 3)),
        "has no groups": (nn.ConvTranspose2d(6, 6, 2, groups=2), IMAGE),
        "convolution has no dilation": (nn.ConvTranspose2d(6, 2, 2, dilation=2), IMAGE),
        "a stride of up to 2": (nn.ConvTranspose2d(6, 2, 3, 3), IMAGE),
        "does not broadcast matrices": (torch.matmul, (2, 3, 4, 5), (3, 5, 2)),
        "broadcasts only one": (torch.add, (3, 1), (1, 4)),
        "no ceil mode": (nn.MaxPool2d(2, ceil_mode=True), IMAGE),
        "pools have no dilation": (nn.MaxPool2d(2, dilation=2), IMAGE),
        "takes no divisor": (nn.AvgPool2d(2, divisor_override=3), IMAGE),
        "always counts the padding": (nn.AvgPool2d(3, padding=1, count_include_pad=False), IMAGE),
        "sizes divide": (nn.AdaptiveAvgPool2d(3), IMAGE),
        "only by 1, 2, 4 or 8": (nn.Upsample(scale_factor=3), IMAGE),
        "between the corners": (nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True), IMAGE),
        "not 2041 channels": (nn.Softmax(1), (1, 2041)),
        "in 4097 rows": (nn.Softmax(1), (4097, 2)),
        "no step": (lambda x: x[:, ::2], IMAGE),
        "computes nothing": (torch.flatten, IMAGE),
        "no such operator": (torch.sin, IMAGE),
    }
    program, partitions = to_tflite(exported(tmp_path, table), "--quantize", "int8")
    assert partitions == []
    reasons = "\n".join(fallback["reason"] for fallback in program.report["fallbacks"])
    assert [reason for reason in table if reason not in reasons] == []
    assert program.report["verified"]


def test_what_spans_more_than_integers_hold_stays_in_float(tmp_path):
    hidden = torch.tensor([False, True, False, True])
    table = {
        "softplus": (F.softplus, torch.linspace(-5, 19, 50)),
        "filled": (lambda x: x.masked_fill(hidden, -torch.inf).softmax(1), (5, 4)),
        "added": (lambda x: (x + hidden * -1e9).softmax(1), (5, 4)),
    }
    model = exported(tmp_path, table)
    assert_matches(to_tflite(model, "--quantize", "int8")[0].run(), model.eager())


def test_a_probability_of_one_is_no_fault_before_a_product(tmp_path):
    model = export(tmp_path, lambda x, y: x.softmax(0) @ y, [torch.randn(1, 3, 4), torch.randn(1, 4, 2)])
    program, _ = to_tflite(model, "--quantize", "int8")
    assert program.report["fallbacks"] == []
    taper("compare", model.path, program.path)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.head = nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(8, 3, 1), nn.Linear(3 * 30, 5)
        self.scale = nn.Parameter(torch.rand(4, 1, 1))

    def forward(self, x):
        y = torch.cat([x, F.silu(self.first(x)) * self.scale + x], 1)
        return self.head(self.second(y).flatten(1))


class ChannelsLast(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.head = nn.Conv2d(5, 4, 3), nn.Linear(4, 3)

    def forward(self, x):
        return self.head(self.conv(x.permute(0, 3, 1, 2)).flatten(2).transpose(1, 2))


@pytest.mark.parametrize(("module", "transposes"), [(Classifier, 1), (ChannelsLast, 0)])
def test_only_the_boundary_is_transposed(tmp_path, module, transposes):
    model = export(tmp_path, module(), [torch.randn(2, 4, 6, 5)])
    program, (partition,) = to_tflite(model, "--quantize", "int8")
    assert program.report["fallbacks"] == []
    assert partition.operators().count("TRANSPOSE") == transposes
    assert partition.dead_tensors() == set()
    (found,), (expected,) = partition.run_in_float(model.inputs), model.eager()
    assert (found - expected).norm() < 0.05 * expected.norm()
