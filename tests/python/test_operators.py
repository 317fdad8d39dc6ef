"""Operators against eager PyTorch: as exported, decomposed, in half precision and with dynamic sizes."""

import ast
import json

import pytest
import torch
import torch.nn.functional as F
import torchvision
from operator_cases import GROUPS, Group, assert_group_matches, pairs
from torch.export import Dim

from helpers import BOTH_RUNTIMES, ROOT, assert_matches, check, export, input_flags, taper

STORAGE_PARAMETERS = {"layout", "device", "pin_memory", "memory_format", "non_blocking"}


def check_on_cpu(folder, group, **export_options):
    model = export(folder, group, group.inputs, **export_options)
    assert_group_matches(model.compile().run(), group.expected())
    return model


@pytest.mark.parametrize("name", GROUPS)
def test_as_exported(tmp_path, name):
    group = Group(GROUPS[name])
    model = check_on_cpu(tmp_path, group)
    if name == "data_dependent":
        return  # A size that only the data bounds cannot be planned for stock ExecuTorch.
    program = model.compile(target="portable")
    for runtime in BOTH_RUNTIMES:
        assert_group_matches(program.run(runtime=runtime), group.expected())


# Decomposed linear systems carry effect tokens, which import refuses.
@pytest.mark.parametrize("name", [name for name in GROUPS if name != "linear_systems"])
def test_after_run_decompositions(tmp_path, name):
    check_on_cpu(tmp_path, Group(GROUPS[name]), decompose=True)


@pytest.mark.parametrize(
    "dtype", [torch.float16, pytest.param(torch.bfloat16, marks=pytest.mark.full), torch.float64], ids=str
)
@pytest.mark.parametrize("name", ["elementwise", "reductions", "movement", "products", "norms"])
def test_other_float_types(tmp_path, name, dtype):
    check_on_cpu(tmp_path, Group(GROUPS[name], dtype))


DYNAMIC = [
    lambda x: (x.flip(2), x.roll(3, 2), x.tril(1), x.unfold(2, 3, 2), x.repeat_interleave(2, 2), x.diagonal(1, 1, 2)),
    lambda x: (x.var(2), x.cumprod(2), x.cummax(2), x.sort(), x.topk(2), x.median(2), x.argmax(2), x.logsumexp(2)),
    lambda x: [F.pad(x, (2, 3), mode) for mode in ("reflect", "replicate", "circular")],
    lambda x: (F.max_pool2d(x, 3, 2), F.avg_pool1d(x, 2), F.interpolate(x, scale_factor=2.0, mode="linear")),
    lambda x: (torch.einsum("bit,bjt->bij", x, x), F.instance_norm(x), pairs(torch.fft.rfft(x))),
]


@pytest.mark.parametrize("target", ["cpu", "portable"])
def test_dynamic_sizes(tmp_path, target):
    group = Group(DYNAMIC)
    shapes = (({2: Dim.DYNAMIC(min=6, max=40)},),)
    program = export(tmp_path, group, [torch.randn(3, 4, 9)], dynamic_shapes=shapes).compile(target=target)
    for length in (8, 9, 33):
        inputs = [torch.randn(3, 4, length)]
        assert_group_matches(program.run(inputs), group.expected(inputs))


def test_numbers_at_the_edge_of_their_dtype(tmp_path):
    def edges(x, half):
        z = torch.complex(x, x.cos())
        hidden = torch.full((3, 3), -1e9)
        return (
            [pairs(z / (z.flip(0) * scale)) for scale in (1e-25, 1e25)],
            torch.ldexp(x * 1e-30, torch.tensor(140)),
            F.pad(x > 0, (1, 1), value=0.5),
            (torch.special.ndtr(x), torch.special.ndtr(x - 11)),
            (half * 100 % 0.3, (half * 100).fmod(0.3)),
            F.scaled_dot_product_attention(*[half[None, None]] * 3, hidden),
        )

    check(tmp_path, edges, [torch.randn(3, 4), torch.randn(3, 4).half()])


@pytest.mark.parametrize("pool", [F.max_pool2d, F.avg_pool2d])
def test_pooling_refuses_integers_that_it_would_round(tmp_path, pool):
    x = torch.arange(8).view(1, 2, 4) + 2**40
    program = check(tmp_path, lambda x: pool(x, 2), [x])
    assert (
        "too large to pool exactly" in taper("run", program.path, *input_flags(tmp_path, [x + 2**60]), status=1).stderr
    )


def test_convolutions_whose_windows_mostly_miss_the_input(tmp_path):
    def convolutions(x, wide, small, bias):
        return (
            F.conv_transpose2d(x, wide, bias[:2], 2, 1),
            F.conv_transpose2d(x, small, bias, (6, 9), (2, 3), (1, 4), 2, (4, 7)),
            F.conv_transpose2d(x, small, None, (8, 7), 0, 0, 1, (1, 14)),
            F.conv2d(x, wide, bias[2:], (1, 3), (1, 2100)),
            F.conv2d(x, small.view(4, 1, 3, 5), bias, (2, 3), (30, 50), (3, 2), 2),
            F.conv3d(x[:, :, None].long(), small[:, :, None].mul(9).long(), None, 1, (3, 9, 9)),
        )

    inputs = [torch.randn(2, 2, 4, 5), torch.randn(2, 2, 3, 4097), torch.randn(2, 2, 3, 5), torch.randn(4)]
    check(tmp_path, convolutions, inputs, target="portable")


def test_variance_is_stable_at_a_large_offset(tmp_path):
    x = torch.randn(4, 500) + 1e4
    program = export(tmp_path, lambda x: (x.var(1), F.layer_norm(x, (500,)).std()), [x]).compile()
    assert_matches(program.run(), [x.double().var(1).float(), F.layer_norm(x.double(), (500,)).std().float()], 1e-3)


@pytest.mark.parametrize("target", ["cpu", "portable"])
@pytest.mark.parametrize(
    "layer",
    [
        lambda: torch.nn.LSTM(5, 7, 2, batch_first=True, bidirectional=True),
        lambda: torch.nn.LSTM(5, 7, proj_size=3, bias=False),
        lambda: torch.nn.GRU(5, 7, 2, bidirectional=True),
        lambda: torch.nn.RNN(5, 7, nonlinearity="relu"),
        lambda: torch.nn.RNN(5, 7),
    ],
    ids=["lstm", "projected_lstm", "gru", "relu_rnn", "tanh_rnn"],
)
def test_recurrent_layers(tmp_path, layer, target):
    program = check(tmp_path, layer(), [torch.randn(4, 3, 5)], target=target)
    assert "aten.recurrence" in program.report["operators"]


@pytest.mark.parametrize("cell", [torch.nn.LSTMCell, torch.nn.GRUCell, torch.nn.RNNCell])
def test_recurrent_cells(tmp_path, cell):
    check(tmp_path, cell(5, 7), [torch.randn(3, 5)])


def test_transformer_layers(tmp_path):
    model = torch.nn.Transformer(16, 2, 1, 1, 32, batch_first=True)
    check(tmp_path, model, [torch.randn(2, 5, 16), torch.randn(2, 3, 16)], target="portable", runtimes=BOTH_RUNTIMES)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("target", ["cpu", "portable"])
def test_half_precision_model(tmp_path, dtype, target):
    layers = [torch.nn.Conv2d(3, 6, 3), torch.nn.BatchNorm2d(6), torch.nn.SiLU(), torch.nn.MaxPool2d(2)]
    layers += [torch.nn.Flatten(2), torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, activation="gelu")]
    check(tmp_path, torch.nn.Sequential(*layers).to(dtype), [torch.randn(2, 3, 10, 10, dtype=dtype)], target=target)


def test_detection(tmp_path):
    def detect(image, boxes, scores):
        kept = torchvision.ops.nms(boxes, scores, 0.3)
        regions = F.pad(boxes[kept], (1, 0))
        return kept, [torchvision.ops.roi_align(image, regions, (2, 3), 0.5, n, n > 0) for n in (-1, 2)]

    corners = torch.rand(30, 2) * 20 - 2
    boxes = torch.cat([corners, corners + torch.rand(30, 2) * 12], 1)
    check(tmp_path, detect, [torch.randn(1, 3, 10, 12), boxes, torch.rand(30)])


def test_grid_sample_in_three_dimensions(tmp_path):
    def sample(volume, grid):
        return [F.grid_sample(volume, grid, "bilinear", edge, False) for edge in ("zeros", "border", "reflection")]

    program = check(tmp_path, sample, [torch.randn(2, 2, 3, 4, 5), torch.randn(2, 2, 3, 2, 3)])
    assert "stock ExecuTorch has no kernel for aten.grid_sampler_3d" in program.model.refusal(target="portable")


class Rotary(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("turns", torch.polar(torch.ones(4, 9), torch.randn(4, 9)).T[1:])

    def forward(self, x):
        return torch.view_as_real(torch.view_as_complex(x.unflatten(-1, (4, 2))) * self.turns[:5]).flatten(-2)


def test_complex_weights(tmp_path):
    check(tmp_path, Rotary(), [torch.randn(2, 5, 8)])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (torch.fft.rfft, "is complex; return torch.view_as_real() of it"),
        (lambda x: torch.fft.rfft(x).tanh().real, "not supported for complex tensors"),
        (lambda x: torch.linalg.matrix_norm(x, "nuc"), "norms that need singular values"),
        (lambda x: F.dropout(x, 0.5), "call model.eval()"),
        (lambda x: torch.constant_pad_nd(x.long(), (1, 1), 2**63 - 1), "a float64 cannot hold it"),
    ],
)
def test_refusals_give_the_reason(tmp_path, function, message):
    assert message in export(tmp_path, function, [torch.randn(3, 4)]).refusal()


def declared_parameters(signature):
    """Each parameter's default, or Ellipsis. A schema gives the dtype int64 as the number 4."""
    items = ast.parse(f"f({signature})".replace("=int64", "=4").replace("=", "==")).body[0].value.args
    return {
        getattr(item, "left", item).id: ast.literal_eval(item.comparators[0]) if hasattr(item, "left") else ...
        for item in items
    }


def test_parameters_are_pytorchs():
    """An archive leaves out arguments that have their default, so a wrong default would be a silently wrong result."""
    import torch.ao.quantization.fx._decomposed

    listed = json.loads(taper("operators", "--json").stdout)
    problems = []
    for name, signature in [*listed["aten"].items(), *listed["complex"].items()]:
        space, op, overload = name.split(".")
        if space not in ("aten", "torchvision", "quantized_decomposed"):
            continue
        declared = declared_parameters(signature)
        for argument in getattr(getattr(getattr(torch.ops, space), op), overload)._schema.arguments:
            if argument.name in STORAGE_PARAMETERS:
                continue
            ours, theirs = declared.get(argument.name, "missing"), argument.default_value
            repeated = isinstance(theirs, list) and theirs and theirs == [ours] * len(theirs)
            if ours == "missing" or (argument.has_default_value() and ours != theirs and not repeated):
                problems.append(f"{name}: {argument.name} is {ours}, and PyTorch's default is {theirs}")
    assert not problems, "\n".join(problems)


@pytest.mark.quick
def test_the_operators_page_is_current():
    assert taper("operators").stdout == (ROOT / "docs/operators.md").read_text(), "write it with `taper operators`"


def test_a_clamp_whose_bounds_are_infinite(tmp_path):
    check(
        tmp_path, lambda x: x.clamp(max=torch.inf) + x.clamp(-torch.inf, torch.inf), [torch.randn(4)], target="portable"
    )
