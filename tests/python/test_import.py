"""What a default export leaves undeclared: writes in place, aliases, omitted arguments. And what import refuses."""

import zipfile

import pytest
import torch
from torch import nn

from helpers import check, export


def through_a_slice(x):
    y = x.clone()
    row = y[1]
    y[:, ::2] *= 2
    row.add_(1)
    return y, row


def through_a_chain_of_views(x):
    y = x + 1
    y.t().unsqueeze(0)[0, 1:].select(1, 2).fill_(7)
    return y


def through_split_pieces(x):
    y = x.clone()
    left, right = y.chunk(2, 1)
    left.copy_(right.sin())
    right.zero_()
    return y, left


def through_a_diagonal(x):
    y = x.clone()
    y.diagonal().neg_()
    return y


def through_a_reshape_that_is_a_view(x):
    y = x.clone()
    y.reshape(-1)[3] = 5
    y.contiguous().to(torch.float32).relu_()
    return y


def through_a_reshape_that_is_a_copy(x):
    y = x.clone()
    copies = y.t().reshape(-1), y.t().contiguous(), y.to(torch.float64), y.to(torch.float32, copy=True)
    for copy in copies:
        copy.zero_()
    return y, *copies


def through_operators_that_are_sometimes_views(x):
    y = x.clone()
    turned = torch.einsum("ij->ji", y)
    turned[0].mul_(2)
    torch.einsum("ii->i", y[:, :3]).add_(1)
    for view in y.sum_to_size(3, 4), torch.cartesian_prod(y[0]), y.conj_physical():
        view.mul_(3)
    for copy in torch.einsum("ij->i", y[:, :1]), torch.einsum("ij,j->ij", y, y[0]), y[:1].sum_to_size(4):
        copy.zero_()
    y[1, 1].sum_to_size(()).zero_()
    return y, turned


def after_a_size_that_depends_on_data(x):
    y = x[x[:, 0] < x[:, 0].max()]
    y.contiguous().view(-1).mul_(2)
    y[:, :2].contiguous().zero_()
    y.t().contiguous().zero_()
    return y


def beside_an_expanded_view(x):
    y = x.clone()
    twice = y.expand(2, 3, 4)
    y.unfold(1, 2, 2)[:, 0].add_(1)
    y.expand(1, 3, 4).mul_(2)
    return twice


def read_before_and_after(x):
    y = x.clone()
    before = y * 1
    with torch.no_grad():
        y.mul_(3)
    y += torch.ones(4, dtype=torch.float64)
    return before, y


def by_index_and_by_mask(x):
    y = x.clone()
    y[torch.tensor([0, 2]), 1] = 9
    y[x > 0] = -1
    return y


def through_an_out_argument(x):
    y = x.clone()
    torch.add(x[0], 1, out=y[1])
    torch.sin(x[1], out=y[2])
    beyond_float16 = torch.sum(x.sigmoid().half() * 60000, 0, out=torch.empty(4))
    return y, beyond_float16


@pytest.mark.quick
@pytest.mark.parametrize(
    "function",
    [
        through_a_slice,
        through_a_chain_of_views,
        through_split_pieces,
        through_a_diagonal,
        through_a_reshape_that_is_a_view,
        through_a_reshape_that_is_a_copy,
        through_operators_that_are_sometimes_views,
        after_a_size_that_depends_on_data,
        beside_an_expanded_view,
        read_before_and_after,
        by_index_and_by_mask,
        through_an_out_argument,
    ],
)
def test_writes_in_place(tmp_path, function):
    check(tmp_path, function, [torch.randn(3, 4)])


def beside_a_conjugate(y):
    z = torch.view_as_complex(y.view(6, 2))
    conjugate = z.conj()
    y.add_(1)
    return conjugate.imag


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda y: y.expand(2, 3, 4)[0].add_(1), "a view whose elements share memory"),
        (lambda y: y.unfold(1, 2, 1)[:, 0].add_(1), "a view whose elements share memory"),
        (lambda y: torch.view_as_complex(y.view(6, 2)).conj().mul_(2).abs(), "a conjugated or negated view"),
        (beside_a_conjugate, "a conjugated or negated view"),
    ],
)
def test_a_write_that_cannot_be_followed_is_refused(tmp_path, write, message):
    assert message in export(tmp_path, lambda x: write(x.clone()), [torch.randn(3, 4)]).refusal()


def test_in_place_modules_and_omitted_defaults(tmp_path):
    layers = nn.Conv2d(3, 4, 3), nn.ReLU(inplace=True), nn.MaxPool2d(2), nn.Dropout(inplace=True), nn.Flatten()
    check(tmp_path, nn.Sequential(*layers), [torch.randn(1, 3, 8, 8)])


def test_outputs_keep_their_count_and_order(tmp_path):
    def outputs(x, _unused):
        y = x.relu()
        return y, y.exp(), y, x, y, torch.ones(2), x.shape[0]

    check(tmp_path, outputs, [torch.randn(3), torch.randn(1)])


@torch.library.custom_op("tests::first", mutates_args=())
def first(x: torch.Tensor) -> torch.Tensor:
    return x + 1


@torch.library.custom_op("tests::second", mutates_args=())
def second(x: torch.Tensor) -> torch.Tensor:
    return x + 2


first.register_fake(torch.empty_like)
second.register_fake(torch.empty_like)


class Unknown(nn.Module):
    def forward(self, x):
        y = first(first(x))
        return second(y)


def test_unknown_operators_are_listed_at_once_with_their_lines(tmp_path):
    message = export(tmp_path, nn.Sequential(Unknown()), [torch.randn(2)]).refusal()
    line = Unknown.forward.__code__.co_firstlineno
    assert f"tests.first.default: node first at test_import.py:{line + 1} in 0, and 1 more" in message
    assert f"tests.second.default: node second at test_import.py:{line + 2} in 0" in message


def test_refused_arguments_are_listed_at_once(tmp_path):
    def training(x):
        return torch.dropout(torch.dropout(x, 0.5, True).relu(), 0.1, True)

    message = export(tmp_path, training, [torch.randn(2)]).refusal()
    assert "2 nodes cannot be compiled" in message
    assert message.count("call model.eval()") == 2


def test_a_recorded_shape_that_differs_is_refused(tmp_path):
    model = export(tmp_path, lambda x: x.repeat(3), [torch.randn(7)])
    with zipfile.ZipFile(model.path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(model.path, "w") as archive:
        for name, contents in entries.items():
            archive.writestr(name, contents.replace(b'{"as_int": 21}', b'{"as_int": 22}'))
    assert "records 'repeat' as float32[22], but Taper infers float32[21]" in model.refusal()


def test_a_slice_of_a_size_that_may_be_zero_broadcasts(tmp_path):
    def centered(x, y):
        return x - x[:1], x[-1:] * y

    sizes = [{0: torch.export.Dim("rows")}, {0: torch.export.Dim("other", max=9)}]
    others = [[torch.randn(rows, 3), torch.randn(2, 3)] for rows in (1, 7)]
    check(tmp_path, centered, [torch.randn(4, 3), torch.randn(5, 3)], dynamic_shapes=sizes, more_inputs=others)


def test_a_bool_item_as_a_number(tmp_path):
    inputs, others = [torch.randn(3), torch.tensor(3)], [[torch.randn(3), torch.tensor(0)]]
    check(tmp_path, lambda x, n: x * (n > 1).item(), inputs, more_inputs=others)
