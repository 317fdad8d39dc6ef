"""Files that stock ExecuTorch writes, run by Taper and judged by eager PyTorch."""

import copy

import pytest
import torch
from executorch.devtools import BundledProgram
from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
from executorch.devtools.bundled_program.serialize import serialize_from_bundled_program_to_flatbuffer
from executorch.exir import ExecutorchBackendConfig, to_edge
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch import nn
from torch.export import Dim, export

from helpers import Function, assert_matches, flat_outputs, input_flags, run, taper


def lower(programs, constant_methods=None, **config):
    return to_edge(programs, constant_methods=constant_methods).to_executorch(ExecutorchBackendConfig(**config))


def save(folder, lowered):
    path = folder / "stock.pte"
    path.write_bytes(lowered.buffer)
    return path


def stock_file(folder, module, inputs, dynamic_shapes=None, **config):
    return save(folder, lower(export(copy.deepcopy(module), inputs, dynamic_shapes=dynamic_shapes), **config))


def small_network():
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 5)
    return nn.Sequential(*layers).eval()


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.full((3,), 7.0))

    def forward(self, x):
        self.total.add_(x)
        return self.total * 2


@pytest.mark.parametrize("planned", [True, False], ids=["planned", "unplanned"])
def test_network(tmp_path, planned):
    module, x = small_network(), torch.randn(2, 3, 8, 8)
    planning = MemoryPlanningPass(alloc_graph_input=planned, alloc_graph_output=planned)
    file = stock_file(tmp_path, module, (x,), memory_planning_pass=planning)
    assert_matches(run(file, [x], "--repeat", 2), flat_outputs(module(x)))


def test_channels_last(tmp_path):
    module = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU()).eval().to(memory_format=torch.channels_last)
    x = torch.randn(2, 3, 6, 5)
    file = stock_file(tmp_path, module, (x.to(memory_format=torch.channels_last),))
    assert_matches(run(file, [x]), flat_outputs(module(x)))


def test_several_methods_and_constant_methods(tmp_path):
    x = torch.randn(4)
    programs = {"sine": export(Function(torch.sin), (x,)), "halves": export(Function(lambda x: x.chunk(2)), (x,))}
    constants = {"length": 128, "ratios": [0.5, 2.0], "table": torch.arange(3), "causal": True}
    file = save(tmp_path, lower(programs, constants))
    assert_matches(run(file, [x], "--method", "sine"), [x.sin()])
    assert_matches(run(file, [x], "--method", "halves"), x.chunk(2))
    for name, value in constants.items():
        assert_matches(run(file, [], "--method", name), flat_outputs(value))
    message = taper("run", file, "--method", "cosine", status=None).stderr
    assert "no method 'cosine'" in message and "halves" in message


def test_inputs_and_outputs_that_are_not_tensors(tmp_path):
    module, x = Function(lambda x, flag, y: (x * y, 3, None) if flag else x), torch.randn(4)
    outputs = run(stock_file(tmp_path, module, (x, True, -x)), [x, -x])
    assert_matches(outputs, [x * -x, torch.tensor(3), torch.empty(0)])


def test_weights_in_a_data_file(tmp_path):
    def lower_external(module, x, folder):
        lowered = lower(export(module, (x,)), external_constants=True)
        folder.mkdir()
        lowered.write_tensor_data_to_file(str(folder))
        return save(folder, lowered), next(folder.glob("*.ptd"))

    module, x = nn.Linear(4, 3), torch.randn(2, 4)
    file, data = lower_external(module, x, tmp_path / "right")
    assert_matches(run(file, [x], "--data", data), flat_outputs(module(x)))
    assert "weight: float32[3, 4]" in taper("show", data).stdout
    assert "2 tensors from a .ptd file" in taper("show", file).stdout

    flags = input_flags(tmp_path, [x])
    assert ".ptd file" in taper("run", file, *flags, status=1).stderr
    _, other = lower_external(nn.Linear(4, 5), x, tmp_path / "other")
    message = taper("run", file, *flags, "--data", other, status=1).stderr
    assert "should be float32[3, 4], and the .ptd file has float32[5, 4]" in message


def test_bundled_test_cases(tmp_path):
    module, x = Function(lambda x, scale: x.sin() * scale), torch.randn(2, 4)
    lowered = lower(export(module, (x, 2)))
    file = tmp_path / "stock.bpte"
    for error, status in ((0, 0), (0.5, 3)):
        cases = [MethodTestCase([x, 2], [module(x, 2)]), MethodTestCase([-x, 2], [module(-x, 2) + error])]
        bundle = BundledProgram(lowered, [MethodTestSuite("forward", cases)])
        file.write_bytes(serialize_from_bundled_program_to_flatbuffer(bundle))
        taper("run", file, status=status)
    assert "2 test cases for forward" in taper("show", file).stdout


def test_bounded_sizes(tmp_path):
    module = Function(lambda x: torch.cat([x, x]).view(-1, 2).softmax(1) + x.shape[0] // 3)
    file = stock_file(tmp_path, module, (torch.randn(4, 4),), [({0: Dim("rows", min=2, max=8)},)])
    for rows in (2, 5, 8):
        x = torch.randn(rows, 4)
        assert_matches(run(file, [x]), flat_outputs(module(x)))
    # As many elements as fit, which is all that the stock runtime checks.
    message = taper("run", file, *input_flags(tmp_path, [torch.randn(16, 2)]), status=1).stderr
    assert "dimension 0 must be at most 8, found 16" in message


def test_cond_and_map(tmp_path):
    def function(x, y):
        rows = torch._higher_order_ops.map(lambda row, y: row.cos() + y, x, y)
        return torch.cond(y.sum() > 0, lambda rows: rows * 2, lambda rows: rows.sin(), (rows,))

    x, y = torch.randn(3, 4), torch.rand(4)
    file = stock_file(tmp_path, Function(function), (x, y))
    assert_matches(run(file, [x, y], "--repeat", 2), [(x.cos() + y) * 2])
    assert_matches(run(file, [x, -y], "--repeat", 2), [(x.cos() - y).sin()])


def test_state(tmp_path):
    x = torch.randn(3)
    kept = stock_file(tmp_path, Counter(), (x,), passes=[InitializedMutableBufferPass(["total"])])
    assert_matches(run(kept, [x], "--repeat", 3), [(7 + 3 * x) * 2])
    # Without that pass the file holds no initial value.
    with pytest.warns(UserWarning, match="buffer"):
        dropped = stock_file(tmp_path, Counter(), (x,))
    assert_matches(run(dropped, [x], "--repeat", 3), [3 * x * 2])


def test_an_updated_input_is_not_an_output(tmp_path):
    x = torch.randn(3)
    file = stock_file(tmp_path, Function(lambda x: x.add_(1) * 2), (x.clone(),))
    assert_matches(run(file, [x]), [(x + 1) * 2])
    assert "float32[3], updated" in taper("show", file).stdout


def test_unknown_operators_are_all_named(tmp_path):
    file = stock_file(tmp_path, Function(lambda x: x.sin().cos()), (torch.randn(3),))
    file.write_bytes(file.read_bytes().replace(b"aten::sin", b"mine::one").replace(b"aten::cos", b"mine::two"))
    message = taper("run", file, status=1).stderr
    assert "mine::one.out" in message and "mine::two.out" in message
