"""One-operator cases for Arm's targets, joined into one model: in float, or with each between quantize nodes."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch.ao.quantization.fx import _decomposed  # noqa: F401  (registers the operators)

from helpers import export

DECOMPOSED = torch.ops.quantized_decomposed


@dataclass
class Weight:
    """Quantized for each index along `axis`. With no axis it is quantized as an activation is."""

    shape: tuple
    axis: int | None = 0


@dataclass
class Bias:
    size: int


IMAGE, ROWS = (1, 4, 9, 10), (2, 5, 24)

# The function, and then its arguments. A tuple is the shape of an input.
FOR_ALL_TYPES = {
    "conv": (lambda x, w, b: F.conv2d(x, w, b, 2, 1).relu(), IMAGE, Weight((6, 4, 3, 3)), Bias(6)),
    "conv_cut": (lambda x, w: F.relu6(F.conv2d(x, w, None, (3, 2))), (2, 4, 9, 10), Weight((5, 4, 2, 1))),
    "conv_dilated": (lambda x, w, b: F.conv2d(x, w, b, 1, (2, 0), 2), IMAGE, Weight((3, 4, 3, 2)), Bias(3)),
    "patches": (lambda x, w, b: F.conv2d(x, w, b, (4, 5)), (2, 3, 9, 10), Weight((6, 3, 4, 5)), Bias(6)),
    "depthwise": (lambda x, w, b: F.conv2d(x, w, b, 2, 1, groups=4), IMAGE, Weight((4, 1, 3, 3)), Bias(4)),
    "depthwise_twice": (lambda x, w: F.conv2d(x, w, groups=4), IMAGE, Weight((8, 1, 2, 3))),
    "grouped": (lambda x, w, b: F.conv2d(x, w, b, groups=2), IMAGE, Weight((6, 2, 3, 3)), Bias(6)),
    "conv1d": (lambda x, w, b: F.conv1d(x, w, b, 2, 2), ROWS, Weight((3, 5, 4)), Bias(3)),
    "conv3d": (lambda x, w: F.conv3d(x, w, None, (1, 2, 1), 1), (1, 2, 4, 5, 6), Weight((3, 2, 2, 3, 3))),
    "transposed": (lambda x, w, b: F.conv_transpose2d(x, w, b, 2, 1, 1), IMAGE, Weight((4, 3, 3, 3), 1), Bias(3)),
    "linear": (F.linear, ROWS, Weight((7, 24)), Bias(7)),
    "linear_vector": (F.linear, (24,), Weight((7, 24))),
    "matmul": (torch.matmul, (2, 1, 5, 8), (3, 8, 4)),
    "add": (lambda a, b: (a + b).relu(), IMAGE, (4, 1, 10)),
    "sub": (torch.sub, ROWS, ROWS),
    "mul": (torch.mul, IMAGE, (1, 4, 1, 1)),
    "mul_number": (lambda x: x * 0.3, ROWS),
    "add_number": (lambda x: x + 1.5, ROWS),
    "maximum": (torch.maximum, ROWS, (24,)),
    "clamp": (lambda x: x.clamp(-0.5, 1), ROWS),
    "sigmoid": (torch.sigmoid, ROWS),
    "tanh": (torch.tanh, ROWS),
    "gelu": (F.gelu, ROWS),
    "gelu_tanh": (lambda x: F.gelu(x, approximate="tanh"), ROWS),
    "silu": (F.silu, ROWS),
    "hardswish": (F.hardswish, ROWS),
    "hardsigmoid": (F.hardsigmoid, ROWS),
    "leaky_relu": (lambda x: F.leaky_relu(x, 0.2), ROWS),
    "elu": (lambda x: F.elu(x, 0.7), ROWS),
    "softmax": (lambda x: x.softmax(-1), (2, 3, 300)),
    "softmax_channels": (lambda x: x.softmax(1), IMAGE),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, (24,), w, b), ROWS, Weight((24,), None), Weight((24,), None)),
    "layer_norm_plain": (lambda x: F.layer_norm(x, (9, 10), eps=0.1), IMAGE),
    "rms_norm": (lambda x, w: F.rms_norm(x, (24,), w, 1e-5), ROWS, Weight((24,), None)),
    "max_pool": (lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True), IMAGE),
    "max_pool_cut": (lambda x: F.max_pool2d(x, 2), IMAGE),
    "avg_pool": (lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True), IMAGE),
    "avg_pool_uncounted": (lambda x: F.avg_pool2d(x, 3, 1, 1, count_include_pad=False), IMAGE),
    "adaptive_pool": (lambda x: F.adaptive_avg_pool2d(x, (3, 2)), IMAGE),
    "global_pool": (lambda x: F.adaptive_avg_pool2d(x, 1), IMAGE),
    "mean": (lambda x: x.mean((0, 2), True), ROWS),
    "sum": (lambda x: x.sum(-1, True), ROWS),
    "amax": (lambda x: x.amax(1, True), IMAGE),
    "cat": (lambda a, b: torch.cat([a, b], 1), IMAGE, (1, 2, 9, 10)),
    "pad": (lambda x: F.pad(x, (1, 2, 0, 3), value=0.5), IMAGE),
    "slice": (lambda x: x[:, :, 2:7], IMAGE),
    "slice_step": (lambda x: x[..., 1::3], IMAGE),
    "slice_five_axes": (lambda x: x[:, :, 1:3], (2, 3, 4, 2, 5)),
    "permute_five_axes": (lambda x: x.permute(3, 4, 1, 0, 2), (2, 1, 4, 3, 5)),
    "permute": (lambda x: x.permute(2, 0, 1), ROWS),
    "view": (lambda x: x.reshape(10, 24), ROWS),
    "expand": (lambda x: x.expand(3, 5, 24), (5, 1)),
    "nearest": (lambda x: F.interpolate(x, scale_factor=2), IMAGE),
    "nearest_exact": (lambda x: F.interpolate(x, (13, 7), mode="nearest-exact"), IMAGE),
    "bilinear": (lambda x: F.interpolate(x, scale_factor=1.5, mode="bilinear"), (1, 2, 7, 7)),
}

FOR_FLOATS = {
    "computed_weight": (F.conv2d, IMAGE, (3, 4, 2, 2)),
    "grouped_transposed": (lambda x, w: F.conv_transpose2d(x, w, stride=3, groups=2), IMAGE, Weight((4, 3, 2, 2))),
    "attention": (lambda q, k: F.scaled_dot_product_attention(q, k, k, is_causal=True), (1, 2, 5, 8), (1, 2, 5, 8)),
    "group_norm": (lambda x: F.group_norm(x, 2), IMAGE),
    "log_softmax": (lambda x: x.log_softmax(1), ROWS),
    "prelu": (F.prelu, IMAGE, Weight((4,))),
    "roots": (lambda x: x.abs().sqrt() / (x * x + 1).rsqrt() + (x.exp() + 1).log(), ROWS),
    "powers": (lambda x: x**3 + 2**x + (x.abs() + 1) ** -2, ROWS),
    "waves": (lambda x: -x.sin() * x.cos().erf() + x.floor() - x.ceil(), ROWS),
    "where": (lambda a, b: torch.where((a > b) & ~(a <= 0) | (a == b), a, b) + (a != b).float(), ROWS, (24,)),
    "any": (lambda x: (x > 2).any(-1), ROWS),
    "prod": (lambda x: x.prod(1) + x.amin(1), ROWS),
    "scalar": (lambda x: x.sum(), ROWS),
}


def grid_of(tensor, dtype):
    """The arguments of `quantize_per_tensor` that span the tensor."""
    limits = torch.iinfo(dtype)
    low, high = min(tensor.min().item(), 0), max(tensor.max().item(), 0)
    if dtype == torch.int16:
        return max(-low, high) / limits.max, 0, limits.min, limits.max, dtype
    scale = (high - low) / (limits.max - limits.min)
    return scale, limits.min - round(low / scale), limits.min, limits.max, dtype


def snapped(tensor, grid):
    return DECOMPOSED.dequantize_per_tensor(DECOMPOSED.quantize_per_tensor(tensor, *grid), *grid)


class Case(torch.nn.Module):
    def __init__(self, function, *arguments, dtype):
        super().__init__()
        self.function, self.arguments, self.dtype = function, arguments, dtype
        values = [torch.randn(getattr(each, "shape", getattr(each, "size", each))) for each in arguments]
        self.inputs = [value for value, each in zip(values, arguments, strict=True) if isinstance(each, tuple)]
        self.grids = [dtype and grid_of(value, dtype) for value in (*values, function(*values))]
        for index, (value, each) in enumerate(zip(values, arguments, strict=True)):
            if dtype and isinstance(each, Weight) and each.axis is not None:
                scales = value.abs().transpose(0, each.axis).flatten(1).amax(1).double() / 127
                self.register_buffer(f"scales{index}", scales)
                self.register_buffer(f"zeros{index}", torch.zeros_like(scales, dtype=torch.int64))
                value = DECOMPOSED.quantize_per_channel(value, *self.channels(index))
            if not isinstance(each, tuple):
                self.register_buffer(f"constant{index}", value)

    def channels(self, index):
        parameters = getattr(self, f"scales{index}"), getattr(self, f"zeros{index}")
        return *parameters, self.arguments[index].axis, -127, 127, torch.int8

    def operand(self, index, inputs):
        each = self.arguments[index]
        value = next(inputs) if isinstance(each, tuple) else getattr(self, f"constant{index}")
        if not self.dtype or isinstance(each, Bias):
            return value
        if value.dtype == torch.int8:
            return DECOMPOSED.dequantize_per_channel(value, *self.channels(index))
        return snapped(value, self.grids[index])

    def forward(self, inputs):
        result = self.function(*[self.operand(index, inputs) for index in range(len(self.arguments))])
        return DECOMPOSED.quantize_per_tensor(result, *self.grids[-1]) if self.dtype else result


class Cases(torch.nn.Module):
    """With a dtype, its outputs are the integers."""

    def __init__(self, cases, dtype):
        super().__init__()
        self.cases = torch.nn.ModuleDict({f"{name}_": Case(*case, dtype=dtype) for name, case in cases.items()})

    def forward(self, *inputs):
        remaining = iter(inputs)
        return [case.forward(remaining) for case in self.cases.values()]


def export_cases(folder, cases, dtype=None):
    torch.manual_seed(0)
    module = Cases(cases, dtype)
    return export(folder, module, [tensor for case in module.cases.values() for tensor in case.inputs])


def steps_off(program, cases):
    """For each case, the most that an integer differs from PyTorch's."""
    pairs = zip(cases, program.run(), program.model.eager(), strict=True)
    return {name: (found.int() - wanted.int()).abs().max().item() for name, found, wanted in pairs}


def refusals(program):
    """The reasons for the nodes on the CPU, other than the conversions at the ends, by operator."""
    return {each["op"]: each["reason"] for each in program.report["fallbacks"] if "quantize_per" not in each["op"]}
