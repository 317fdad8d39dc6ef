"""Sizes that vary from call to call, compiled by Taper and run in both runtimes."""

import pytest
import torch
from torch import nn
from torch.export import Dim

from helpers import BOTH_RUNTIMES, check, export, input_flags, taper

# Files for `cpu` run only in Taper.
everywhere = pytest.mark.parametrize(
    "where", [{"target": "cpu"}, {"target": "portable", "runtimes": BOTH_RUNTIMES}], ids=lambda where: where["target"]
)


def rows(*counts, width=4):
    return [[torch.randn(count, width)] for count in counts]


def check_rows(folder, function, where, rows_dim=None):
    shapes = [{0: rows_dim or Dim("rows", min=2, max=12)}]
    return check(folder, function, rows(5)[0], dynamic_shapes=shapes, more_inputs=rows(2, 7, 12), **where)


def refusal(program, *inputs):
    return taper("run", program.path, *input_flags(program.path.parent, inputs), status=1).stderr


@everywhere
def test_attention_with_any_batch_and_length(tmp_path, where):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    shapes = [{0: Dim("batch", max=4), 1: Dim("length", max=33)}]
    others = [[torch.randn(4, 33, 16)], [torch.randn(1, 1, 16)]]
    check(tmp_path, layer, [torch.randn(2, 5, 16)], dynamic_shapes=shapes, more_inputs=others, **where)


@everywhere
def test_convolution_on_any_image(tmp_path, where):
    network = nn.Sequential(nn.Conv2d(3, 4, 3, 2, 1), nn.ReLU(), nn.MaxPool2d(2), nn.Upsample(scale_factor=1.7))
    shapes = [{2: Dim("height", min=16, max=40), 3: Dim("width", min=16, max=40)}]
    others = [[torch.randn(1, 3, 40, 17)]]
    check(tmp_path, network, [torch.randn(1, 3, 20, 24)], dynamic_shapes=shapes, more_inputs=others, **where)


@everywhere
def test_arithmetic_on_sizes_is_pythons(tmp_path, where):
    def function(x):
        n = x.shape[0]
        return x + (3 - n) % 4, x * ((3 - n) // 2), torch.arange(2 * n + 1), torch.cat([x, x]).view(n, 8), n

    check_rows(tmp_path, function, where)


@everywhere
def test_sizes_that_depend_on_data(tmp_path, where):
    def function(x):
        positive = x[x > 0]
        return positive * 2, positive.sum(), (x[:, 0] > 100).nonzero()

    check_rows(tmp_path, function, where)


@everywhere
def test_an_item_as_a_size_and_as_a_number(tmp_path, where):
    def function(x, count):
        n = count.item()
        torch._check(n >= 0)
        torch._check(n <= 6)
        return torch.cat([x, torch.ones(n)]) * n

    x = torch.randn(3)
    program = check(tmp_path, function, [x, torch.tensor(2)], more_inputs=[[x, torch.tensor(6)]], **where)
    # A file for the stock runtime cannot hold the assertion, but the planned size stops the call all the same.
    assert ("at most 6" if where["target"] == "cpu" else "does not fit") in refusal(program, x, torch.tensor(7))


def test_unbounded_sizes_need_a_bound_only_for_the_stock_runtime(tmp_path):
    module, shapes = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Flatten(0)), [{0: Dim("rows")}]
    program = check(tmp_path, module, rows(5)[0], dynamic_shapes=shapes, more_inputs=rows(1, 3000))
    assert "--max-dynamic-size" in program.model.refusal(target="portable")

    where = {"target": "portable", "runtimes": BOTH_RUNTIMES}
    bounded = check(
        tmp_path, module, rows(5)[0], "--max-dynamic-size", 20, dynamic_shapes=shapes, more_inputs=rows(20), **where
    )
    assert ", 20], found 21" in refusal(bounded, *rows(21)[0])


def test_a_wrong_size_is_named_with_its_range(tmp_path):
    class Pair(nn.Module):
        def forward(self, tokens, mask):
            return tokens[1:] * mask

    length = Dim("length", min=3, max=9)
    model = export(tmp_path, Pair(), [*rows(5)[0], *rows(4)[0]], dynamic_shapes=[{0: length + 1}, {0: length}])
    program = model.compile()
    message = refusal(program, torch.randn(11, 4), torch.randn(10, 4))
    assert "input 'tokens': dimension 0" in message and "[4, 10], found 11" in message
    message = refusal(program, torch.randn(5, 4), torch.randn(6, 4))
    assert "input 'tokens': dimension 0" in message and "= 7, found 5" in message
    assert "dimension 1: expected 4, found 2" in refusal(program, torch.randn(5, 2), torch.randn(4, 4))
    assert "is in [3, 9]" in taper("show", program.path).stdout
