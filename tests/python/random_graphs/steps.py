"""The kinds of step. Each gets the generator, an operand's name and its value, and gives an expression or None."""

import math

import torch

STEPS = {}


def step(weight):
    def register(function):
        STEPS[function] = weight
        return function

    return register


def pair(draw, *choices):
    return draw.choice(choices), draw.choice(choices)


@step(12)
def activation(draw, x, _):
    low, high = sorted(pair(draw, -2.0, -0.5, 0.0, 0.5, 6.0))
    plain = [
        "relu",
        "relu",
        "relu6",
        "gelu",
        "silu",
        "sigmoid",
        "tanh",
        "hardswish",
        "hardsigmoid",
        "softplus",
        "mish",
        "selu",
    ]
    return draw.choice(
        [
            *(f"F.{name}({x})" for name in plain),
            f"F.gelu({x}, approximate='tanh')",
            f"F.hardtanh({x}, {low}, {high})",
            f"{x}.clamp({draw.choice(('min', 'max'))}={low})",
            f"F.leaky_relu({x}, {draw.choice((0.01, 0.2, -0.5, 2.0))})",
            f"F.elu({x}, {draw.choice((1.0, 0.3))})",
            f"{x} * torch.sigmoid({x})",
            f"{x} * F.relu6({x} + 3) / 6",
            f"0.5 * {x} * (1 + torch.erf({x} / {draw.choice((math.sqrt(2), 1.5))}))",
            f"0.5 * {x} * (1 + torch.tanh({math.sqrt(2 / math.pi)} * ({x} + 0.044715 * {x} ** 3)))",
        ]
    )


@step(4)
def unary(draw, x, _):
    safe = f"({x}.abs() + 0.5)"
    return draw.choice(
        [
            *(f"{x}.{name}()" for name in ("neg", "abs", "square", "sin", "cos", "erf", "exp")),
            *(f"{safe}.{name}()" for name in ("log", "sqrt", "rsqrt", "reciprocal")),
            f"{safe} ** {draw.choice((1.5, -2, 3))}",
            f"{x}.double().to({x}.dtype)",
        ]
    )


@step(12)
def binary(draw, x, value):
    a, b = draw.sample([x, draw.partner(value)], 2)
    number = draw.choice((0, 1, 2, -0.5))
    return draw.choice(
        [
            *(f"{a} {sign} {b}" for sign in "+++-**"),
            f"{a} / ({b}.abs() + 0.5)",
            f"torch.{draw.choice(('add', 'sub'))}({a}, {b}, alpha={number})",
            f"torch.{draw.choice(('maximum', 'minimum'))}({a}, {b})",
            f"{number} {draw.choice('+-*')} {x}",
            f"torch.where({draw.mask(*draw.broadcastable(value.shape))}, {a}, {b})",
        ]
    )


@step(14)
def convolution(draw, x, value):
    axes = value.dim() - 2
    if axes not in (1, 2):
        return None
    channels = value.shape[1]
    groups = draw.choice([1, 1, channels, *(n for n in (2, 3, 4) if channels % n == 0)])
    each = draw.choice((1, 1, 2)) if groups == channels > 1 else draw.size()
    square = draw.random() < 0.7

    def per_axis(*choices):
        return (draw.choice(choices),) * axes if square else tuple(draw.choice(choices) for _ in range(axes))

    kernel, stride, dilation = per_axis(1, 1, 2, 3, 3, 3, 5), per_axis(1, 1, 1, 2, 3), per_axis(1, 1, 1, 2)
    padding = draw.choice((tuple(k // 2 for k in kernel), per_axis(0, 1, 2)))
    scale = (math.prod(kernel) * channels / groups) ** -0.5
    bias = draw.optional_weight(each * groups)
    if draw.random() < 0.15:
        weight, extra = draw.weight(channels, each, *kernel, scale=scale), per_axis(0, 0, 1)
        return f"F.conv_transpose{axes}d({x}, {weight}, {bias}, {stride}, {padding}, {extra}, {groups}, {dilation})"
    weight = draw.weight(each * groups, channels // groups, *kernel, scale=scale)
    padding = "'same'" if draw.random() < 0.1 else padding
    return f"F.conv{axes}d({x}, {weight}, {bias}, {stride}, {padding}, {dilation}, {groups})"


@step(8)
def product(draw, x, value):
    if value.dim() == 0:
        return None
    inner, outer = value.shape[-1], draw.size()
    scale = inner**-0.5
    kind = draw.random()
    if kind < 0.5:
        return f"F.linear({x}, {draw.weight(outer, inner, scale=scale)}, {draw.optional_weight(outer)})"
    if kind < 0.65 and value.dim() == 2:
        bias = draw.weight(*draw.broadcastable((value.shape[0], outer)))
        beta, alpha = pair(draw, 1, 1, 0, 0.5, -2)
        return f"torch.addmm({bias}, {x}, {draw.weight(inner, outer, scale=scale)}, beta={beta}, alpha={alpha})"
    if kind < 0.75:
        return f"{x} @ {x}.transpose(-1, -2) * {scale}"
    return f"{x} @ {(draw.input if draw.maybe() else draw.weight)(*draw.broadcastable(value.shape[:-2]), inner, outer)}"


@step(9)
def norm(draw, x, value):
    if value.dim() < 2:
        return None
    channels, shape = value.shape[1], tuple(value.shape[-draw.choice((1, 1, 2)) :])
    eps, axis = draw.choice((1e-3, 1e-2)), draw.choice((-1, -1, 1))
    kind = draw.randrange(9)
    if kind < 4:
        statistics = f"{draw.weight(channels)}, {draw.weight(channels, positive=True)}"
        return f"F.batch_norm({x}, {statistics}, {draw.optional_weight(channels)}, {draw.optional_weight(channels)})"
    if kind == 4:
        return f"F.layer_norm({x}, {shape}, {draw.optional_weight(*shape)}, {draw.optional_weight(*shape)}, {eps})"
    if kind == 5:
        return f"F.rms_norm({x}, {shape}, {draw.optional_weight(*shape)}, {eps})"
    if kind == 6:
        groups = draw.choice([n for n in (1, 2, 3, channels) if channels % n == 0])
        return f"F.group_norm({x}, {groups}, {draw.optional_weight(channels)}, {draw.optional_weight(channels)}, {eps})"
    y = x if kind == 7 else f"({x} - {x}.mean({axis}, True))"
    return f"{y} * torch.rsqrt({y}.pow(2).mean({axis}, True) + {eps})"


@step(5)
def attention(draw, x, value):
    if value.dim() < 2:
        return None
    *batch, queries, depth = value.shape
    keys = draw.choice((queries, draw.size()))
    grouped = value.dim() == 4 and batch[1] % 2 == 0 and draw.maybe()
    key_batch = [batch[0], batch[1] // 2] if grouped else batch
    k = x if keys == queries and not grouped and draw.maybe() else draw.input(*key_batch, keys, depth)
    v = draw.input(*key_batch, keys, draw.choice((depth, draw.size())))
    shape = (*draw.broadcastable(batch), draw.choice((1, queries)), keys)
    if grouped or draw.maybe():
        mask = draw.choice(("None", "is_causal=True", draw.mask(*shape), draw.input(*shape)))
        scale = draw.choice((None, 0.3))
        return f"F.scaled_dot_product_attention({x}, {k}, {v}, {mask}, scale={scale}, enable_gqa={grouped})"
    scores = f"({x} @ {k}.transpose(-1, -2) / {depth**0.5})"
    fill = draw.choice(("-inf", -1e9))
    scores = draw.choice(
        (scores, f"({scores} + {draw.weight(*shape)})", f"{scores}.masked_fill({draw.mask(*shape)}, {fill})")
    )
    return f"{scores}.softmax(-1) @ {v}"


@step(6)
def pooling(draw, x, value):
    if value.dim() not in (3, 4):
        return None
    window = f"{pair(draw, 1, 2, 3, 3)}, {pair(draw, 1, 2, 2, 3)}, {pair(draw, 0, 0, 1)}"
    return draw.choice(
        [
            f"F.max_pool2d({x}, {window}, {pair(draw, 1, 1, 2)}, {draw.maybe()})",
            f"F.avg_pool2d({x}, {window}, {draw.maybe()}, {draw.maybe()}, {draw.choice((None, None, 3))})",
            f"F.adaptive_avg_pool2d({x}, {draw.choice((1, pair(draw, 1, 2, 3, 4)))})",
            f"{x} * torch.sigmoid(F.adaptive_avg_pool2d({x}, 1))",
        ]
    )


@step(4)
def resize(draw, x, value):
    if value.dim() != 4:
        return None
    amount = draw.choice(
        (f"size={draw.size(), draw.size()}", f"scale_factor={pair(draw, 0.5, 0.7, 1.0, 1.5, 1.7, 2.0, 2.0)}")
    )
    mode = draw.choice(("'nearest'", "'nearest-exact'", "'bilinear'", "'bilinear'", "'bilinear', align_corners=True"))
    return f"F.interpolate({x}, {amount}, mode={mode})"


@step(6)
def reduction(draw, x, value):
    if value.dim() == 0:
        return None
    axis, axes = draw.axis(value), draw.sample(range(value.dim()), draw.randint(1, value.dim()))
    return draw.choice(
        [
            *(f"{x}.{name}({axes}, {draw.maybe()})" for name in ("sum", "mean", "mean", "amax", "amin")),
            *(f"{x}.{name}({axis})" for name in ("softmax", "softmax", "log_softmax", "cumsum", "logsumexp")),
            f"{x}.var({axes}, correction=0, keepdim={draw.maybe()})",
            f"{x}.topk({draw.randint(1, value.shape[axis])}, {axis}, {draw.maybe()}).values",
        ]
    )


@step(14)
def movement(draw, x, value):
    if value.dim() == 0:
        return f"{x}[None]"
    axis = draw.randrange(value.dim())
    size, lead = value.shape[axis], ":, " * axis
    factor = draw.choice([n for n in range(1, size + 1) if size % n == 0])
    start, end = draw.randint(-size, size - 1), draw.choice(("", draw.randint(-size, size + 2)))
    widths = [draw.choice((0, 0, 1, 2, -1)) for _ in range(2 * draw.randint(1, min(value.dim(), 2)))]
    kinds = [
        lambda: f"{x}.permute({draw.sample(range(value.dim()), value.dim())})",
        lambda: f"{x}.transpose({axis}, {draw.axis(value)})",
        lambda: f"{x}.flatten({axis}, {draw.randint(axis, value.dim() - 1)})",
        lambda: f"{x}.unflatten({axis}, ({factor}, -1))",
        lambda: f"{x}.reshape({draw.sample(value.shape, value.dim())})",
        lambda: f"{x}.unsqueeze({axis}).expand({[*value.shape[:axis], draw.choice((1, 2)), *value.shape[axis:]]})",
        lambda: f"{x}.squeeze({axis})",
        lambda: f"{x}[{lead}{start}:{end}:{draw.choice((1, 1, 2, 3))}]",
        lambda: f"{x}[{lead}{start}]",
        lambda: f"{x}.chunk(2, {axis})[-1]",
        lambda: f"torch.cat([{x}, {draw.partner(value)}.expand_as({x}), {x}][:{draw.choice((2, 3))}], {axis})",
        lambda: f"torch.stack([{x}, {draw.partner(value)}.expand_as({x})], {axis})",
        lambda: f"F.pad({x}, {widths}, value={draw.choice((0.0, 0.0, 1.5))})",
        lambda: f"F.pad({x}, {[abs(n) for n in widths]}, '{draw.choice(('reflect', 'replicate', 'circular'))}')",
        lambda: f"{x}.{draw.choice((f'flip({axis})', f'roll({start}, {axis})'))}",
        lambda: f"{x}.index_select({axis}, {draw.constant(torch.randint(size, (3,), generator=draw.numbers))})",
        lambda: f"{x}.contiguous(memory_format=torch.channels_last)",
    ]
    return draw.choice(kinds)()


@step(3)
def write_through_a_view(draw, x, value):
    if value.dim() == 0:
        return None
    view = draw.choice(("", "[1:]", "[..., ::2]", "[-1]", ".transpose(0, -1)[0]", ".reshape(-1)[:3]", ".diagonal()"))
    write = draw.choice(("relu_()", "mul_(2)", "add_(1).tanh_()", "fill_(0.5)", "zero_()"))
    return f"(lambda y: (y{view}.{write}, y)[1])({x}.clone())"
