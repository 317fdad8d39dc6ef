"""The int8 kernels: on the host against eager PyTorch, and with Helium on QEMU's Cortex-M55 against the host's bits."""

import json
import random

import pytest
import torch
import torch.nn.functional as F
from arm_cases import DECOMPOSED, FOR_ALL_TYPES, IMAGE, ROWS, Bias, Weight, export_cases, refusals, steps_off
from firmware.board import Firmware, raw
from neutron import networks
from test_quantize import with_pt2e
from torch import nn

from helpers import export, taper

MORE_CASES = {
    "pointwise": (F.conv2d, (2, 37, 3, 3), Weight((19, 37, 1, 1)), Bias(19)),
    "depthwise_wide": (lambda x, w: F.conv2d(x, w, None, 1, 2, 2, 37), (2, 37, 5, 4), Weight((37, 1, 3, 2))),
    "depthwise1d": (lambda x, w: F.conv1d(x, w, None, 3, 1, 1, 5), ROWS, Weight((5, 1, 4))),
    "only_padding": (lambda x, w, b: F.conv2d(x, w, b, 1, 3), (1, 3, 2, 2), Weight((5, 3, 2, 2)), Bias(5)),
    "number_minus": (lambda x: 2 - x, ROWS),
    "add_constant": (torch.add, IMAGE, Weight((4, 9, 1), None)),
    "mul_outer": (torch.mul, (5, 1), (1, 7)),
    "mul_numbers": (torch.mul, (1,), (1, 1)),
    "max_pool_dilated": (lambda x: F.max_pool2d(x, (2, 3), (1, 2), 1, 2), (2, 7, 9, 10)),
    "avg_pool_divisor": (lambda x: F.avg_pool2d(x, (2, 3), divisor_override=4), IMAGE),
    "mean_of_many": (lambda x: x.mean(-1, True), (3, 5000)),
    "nearest_uneven": (lambda x: F.interpolate(x, scale_factor=(3, 1)), IMAGE),
    "cat_last": (lambda a, b: torch.cat([a, b, a], -1), ROWS, (2, 5, 1)),
}
LEFT_IN_FLOAT = {
    *("conv3d", "transposed", "matmul", "maximum", "layer_norm", "layer_norm_plain", "rms_norm"),
    *("nearest_exact", "bilinear"),
}


def random_convolution(draw):
    depthwise = draw.random() < 0.4
    groups = draw.randint(2, 40) if depthwise else draw.choice([1, 1, 2, 3])
    depth, outputs = (1, 1) if depthwise else (draw.randint(1, 20), draw.randint(1, 9))
    taps, stride, dilation = ([draw.randint(1, most) for _ in "hw"] for most in (4, 3, 2))
    padding = [draw.randint(0, 3) for _ in "hw"]
    sizes = [
        max(1, (k - 1) * d + 1 - 2 * p) + draw.randint(0, 5) for k, d, p in zip(taps, dilation, padding, strict=True)
    ]
    image, shape = (draw.randint(1, 2), groups * depth, *sizes), (groups * outputs, depth, *taps)

    def convolve(x, bias, weight):
        return F.conv2d(x, weight, bias, stride, padding, dilation, groups)

    if draw.random() < 0.6:
        return convolve, image, Bias(shape[0]), Weight(shape)
    one_scale = torch.randint(-127, 128, shape, dtype=torch.int8), 0.01, 0, -127, 127, torch.int8
    return lambda x, bias: convolve(x, bias, DECOMPOSED.dequantize_per_tensor(*one_scale)), image, Bias(shape[0])


def check_cases(folder, cases):
    firmware = Firmware.of(export_cases(folder, cases, torch.int8))
    assert firmware.program.report["fallbacks"] == []
    assert {name: steps for name, steps in steps_off(firmware.program, cases).items() if steps > 1} == {}
    board, host = firmware.run()[0], raw(firmware.program.run())
    assert [name for name, a, b in zip(cases, board, host, strict=True) if a != b] == []


def test_each_operator_is_within_a_step_of_pytorch_and_the_same_with_helium(tmp_path):
    check_cases(
        tmp_path, {name: case for name, case in (FOR_ALL_TYPES | MORE_CASES).items() if name not in LEFT_IN_FLOAT}
    )


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 4))])
def test_random_convolutions(tmp_path, seed):
    draw = random.Random(seed)
    check_cases(tmp_path, {f"conv{index}": random_convolution(draw) for index in range(25)})


def test_other_operators_stay_in_float_with_a_reason_and_are_right(tmp_path):
    cases = {name: FOR_ALL_TYPES[name] for name in sorted(LEFT_IN_FLOAT)}
    program = export_cases(tmp_path, cases, torch.int8).compile(target="cortex-m")
    reasons = refusals(program)
    assert "no transposed convolution" in reasons["aten.conv_transpose2d.input"]
    assert "one or two axes" in reasons["aten.conv3d.default"]
    assert "no Cortex-M kernel" in reasons["aten.layer_norm.default"]
    assert max(steps_off(program, cases).values()) <= 1


class Layouts(nn.Module):
    """Its operators read channels-last, transposed, sliced and expanded tensors."""

    def __init__(self):
        super().__init__()
        self.conv, self.gate, self.sequence = nn.Conv2d(3, 6, 3), nn.Conv2d(6, 6, 1), nn.Conv1d(12, 5, 3)
        self.rows, self.head = nn.Linear(7, 7), nn.Linear(6 * 6 * 7, 3)
        self.offset = nn.Parameter(torch.randn(6, 1, 7))

    def forward(self, x):
        x = F.hardswish(self.conv(x))
        x = x * self.gate(x.mean((2, 3), keepdim=True)).sigmoid() + self.offset
        y = torch.cat([self.rows(x), x[:, :, :1].expand_as(x)], 1)[..., ::2]
        z = F.max_pool1d(self.sequence(F.pad(y, (1, 0)).flatten(2)), 2).transpose(1, 2)
        return self.head(x.flatten(1)), z, z.softmax(1), x.sum((1, 3)), F.interpolate(y, scale_factor=2), x


def layouts():
    return Layouts(), (2, 3, 8, 9)


def relative_error(found, wanted):
    return ((found - wanted).norm() / wanted.norm()).item()


@pytest.mark.parametrize(
    "network",
    [
        layouts,
        networks.resnet8,
        pytest.param(networks.dense_autoencoder, marks=pytest.mark.full),
        pytest.param(networks.mobilenet_v1_quarter, marks=pytest.mark.full),
    ],
)
def test_a_network_stays_in_int8(tmp_path, network):
    module, shape = network()
    model = export(tmp_path, networks.with_statistics(module, shape), [torch.randn(shape)])
    firmware = Firmware.of(model, "--quantize", "int8")
    report, found = firmware.program.report, firmware.program.run()
    assert (len(report["partitions"]), report["fallbacks"]) == (1, [])
    assert report["verified"]
    # Up to 28 layers round to 8 bits.
    assert max(map(relative_error, found, model.eager())) < 0.1
    assert firmware.run()[0] == raw(found)


@pytest.mark.parametrize("per_channel", [True, pytest.param(False, marks=pytest.mark.full)])
def test_a_pt2e_archive_keeps_its_parameters(tmp_path, per_channel):
    module = nn.Sequential(
        networks.conv(2, 7, 3, 2, 1), networks.separable(7, 9), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(9, 40)
    )
    x = torch.randn(1, 2, 9, 9)
    model = export(tmp_path, with_pt2e(networks.with_statistics(module, x.shape), [x], is_per_channel=per_channel), [x])
    firmware = Firmware.of(model)
    (found,), (wanted,) = firmware.program.run(), model.eager()
    assert firmware.program.report["fallbacks"] == []
    assert (found - wanted).abs().max() <= 1.01 * (wanted.max() - wanted.min()) / 255
    assert firmware.run()[0] == raw([found])


def test_compare_and_profile_see_each_step(tmp_path):
    model = export(tmp_path, Layouts(), [torch.randn(2, 3, 8, 9)])
    program = model.compile("--quantize", "int8", "--skip-delegate-node-ops", "aten.sigmoid", target="cortex-m")
    assert len(program.report["partitions"]) == 2
    taper("compare", model.path, program.path, "--json", tmp_path / "rows.json")
    comparison = json.loads((tmp_path / "rows.json").read_text())
    assert {"conv2d", "hardswish", "mean", "cat", "conv1d"} <= {row["node"] for row in comparison["rows"]}
    assert comparison["first_divergence"] is None
    assert "average_pool" in taper("profile", model.path, "--target=cortex-m", "--quantize=int8", "--detailed").stdout
    assert "it takes int8" in model.refusal("--quantize", "int4", target="cortex-m", status=2)
