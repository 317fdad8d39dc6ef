"""Taper's `xnnpack` files, in stock ExecuTorch and in Taper, judged by eager PyTorch."""

import math

import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional

from helpers import BOTH_RUNTIMES, TARGETS, assert_matches, check, export, run, run_in_executorch, taper


class Several(nn.Module):
    """Independent layers in one archive, since exporting takes longer than the rest."""

    def __init__(self, *layers):
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, x):
        return [layer(x) for layer in self.layers]


def check_both(folder, module, inputs, *flags, **options):
    return check(folder, module, inputs, *flags, target="xnnpack", runtimes=BOTH_RUNTIMES, **options)


def check_delegated(folder, module, inputs, **options):
    """Asserts that it is right, and all in one partition."""
    report = check_both(folder, module, inputs, **options).report
    assert report["fallbacks"] == []
    assert len(report["partitions"]) == 1


def reasons(program):
    return " ".join(fallback["reason"] for fallback in program.report["fallbacks"])


def test_convolutions(tmp_path):
    layers = Several(
        nn.Conv2d(4, 6, (3, 2), stride=(2, 1), padding=(2, 1), dilation=(1, 2)),
        nn.Conv2d(4, 6, 3, groups=2, bias=False),
        nn.Conv2d(4, 8, 3, groups=4, padding=1),
        nn.Sequential(nn.Conv2d(4, 4, 2, padding="same"), nn.ReLU6(), nn.Conv2d(4, 1, 1)),
        nn.ConvTranspose2d(4, 3, (3, 2), stride=(2, 3), padding=(1, 0), output_padding=(1, 2)),
        nn.ConvTranspose2d(4, 6, 3, stride=2, groups=2, dilation=2),
        nn.Sequential(nn.Flatten(2), nn.Conv1d(4, 5, 3, stride=2, padding=1), nn.ConvTranspose1d(5, 2, 4, stride=2)),
    )
    check_delegated(tmp_path, layers, [torch.randn(2, 4, 9, 8)])


def test_filters_with_the_same_bytes_and_other_shapes(tmp_path):
    weight = torch.randn(64)

    def model(x, y):
        return (
            functional.linear(x, weight.view(4, 16)),
            functional.linear(y, weight.view(16, 4)),
            x.repeat(1, 4) * weight,
        )

    check_both(tmp_path, model, [torch.randn(3, 16), torch.randn(3, 4)])


def test_pooling_and_resizing(tmp_path):
    layers = Several(
        nn.MaxPool2d((3, 2), 2, 1, ceil_mode=True),
        nn.MaxPool2d(2, 1, 1, dilation=3),
        nn.MaxPool2d(1, 2),
        *(
            nn.AvgPool2d(3, (2, 3), 1, ceil_mode, include_pad, divisor)
            for ceil_mode in (False, True)
            for include_pad, divisor in ((False, None), (True, None), (False, 5))
        ),
        nn.AdaptiveAvgPool2d(1),
        nn.AdaptiveAvgPool2d((5, 2)),
        nn.Upsample((7, 13), mode="bilinear"),
        nn.Upsample(scale_factor=1.7, mode="bilinear", align_corners=True),
        nn.Upsample(scale_factor=(2, 3)),
    )
    check_delegated(tmp_path, layers, [torch.randn(2, 3, 10, 8)])


def test_operators_on_permuted_tensors(tmp_path):
    bias = torch.randn(3, 1, 1)

    def model(x, row):
        y = x.permute(0, 3, 1, 2)
        return (
            (y + bias).softmax(1) * row,
            torch.cat([y, y.relu(), y, bias.expand(2, 3, 4, 5), y, y * y, y], 2)[:, 1:, 2:-1],
            functional.pad(y, (1, 2, 0, 3), value=1.5).flatten(2),
            y.reshape(6, 20),
            y[:, ::2, 1::2, 1:4:3],
            y[:, :1].expand(3, 2, 3, 4, 5),
            y @ y.transpose(2, 3),
            functional.linear(y, x[0, :, :, 0], x[0, :, 0, 0]),
            *(y.mean(axes) for axes in (1, (2, 3), (0, 2), (0, 1, 3))),
            y.sum(),
        )

    check_delegated(tmp_path, model, [torch.randn(2, 4, 5, 3), torch.randn(5)])


def test_outputs_that_share_their_elements(tmp_path):
    def model(x):
        y = x.relu()
        return y, y.unsqueeze(0), y.transpose(0, 1), y.clamp(max=0.5), x.flatten(), x.t()

    check_delegated(tmp_path, model, [torch.randn(1, 5)])


SPECIAL_NUMBERS = [math.nan, math.inf, -math.inf, 0, -0.0, 1e-30, -1e-30, 0.5, -2, 30, -30, 200, -200, 1e5, -1e5]
FUNCTIONS = [
    "abs",
    "neg",
    "floor",
    "ceil",
    "sqrt",
    "rsqrt",
    "reciprocal",
    "exp",
    "log",
    "sin",
    "cos",
    "tanh",
    "sigmoid",
    "relu",
    "relu6",
    "hardswish",
    "hardsigmoid",
    "silu",
    "leaky_relu",
    "elu",
]


def test_special_numbers(tmp_path):
    def model(x):
        column = x[:, None]
        unary = [(getattr(torch, name, None) or getattr(functional, name))(x) for name in FUNCTIONS]
        return *unary, x.maximum(column), x.minimum(column), x / column, (x + column).relu()

    source = export(tmp_path, model, [torch.tensor(SPECIAL_NUMBERS)])
    program = source.compile(target="xnnpack")
    for runtime in BOTH_RUNTIMES:
        for index, (found, expected) in enumerate(zip(program.run(runtime=runtime), source.eager(), strict=True)):
            torch.testing.assert_close(
                found, expected, equal_nan=True, msg=lambda text, at=(runtime, index): f"{at} {text}"
            )


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer_norm, self.rms_norm = nn.LayerNorm(16), nn.RMSNorm(16)
        self.heads, self.out = nn.Linear(16, 32), nn.Linear(16, 16)

    def forward(self, x, mask):
        query, key, value = self.heads(self.layer_norm(x)).unflatten(2, (8, 4)).transpose(1, 2).split([4, 2, 2], 1)
        mixed = functional.scaled_dot_product_attention(query, key, value, mask, enable_gqa=True)
        return x + functional.silu(self.out(self.rms_norm(mixed.transpose(1, 2).flatten(2))))


def block_inputs(batch, length):
    mask = torch.rand(length, length) > 0.4
    mask[1] = False
    return torch.randn(batch, length, 16), mask


def test_a_transformer_block_is_one_partition(tmp_path):
    assert len(check_both(tmp_path, Block(), block_inputs(2, 7)).report["partitions"]) == 1


@pytest.mark.parametrize("batch", [None, Dim("batch", max=4)], ids=["length", "batch and length"])
def test_a_transformer_block_of_dynamic_size(tmp_path, batch):
    length = Dim("length", min=2, max=20)
    others = [block_inputs(4 if batch else 2, 20), block_inputs(1 if batch else 2, 2)]
    shapes = ({0: batch, 1: length}, {0: length, 1: length})
    program = check_both(tmp_path, Block(), block_inputs(2, 7), dynamic_shapes=shapes, more_inputs=others)
    assert not {"aten.linear.default", "aten.layer_norm.default"} & {row["op"] for row in program.report["fallbacks"]}


def test_a_whole_factor_that_pytorch_applies_unevenly_is_left_to_the_kernel(tmp_path):
    program = check_both(tmp_path, lambda x: functional.interpolate(x.tanh(), (2, 82)), [torch.randn(1, 2, 2, 2)])
    assert "from 2 to 82, PyTorch's float32 arithmetic" in reasons(program)


def test_images_of_dynamic_size(tmp_path):
    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.features = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))

        def forward(self, x):
            y = self.features(x)
            return torch.cat([y * y.mean((2, 3), keepdim=True), y], 1)[:, 2:, 1:], y.mean(1, keepdim=True)

    shapes = [{0: Dim("n", max=3), 2: 2 * Dim("h", min=3, max=10), 3: 2 * Dim("w", min=3, max=10)}]
    others = [[torch.randn(3, 3, 20, 20)], [torch.randn(1, 3, 6, 14)]]
    check_delegated(tmp_path, Network(), [torch.randn(2, 3, 8, 10)], dynamic_shapes=shapes, more_inputs=others)


def test_float16(tmp_path):
    module = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(36, 5)).half()
    check_delegated(tmp_path, module, [torch.randn(2, 3, 5, 5).half()])


def test_what_xnnpack_lacks_falls_back_with_the_reason(tmp_path):
    def model(x, kernel):
        return x.erf(), x.double() + 1, functional.conv2d(x, kernel), functional.elu(x, -1), x[:, :0] * 2, x**4

    found = reasons(check_both(tmp_path, model, [torch.randn(1, 2, 4, 4), torch.randn(3, 2, 2, 2)]))
    for reason in ("no such operator", "float64", "constant weights", "positive alpha", "only the powers"):
        assert reason in found


def test_several_methods_share_weights(tmp_path):
    layer, x = nn.Linear(256, 256), torch.randn(2, 256)
    first = export(tmp_path, layer, [x], name="first")
    second = export(tmp_path, nn.Sequential(nn.Tanh(), layer), [x], name="second")
    file = tmp_path / "both.pte"
    taper("compile", f"first={first.path}", f"second={second.path}", "-o", file, "--target", "xnnpack")
    assert file.stat().st_size < 1.2 * layer.weight.nbytes
    for name, model in (("first", first), ("second", second)):
        assert_matches(run_in_executorch(file, [x], method=name), model.eager())
        assert_matches(run(file, [x], "--method", name), model.eager())


class Addmm(nn.Module):
    def __init__(self, bias_shape, **scales):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.randn(6, 4)), nn.Parameter(torch.randn(bias_shape))
        self.scales = scales

    def forward(self, x):
        return torch.addmm(self.bias, x[0, 0], self.weight, **self.scales)


@pytest.mark.parametrize("target", TARGETS)
def test_what_stock_lowering_gets_wrong(tmp_path, target):
    layers = Several(
        nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Hardtanh(-0.5, 0.5)),
        nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Hardtanh(-2, -1)),
        Addmm((4,), alpha=0.5, beta=3),
        Addmm(()),
        Addmm((5, 4)),
        nn.Upsample(scale_factor=1.7, mode="bilinear"),
    )
    runtimes = ("taper",) if target == "cpu" else BOTH_RUNTIMES
    check(tmp_path, layers, [torch.randn(2, 3, 5, 6) * 3], target=target, runtimes=runtimes)
