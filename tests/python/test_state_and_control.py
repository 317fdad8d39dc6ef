"""Mutable buffers, updated inputs, control flow and several methods, compiled by Taper and run in both runtimes."""

import pytest
import torch
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop
from torch.export import Dim

from helpers import BOTH_RUNTIMES, assert_matches, check, export, run, run_in_executorch, taper

everywhere = pytest.mark.parametrize(
    "where", [{"target": "cpu"}, {"target": "portable", "runtimes": BOTH_RUNTIMES}], ids=lambda where: where["target"]
)


class Cache(nn.Module):
    """Attends to every token that it has seen."""

    def __init__(self):
        super().__init__()
        self.project = nn.Linear(8, 8)
        self.register_buffer("keys", torch.zeros(1, 2, 64, 4))
        self.register_buffer("position", torch.tensor([3]))

    def forward(self, x):
        query = self.project(x).view(1, 2, 1, 4)
        self.keys.index_copy_(2, self.position, query * self.position)
        seen = torch.arange(64) <= self.position
        self.position.add_(1)
        return torch.where(seen, query @ self.keys.transpose(2, 3), -torch.inf).softmax(-1) @ self.keys


@everywhere
@pytest.mark.parametrize("decompose", [False, True])
def test_a_cache_persists_and_is_never_copied(tmp_path, where, decompose):
    program = check(tmp_path, Cache(), [torch.randn(1, 8)], repeat=3, decompose=decompose, **where)
    # The one copy is that of the position.
    assert "1  aten::clone.out" in taper("show", program.path).stdout


@everywhere
def test_a_buffer_returned_before_it_changes(tmp_path, where):
    class Delay(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("last", torch.full((3,), 7.0))

        def forward(self, x):
            before = self.last.clone()
            self.last.mul_(0.5).add_(x)
            return before, self.last

    for repeat in (1, 3):
        check(tmp_path, Delay(), [torch.randn(3)], repeat=repeat, **where)


def test_an_updated_input_comes_first_as_in_stock_files(tmp_path):
    def function(x, y):
        y[1:].mul_(x)
        return y.sum()

    x, y = torch.randn(2), torch.randn(3)
    check(tmp_path, function, [x, y])
    program = check(tmp_path, function, [x, y], target="portable")
    updated = torch.cat([y[:1], y[1:] * x])
    assert_matches(program.run(runtime="executorch"), [updated, updated.sum()])


@everywhere
def test_outputs_that_are_inputs_constants_or_repeated(tmp_path, where):
    def function(x):
        y = x + 1
        return x, x.view(2, 2), torch.ones(2), y, y, x[:0]

    check(tmp_path, function, [torch.randn(4)], repeat=2, **where)


@everywhere
def test_nested_cond(tmp_path, where):
    weight = torch.randn(4, 4)

    def inner(x):
        return torch.cond(x.max() > 2, lambda x: x @ weight, lambda x: x.clone(), (x,))

    def function(x):
        return torch.cond(x.sum() > 0, inner, lambda x: x.sin(), (x,)) + x

    x, shapes = torch.rand(3, 4), [{0: Dim("rows", min=2, max=8)}]
    check(tmp_path, function, [x], more_inputs=[[-x], [torch.rand(8, 4) + 2]], dynamic_shapes=shapes, **where)


@everywhere
def test_while_loop(tmp_path, where):
    def function(x, rounds):
        scale = x.cos()
        return while_loop(
            lambda i, a, b: i < rounds, lambda i, a, b: (i + 1, b.clone(), a * scale + b), (torch.tensor(0), x, x + 1)
        )

    x = torch.randn(4)
    check(tmp_path, function, [x, torch.tensor(5)], more_inputs=[[x, torch.tensor(0)]], repeat=2, **where)


@everywhere
def test_map_and_scan(tmp_path, where):
    def step(total, row):
        return total * 0.5 + row, total.tanh()

    def function(x, y):
        return scan(step, y, map_rows(lambda row, y: row.cos() * y, x, y))

    y, shapes = torch.randn(4), [{0: Dim("rows", min=2, max=8)}, None]
    others = [[torch.randn(8, 4), y]]
    check(tmp_path, function, [torch.randn(3, 4), y], more_inputs=others, dynamic_shapes=shapes, repeat=2, **where)


@pytest.mark.parametrize("target", ["cpu", "portable"])
def test_several_archives_share_their_weights(tmp_path, target):
    layer = nn.Linear(128, 128)
    models = [export(tmp_path, layer, [torch.randn(n, 128)], name=name) for n, name in ((5, "prefill"), (1, "decode"))]
    file = tmp_path / "both.pte"
    taper("compile", *(f"{model.path.stem}={model.path}" for model in models), "-o", file, "--target", target)
    assert file.stat().st_size < 1.5 * layer.weight.nbytes
    for model in models:
        assert_matches(run(file, model.inputs, "--method", model.path.stem), model.eager())
        if target == "portable":
            assert_matches(run_in_executorch(file, model.inputs, method=model.path.stem), model.eager())
