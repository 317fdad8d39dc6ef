"""Calls of operators, in groups. A group is exported as one graph, so a few hundred calls take seconds.

Each case is a function whose parameters name the tensors of `make_tensors` that it takes.
"""

import inspect
import math

import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_leaves

from helpers import assert_matches


def make_tensors(dtype=torch.float32):
    generator = torch.Generator().manual_seed(0)

    def real(*shape):
        return torch.randn(shape, generator=generator).to(dtype)

    def whole(low, high, *shape):
        return torch.randint(low, high, shape, generator=generator)

    return {
        "x": real(3, 4, 6),
        "y": real(4, 6),
        "v": real(6),
        "s": real(),
        "p": torch.rand(3, 4, 6, generator=generator).mul(0.9).add(0.05).to(dtype),
        "odd": torch.tensor([0.0, -0.0, 0.5, -2.5, 30.0, math.inf, -math.inf, math.nan], dtype=dtype),
        "empty": real(3, 0),
        "ties": whole(0, 3, 3, 40).to(dtype),
        "image": real(2, 4, 7, 9),
        "volume": real(2, 2, 5, 6, 7),
        "grid": real(2, 3, 5, 2),
        "square": real(2, 4, 4),
        "wave": real(2, 1500),
        "i": whole(-9, 9, 4, 6),
        "j": whole(1, 5, 6) * torch.tensor([1, -1] * 3),
        "byte": whole(0, 256, 4, 6).to(torch.uint8),
        "rows": whole(0, 4, 5),
        "places": whole(0, 4, 3, 6),
        "mask": whole(0, 2, 4, 6).bool(),
    }


class Group(torch.nn.Module):
    """All the cases of a group, as one module."""

    def __init__(self, cases, dtype=torch.float32):
        super().__init__()
        self.cases = cases
        self.names = sorted({name for case in cases for name in inspect.signature(case).parameters})
        self.inputs = tuple(make_tensors(dtype)[name] for name in self.names)

    def forward(self, *tensors):
        given = dict(zip(self.names, tensors, strict=True))
        return [case(*(given[name] for name in inspect.signature(case).parameters)) for case in self.cases]

    def expected(self, inputs=None):
        """Each output of eager PyTorch, with the source of the case that made it."""
        with torch.no_grad():
            results = self(*(tensor.clone() for tensor in inputs or self.inputs))
        sources = [inspect.getsource(case).strip() for case in self.cases]
        return [(leaf, source) for source, result in zip(sources, results, strict=True) for leaf in tree_leaves(result)]


def pairs(z):
    return torch.view_as_real(z.resolve_conj())


def written(x, write):
    x = x.clone()
    write(x)
    return x


FLOAT_FUNCTIONS = (
    "abs acos acosh asin asinh atan atanh ceil cos cosh erf exp exp2 expm1 floor frac isfinite isinf isnan log log10 "
    "log1p log2 logit nan_to_num neg reciprocal round rsqrt sigmoid signbit sin sinh sqrt tanh trunc"
)
ACTIVATIONS = "celu elu hardshrink hardsigmoid hardtanh leaky_relu logsigmoid relu relu6 selu softplus softshrink"
BINARY_FUNCTIONS = "add atan2 div eq fmax ge hypot isclose logaddexp logical_and lt maximum minimum mul ne sub xlogy"

ELEMENTWISE = [
    lambda odd: [getattr(torch, name)(odd) for name in FLOAT_FUNCTIONS.split()],
    lambda odd: [getattr(F, name)(odd) for name in ACTIVATIONS.split()],
    lambda odd: [getattr(torch, name)(odd[:, None], odd) for name in BINARY_FUNCTIONS.split()],
    lambda x: (F.gelu(x), F.gelu(x, approximate="tanh"), F.silu(x), F.mish(x), F.hardswish(x), F.glu(x)),
    lambda x: (F.softplus(x, 2, 1), F.threshold(x, 0.5, -3), F.elu(x, 0.5), x.sinc(), x.sign(), x.tan(), x.deg2rad()),
    lambda x, y: (x.copysign(y), x.lerp(y, 0.7), x.addcmul(y, y, value=2), x.addcdiv(x, y), x.clamp(y, y + 1)),
    lambda x, y, p: (x % y, x.fmod(y), p**y, 2**x, x**3, x.add(y, alpha=3), 1 - x, x * 1e-3 * 1e5),
    lambda x, mask, s: (x.where(mask, s), x.masked_fill(mask, -math.inf), x.tril(1), x.triu(-1)),
]

INTEGERS = [
    lambda i, j: (i // j, i % j, i.fmod(j), i / j, i.div(j, rounding_mode="trunc"), i ** j.abs(), i.gcd(j), i.lcm(j)),
    lambda i, j: (i & j, i | j, i ^ j, ~i, i << j.abs(), i >> 2, i.clamp(-2, 3), i.abs(), i.sign(), i.relu()),
    lambda i, byte, s, mask: (i + 0.5, byte + byte, byte - 7, byte * s, byte + i, mask + mask, mask * 2, i > 2.5),
    lambda i, x: (i.sqrt(), i.to(torch.int8), (x * 3).long(), x.bool(), i.double() + x, x.double()[0, 0, 0] * x),
    lambda i, byte, mask: (byte.sum(), mask.sum(0), i.prod(0), byte.cumsum(1), byte.any(), mask.all(1), i.amax(0)),
    lambda i, j: (i @ j, i.max(1), i.sort(descending=True, stable=True), torch.isin(i, j), F.one_hot(j.abs(), 7)),
]

SPECIAL = [
    lambda x: [f(x * 4) for f in (torch.erfc, torch.lgamma, torch.digamma, torch.special.log_ndtr, torch.special.entr)],
    lambda p: (p.erfinv(), (-p).erfinv(), torch.special.ndtri(p), torch.special.erfcx(p * 9), (p + 2).mvlgamma(3)),
    lambda odd: (odd.erfc(), odd.erfinv(), odd.lgamma(), odd.digamma()),
    lambda x, p: [torch.polygamma(n, x * 3) for n in range(4)] + [torch.special.zeta(1 + p * 9, x.abs())],
    lambda x: (x.i0(), torch.special.i1(x * 9), torch.special.i0e(x * 200), torch.special.i1e(x * 200)),
]

REDUCTIONS = [
    lambda x: (x.sum(), x.sum((0, -1), keepdim=True), x.mean(1), x.prod(2), x.amax((1, 2)), x.aminmax(dim=0)),
    lambda x: (x.var(), x.std(1, correction=0), torch.var_mean(x, (0, 2), keepdim=True), x.logsumexp(1)),
    lambda x: (x.norm(), x.norm(1, 1), x.norm(3, (0, 1)), x.norm(math.inf, 2), F.normalize(x), x.renorm(2, 1, 1)),
    lambda x: (x.cumsum(1), x.cumprod(2), x.logcumsumexp(2), x.diff(2), x.softmax(0), x.log_softmax(-1)),
    lambda x, y: (F.cosine_similarity(x, y, -1), F.pairwise_distance(x, y), torch.trapezoid(x, y)),
    lambda ties: (ties.argmax(1), ties.argmin(), ties.max(0), ties.cummax(1), ties.cummin(1), ties.count_nonzero(1)),
    lambda odd: (odd.amax(), odd.argmax(), odd.min(0), odd.cummax(0), odd[:5].nansum(), odd[5:7].logsumexp(0)),
    lambda s: (s.sum(0), s.mean(), s.argmax(0), s.cumsum(0), s.softmax(0), s.max(0), s.prod(), s.any()),
    lambda empty: (empty.sum(1), empty.prod(1), empty.mean(1), empty.all(), empty.any(1), empty.amax(0)),
]

SORTING = [
    lambda x: (x.sort(1), x.argsort(descending=True), x.topk(2), x.topk(3, 1, largest=False), x.kthvalue(2)),
    lambda ties, odd: (ties.sort(stable=True), ties.sort(descending=True, stable=True), odd.sort(stable=True)),
    lambda x, odd: (x.median(), x.median(1), odd.median(0), odd.nanmedian(), x.quantile(0.3, 1)),
    lambda x, v: (torch.bucketize(x, v.sort()[0]), torch.searchsorted(x.sort()[0], x, right=True)),
    lambda x, mask: (x.histc(5), x.histc(4, -1, 1), mask.nonzero_static(size=5), mask.nonzero_static(size=30)),
]

MOVEMENT = [
    lambda x: (x.flip(0, 2), x.roll((1, -2), (0, 2)), x.roll(5), x.rot90(3, (1, 2)), x.movedim((0, 2), (1, 0)), x.mT),
    lambda x: (x.diagonal(1, 2, 0), x.diag_embed(-1, 3, 0), x.unfold(2, 3, 2), x.as_strided((3, 2), (5, 7), 2)),
    lambda x: (x.tile(2, 1), x.repeat(2, 1, 1, 2), x.repeat_interleave(2, 1), x.tensor_split(4, 2), x.chunk(3, 1)),
    lambda y, v: (torch.vstack([y, v]), torch.block_diag(y, v), torch.meshgrid(v, y[:, 0], indexing="xy"), y.kron(y)),
    lambda image: (F.pixel_shuffle(image, 2), F.pixel_unshuffle(image[..., :6, :], 3), F.channel_shuffle(image, 2)),
    lambda image: [F.pad(image, (2, 1, -1, 3), mode) for mode in ("constant", "reflect", "replicate", "circular")],
    lambda image: (F.unfold(image, (2, 3), 2, 1, (1, 2)), F.fold(F.unfold(image, 3, 1, 1, 2), (7, 9), 3, 1, 1, 2)),
    lambda x: (written(x, lambda t: t.diagonal().mul_(2)), written(x, lambda t: t.movedim(0, 2)[1].zero_())),
    lambda empty: (empty.flip(1), empty.roll(1, 1), empty.mT.repeat(2, 2), torch.cat([empty, empty], 1)),
    lambda v: (
        written(v, lambda t: torch.atleast_2d(v, t)[1].neg_()),
        written(v, lambda t: torch.meshgrid(t, indexing="ij")[0].abs_()),
    ),
    lambda y: (y[tuple(torch.tril_indices(4, 6, -1))], y[tuple(torch.triu_indices(4, 6, 1))]),
    lambda s: (torch.eye(3, 4) + s, torch.linspace(-1, 2, 7) + s, torch.logspace(0, 2, 4) + s, torch.arange(1, 9, 3)),
]

INDEXING = [
    lambda x, rows, places: (x[:, rows], x[:, rows - 4, rows], x[places % 3, :, places], x.take(rows - 2)),
    lambda y, places, rows: (y.gather(0, places), y.index_select(1, rows), y.take_along_dim(places[:1], 0)),
    lambda y, places: (y.scatter(0, places, 2.5), y.scatter_add(0, places, y), y.scatter(0, places[:1], y)),
    lambda y, places: [y.scatter_reduce(0, places, y, how) for how in ("sum", "prod", "mean", "amax", "amin")],
    lambda y, places: [y.scatter_reduce(0, places[:, :4], y, how, include_self=False) for how in ("mean", "amax")],
    lambda y, rows: (y.index_add(1, rows, y[:, :5], alpha=2), y.index_fill(0, rows, 7), F.embedding(rows, y)),
    lambda y, rows, v: y.index_put((rows,), v, accumulate=True),
    lambda y, mask, x: (y.masked_scatter(mask, x), y.diagonal_scatter(y[:, 0], 1)),
    lambda y, rows: [F.embedding_bag(rows, y, torch.tensor([0, 2, 2]), mode=how) for how in ("sum", "mean", "max")],
]

DATA_DEPENDENT = [
    lambda x, mask: (mask.nonzero(), x[:, mask], x.masked_select(mask), torch.where(mask)),
    lambda i, rows: (i.unique(return_inverse=True, return_counts=True), rows.unique_consecutive(return_counts=True)),
    lambda rows, v: (rows.bincount(), v[:5].repeat_interleave(rows)),
]

PRODUCTS = [
    lambda x, y, v: (x @ v, x @ y.T, torch.addmm(y[:, 0], y, y.T, beta=2, alpha=3), y.mv(v), v.outer(v), v.dot(v)),
    lambda v, y: F.linear(v, y, y[:, 0]),
    lambda x, y: [torch.einsum(e, x, y) for e in ("bij,kj->bik", "bij,ij", "...j,kj->k...", "bij,ik->jb", "aij,kl->a")],
    lambda square, x: (torch.einsum("bii->bi", square), torch.einsum("bij,cjk,ci->bk", square, x, x[..., 0])),
    lambda x, y: (torch.tensordot(x, y), x.inner(y), F.bilinear(y.T, y.T[:, :3], x.permute(2, 1, 0)), y.trace()),
    lambda x: (x.cross(x.flip(1), 0), F.scaled_dot_product_attention(x, x, x, is_causal=True)),
    lambda x, mask: F.scaled_dot_product_attention(x, x, x, mask[:, :4] & mask[:, 5:]),
]

LINEAR_SYSTEMS = [
    lambda square, y: (square.inverse(), torch.linalg.solve(square, y), square.det(), torch.linalg.slogdet(square)),
    lambda square, y: (torch.linalg.solve_triangular(square, y, upper=False), square.matrix_power(5)),
    lambda square, v: (torch.linalg.tensorinv(square[0].view(2, 2, 4)), torch.linalg.vander(v, N=3)),
    lambda x, y: (torch.linalg.cholesky(x @ x.mT), y.cholesky_solve(torch.linalg.cholesky(x @ x.mT))),
]

WINDOWS = [
    lambda x: (F.max_pool1d(x, 3, 2, 1, return_indices=True), F.avg_pool1d(x, 4, 3, 1, True, False)),
    lambda image: (F.max_pool2d(image, (2, 3), 2, 1, (2, 1), True, True), F.avg_pool2d(image, 3, 2, 1, True)),
    lambda volume: (F.max_pool3d(volume, 3, 2, 1, 1, True, True), F.avg_pool3d(volume, (2, 3, 3), 2, 1, True, False)),
    lambda x, image: (F.adaptive_avg_pool1d(x, 4), F.adaptive_avg_pool2d(image, (3, 11))),
    lambda image, volume: (F.adaptive_max_pool2d(image, (3, 1), True), F.adaptive_max_pool3d(volume, (2, 4, 9), True)),
    lambda image: (F.local_response_norm(image, 3), F.lp_pool2d(image, 2, 3)),
    lambda volume: (F.adaptive_avg_pool3d(volume, (2, 4, 3)), F.avg_pool3d(volume, 2, divisor_override=3)),
    lambda image: F.max_unpool2d(*F.max_pool2d(image, 2, return_indices=True), 2, output_size=(7, 9)),
    lambda image, x: F.conv2d(image, x.view(6, 2, 2, 3), x[0, 0], (2, 1), (1, 2), (1, 2), 2),
    lambda image, x: F.conv_transpose2d(image, x.view(4, 3, 2, 3), x[0, 0], (2, 3), 1, (1, 2), 2, (2, 1)),
    lambda volume, x: (F.conv3d(volume, x.view(3, 2, 2, 2, 3), padding=1), F.conv1d(x, x[..., :2], padding="same")),
]

RESIZES = [
    lambda x: [F.interpolate(x, 11, mode=mode) for mode in ("nearest", "nearest-exact", "linear", "area")],
    lambda image: [F.interpolate(image, (10, 4), mode=mode) for mode in ("nearest", "bilinear", "bicubic")],
    lambda image: [F.interpolate(image, None, (1.7, 0.6), mode) for mode in ("nearest", "bilinear", "bicubic")],
    lambda image: [F.interpolate(image, None, (1.1, 2.1), mode) for mode in ("nearest", "bilinear", "bicubic")],
    lambda image: torch.ops.aten.upsample_nearest2d(image, [10, 13], 1.5, 1.5),
    lambda wave: F.interpolate(wave.view(1, 2, 6, 250), None, (1.1, 2.001)),
    lambda image: [F.interpolate(image, (10, 4), None, mode, True) for mode in ("bilinear", "bicubic")],
    lambda image: [F.interpolate(image, (3, 12), mode=mode, antialias=True) for mode in ("bilinear", "bicubic")],
    lambda volume: [F.interpolate(volume, None, 1.3, mode) for mode in ("nearest", "nearest-exact", "trilinear")],
    lambda image, grid: [F.grid_sample(image, grid, mode, "zeros", False) for mode in ("nearest", "bicubic")],
    lambda image, grid: [F.grid_sample(image, grid, "bilinear", edge, True) for edge in ("border", "reflection")],
    lambda image, grid: F.grid_sample(image, grid, "bicubic", "reflection", False),
    lambda x: [F.affine_grid(x[:, :2, :3], [3, 1, 4, 5], corners) for corners in (False, True)],
]

NORMS = [
    lambda image, y: (F.group_norm(image, 2, y[:, 0], y[:, 1]), F.instance_norm(image, weight=y[:, 0])),
    lambda image, y: (F.batch_norm(image, y[:, 0], y[:, 1].abs()), F.batch_norm(image, None, None, training=True)),
    lambda x, y, v: (F.layer_norm(x, (4, 6), y, y), F.rms_norm(x, (6,), v), torch._weight_norm(x, v[:3, None, None])),
    lambda x, v: torch._weight_norm(x, v[:4, None], -2),
]

LOSSES = [
    lambda x, p: [loss(x, p) for loss in (F.mse_loss, F.l1_loss, F.huber_loss, F.binary_cross_entropy_with_logits)],
    lambda x, p: (F.kl_div(x, p, reduction="sum"), F.binary_cross_entropy(p, p.flip(0), reduction="none")),
    lambda x, places, y: F.cross_entropy(x, places, y[:, 0].abs(), ignore_index=2, label_smoothing=0.1),
    lambda x, p, places: (F.cross_entropy(x, p), F.nll_loss(x, places, reduction="none")),
]

FOURIER = [
    lambda x: (pairs(torch.fft.rfft(x)), pairs(torch.fft.fft(x, 7, 1, "ortho")), pairs(torch.fft.rfft2(x, (5, 5)))),
    lambda x: (torch.fft.irfft2(torch.fft.rfft2(x) * x[..., :4]), torch.fft.fftshift(torch.fft.fftn(x)).real),
    lambda x: (torch.fft.hfft(x), pairs(torch.fft.ihfft2(x)), torch.fft.ifft(x).imag),
    lambda wave: (torch.fft.rfft(wave[:, :518]).abs(), torch.fft.irfft(torch.fft.rfft(wave[:, :259]), 259)),
    lambda wave: torch.stft(wave, 400, 160, window=torch.hann_window(400), return_complex=True)[..., :-1].abs() ** 2,
    lambda wave: torch.stft(wave, 64, 16, 40, torch.hamming_window(40), False, normalized=True, return_complex=False),
    lambda x: torch.fft.irfft(x.to(torch.complex64) * 2),
    lambda x, y: pairs(torch.view_as_complex(x.view(3, 4, 3, 2)) * torch.polar(y[:, :3], y[:, 3:]).unsqueeze(0)),
    lambda x, y: (pairs((torch.complex(x, y) + 1) / torch.complex(y, x).conj()), torch.complex(x, y).angle()),
]

GROUPS = {
    "elementwise": ELEMENTWISE,
    "integers": INTEGERS,
    "special": SPECIAL,
    "reductions": REDUCTIONS,
    "sorting": SORTING,
    "movement": MOVEMENT,
    "indexing": INDEXING,
    "data_dependent": DATA_DEPENDENT,
    "products": PRODUCTS,
    "linear_systems": LINEAR_SYSTEMS,
    "windows": WINDOWS,
    "resizes": RESIZES,
    "norms": NORMS,
    "losses": LOSSES,
    "fourier": FOURIER,
}


def assert_group_matches(actual, expected, tolerance=None):
    """As `assert_matches`, but names every case that differs."""
    assert len(actual) == len(expected)
    failures = []
    for found, (wanted, source) in zip(actual, expected, strict=True):
        try:
            assert_matches([found], [wanted], tolerance)
        except AssertionError as error:
            number = [leaf is wanted for leaf, other in expected if other is source].index(True)
            failures.append(f"result {number} of {source}\n{error}")
    assert not failures, "\n\n".join(failures)
