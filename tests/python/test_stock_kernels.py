"""Every kernel that stock ExecuTorch registers, called from files that its own exporter wrote.

Taper's compiler uses only some of these kernels, so the others run nowhere else. PyTorch is the judge.
"""

import json

import pytest
import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from operator_cases import Group, assert_group_matches

from helpers import run, taper

aten = torch.ops.aten
quantized = torch.ops.quantized_decomposed

UNARY = (
    "abs acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor isinf isnan log log10 log1p log2 "
    "logical_not logit neg reciprocal relu round rsqrt sigmoid sin sinh sqrt tanh trunc hardtanh elu leaky_relu"
)
WITH_A_NUMBER = "add sub rsub mul div fmod remainder eq ne ge gt le lt"
BINARY = "add sub mul div eq ne ge gt le lt atan2 maximum minimum logical_and logical_or logical_xor"
BITWISE = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"

ELEMENTWISE = [
    lambda odd: [getattr(aten, name)(odd) for name in UNARY.split()],
    lambda odd: [getattr(aten, name)(odd[:, None], odd) for name in BINARY.split()],
    lambda x, i: [
        getattr(aten, name).Scalar(t, n) for name in WITH_A_NUMBER.split() for t in (x, i) for n in (-2, 0.7)
    ],
    lambda i, j: [getattr(aten, name)(i, other) for name in BITWISE.split() for other in (j.abs(), 3)] + [~i],
    lambda x, y, i, j: [(a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc")) for a, b in ((x, y), (i, j))],
    lambda x, i, p, s: (aten.div.Scalar_mode(i, -2, rounding_mode="floor"), 2**x, x**3, p**x, i**2, i + s, x.tan()),
    lambda x, y: (x.clamp(-1, 0.5), x.clamp(y, y + 1), x.sign(), F.gelu(x), F.gelu(x, approximate="tanh"), F.glu(x)),
    lambda x, y, p, mask: (x.where(mask, y), x.masked_fill(mask, 2), p.logit(0.2), aten.elu(x, 0.5, 2, 3)),
]

REDUCTIONS = [
    lambda x: (x.sum((0, 2)), x.mean(1, True), aten.mean(x), x.prod(), x.prod(1), x.amax((0, 1)), x.amin(2), x.max()),
    lambda x: (x.min(), x.var(1), aten.var.dim(x, [0, 2], False), torch.var_mean(x, 2, correction=2), x.cumsum(1)),
    lambda ties, x: (ties.argmax(1), ties.argmin(), ties.max(1), ties.min(0, True), ties.cummin(1), x.topk(2, 1)),
    lambda mask, byte: (mask.any(), mask.any(1), mask.any((0, 1)), byte.sum(0), byte.cumsum(1)),
    lambda x, v: (
        torch.bucketize(x, v.topk(6, largest=False)[0]),
        torch.bucketize(0.1, v.abs().cumsum(0) - 1, right=True),
    ),
    lambda x: (aten._softmax(x, 1, False), aten._log_softmax(x, 2, False), aten.native_dropout(x, 0.5, False)),
    lambda x, y: (aten.native_layer_norm(x, [4, 6], y, y, 1e-3), aten._cdist_forward(x, y, 3, None), F.pdist(y)),
    lambda image, y: aten.native_group_norm(image, y[:, 0].clone(), y[:, 1].clone(), 2, 4, 63, 2, 1e-5),
    lambda image, y: aten._native_batch_norm_legit.no_stats(image, y[:, 0], None, True, 0.1, 1e-5),
    lambda image, y: aten._native_batch_norm_legit_no_training(image, None, y[:, 2], y[:, 0], y[:, 1].abs(), 0.1, 1e-5),
]

MOVEMENT = [
    lambda x, y: (x.permute(2, 0, 1), x.transpose(0, -1), y.t(), x.flip(0, 2), x.roll((1, -2), (0, 2)), x.roll(5)),
    lambda x: (x[:, 1], x[..., -5::2], x.narrow_copy(2, 1, 3), x.diagonal(-1, 2, 1), x.unfold(2, 3, 2), x.tril(1)),
    lambda x: (x.split(4, 2), x.split([1, 3], 1), x.unbind(1), x.repeat(2, 1, 1, 2), x.as_strided((3, 2), (5, 7), 2)),
    lambda x: (x[:1].squeeze(0), x[:1, :1].squeeze((0, 1)), x.unsqueeze(2), x[:1].expand(2, 2, -1, 6), x.view(-1, 8)),
    lambda x, y: (aten.t_copy(y), aten.transpose_copy(x, 0, -1), aten.squeeze_copy.dim(x[:1], 0), aten.detach_copy(x)),
    lambda x: (aten.split_copy(x, 4, 2), aten.unbind_copy(x, 1), aten.var.correction(x, [1], correction=2)),
    lambda x, y, i: (torch.cat([y, i], 1), torch.stack([y, y * 2], -1), x.half(), aten.copy(x, i), x.clone()),
    lambda x, y: (x.slice_scatter(x[:, :2], 1, 0, 4, 2), x.select_scatter(y, 0, -1), aten.alias_copy(x), x.detach()),
    lambda image: (
        F.pixel_shuffle(image, 2),
        F.pixel_unshuffle(image[..., :6, :], 3),
        F.pad(image, (2, -1, 0, 1), value=3),
    ),
    lambda x: (aten.reflection_pad1d(x, [2, -1]), aten.replication_pad1d(x, [-2, 7])),
    lambda x: (aten.reflection_pad2d(x, [2, 5, 1, 0]), aten.replication_pad2d(x, [2, 5, 1, 0])),
    lambda image: (aten.reflection_pad3d(image, [1, 2] * 3), aten.replication_pad3d(image, [1, 2] * 3)),
    lambda s: (torch.arange(5) + s, torch.arange(1, -2, -0.4) + s, torch.zeros(2) + s, torch.ones(2, 1) + s),
    lambda x, s: (
        torch.full((2,), 3) + s,
        torch.full_like(x, 2),
        aten.fill(x, s),
        aten.fill(x, 4),
        torch.scalar_tensor(2) + s,
    ),
    lambda x, rows, places: (
        x[:, rows],
        x[places % 3, :, places - 4],
        x.index_select(1, rows),
        F.embedding(rows, x[0]),
    ),
    lambda y, places: (
        y.gather(0, places),
        y.scatter(0, places, 2.5),
        y.scatter_add(0, places, y),
        y.scatter(0, places[:1], y),
    ),
    lambda y, rows, v, mask, x: (y.index_put((rows,), v, accumulate=True), y.masked_scatter(mask, x)),
    lambda rows: aten.repeat_interleave.Tensor(rows * 0 + 2, output_size=10),
    lambda y, mask: (mask.nonzero(), y.masked_select(mask)),
]


def convolution_gradients(image, weight, transposed):
    options = ([2, 1], [1, 0], [1, 2], transposed, [int(transposed), 0], 2)
    result = aten.convolution(image, weight, None, *options)
    return result, aten.convolution_backward(result, image, weight, [result.shape[1]], *options, [True] * 3)


def pool_gradient(image):
    values, indices = aten.max_pool2d_with_indices(image, [3, 2], [2, 1], [1, 0], [1, 2], True)
    return indices, aten.max_pool2d_with_indices_backward(values, image, [3, 2], [2, 1], [1, 0], [1, 2], True, indices)


WINDOWS = [
    lambda x, y, v: (y @ y.T, x.bmm(x.mT), torch.addmm(v, y.T, y, beta=2, alpha=3), F.linear(x, y, y[:, 0])),
    lambda image, x: convolution_gradients(image, x.view(6, 2, 2, 3), False),
    lambda image, x: convolution_gradients(image, x.view(4, 3, 2, 3), True),
    lambda image: (
        pool_gradient(image),
        F.avg_pool2d(image, 3, 2, 1, True, False),
        aten._adaptive_avg_pool2d(image, [3, 4]),
    ),
    lambda image: (F.interpolate(image, (10, 4)), F.interpolate(image, None, (1.7, 0.6), "bilinear")),
    lambda image: [
        resize(image, [3, 12], False) for resize in (aten._upsample_bilinear2d_aa, aten._upsample_bicubic2d_aa)
    ],
    lambda image, grid: aten.grid_sampler_2d(image, grid, 0, 2, False),
]


def quantized_round_trips(x, v):
    limits = (-128, 127, torch.int8)
    scales, zero_points = v.abs().double() / 50, (v * 9).long()
    chosen = quantized.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8)
    by_token = quantized.choose_qparams_per_token_asymmetric(x, torch.int8)
    forms = [
        (quantized.quantize_per_tensor.default, quantized.dequantize_per_tensor.default, (0.02, 3), ()),
        (quantized.quantize_per_tensor.tensor, quantized.dequantize_per_tensor.tensor, chosen, ()),
        (quantized.quantize_per_channel, quantized.dequantize_per_channel, (scales, zero_points, 2), ()),
        (quantized.quantize_per_token, quantized.dequantize_per_token, by_token, (torch.float32,)),
    ]
    return [
        back(there(x, *parameters, *limits), *parameters, *limits, *more) for there, back, parameters, more in forms
    ]


def quantized_embeddings(byte, y, rows):
    scales = y[:, :2].contiguous()
    forms = [(quantized.embedding_byte, 0, 255), (quantized.embedding_4bit, -8, 7), (quantized.embedding_2bit, -2, 1)]
    return [
        (op.default(byte, scales, None, low, high, rows), op.dtype(byte, scales, None, low, high, rows, dtype=y.dtype))
        for op, low, high in forms
    ]


GROUPS = {
    "elementwise": ELEMENTWISE,
    "reductions": REDUCTIONS,
    "movement": MOVEMENT,
    "windows": WINDOWS,
    "quantized": [quantized_round_trips, quantized_embeddings],
}


@pytest.fixture(scope="module")
def stock_names():
    from executorch.runtime import Runtime  # isort: skip
    import executorch.exir.passes._quant_patterns_and_replacements
    import executorch.kernels.quantized  # noqa: F401  (registers operators, so it must come second)

    return set(Runtime.get().operator_registry.operator_names)


def lower(group, path, stock_names):
    """Writes a file that keeps whole each operator which has a kernel."""
    from executorch.exir import EdgeCompileConfig, to_edge

    exported = torch.export.export(group, group.inputs)
    with_kernel = {name.split(".")[0] for name in stock_names}
    called = {node.target for node in exported.graph.nodes if isinstance(node.target, torch._ops.OpOverload)}
    kept = [op for op in called if op._schema.name in with_kernel and not op.is_view]
    config = EdgeCompileConfig(_check_ir_validity=False, preserve_ops=kept)
    program = to_edge(exported, compile_config=config).to_executorch()
    path.write_bytes(program.buffer)


@pytest.mark.parametrize("name", GROUPS)
def test_kernels(tmp_path, stock_names, name):
    group = Group(GROUPS[name])
    lower(group, tmp_path / "stock.pte", stock_names)
    assert_group_matches(run(tmp_path / "stock.pte", group.inputs), group.expected())


def test_every_stock_operator_has_a_kernel(stock_names):
    ours = set(json.loads(taper("operators", "--json").stdout)["kernels"])
    assert len(stock_names) > 250
    # The interpreter does this one itself, since it moves no data.
    assert stock_names - ours == {"executorch_prim::et_view.default"}


def test_only_kernels_named_taper_are_missing_from_stock(stock_names):
    """The compiler goes by that name to tell what a file for stock ExecuTorch may call."""
    ours = json.loads(taper("operators", "--json").stdout)
    named = {*ours["kernels"], *filter(None, ours["core"].values())}
    assert {name for name in named - stock_names if not name.startswith("taper::")} == set()
    assert named == set(ours["kernels"])
