"""Whole models for Neutron: networks, archives that PyTorch quantized, and random graphs."""

import json

import numpy as np
import pytest
import torch
from neutron import networks
from neutron.litert import quantize, steps_between, to_tflite
from random_graphs.compare import Setup, saved
from random_graphs.generator import generate
from random_graphs.graph import Batch
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from benchmarks.neutron import nxp_quantizer
from helpers import Model, export, taper


def error_of(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize(
    "make",
    [
        networks.keyword_ds_cnn,
        networks.resnet8,
        networks.mobilenet_v1_quarter,
        networks.dense_autoencoder,
        pytest.param(networks.mobilenet_v2, marks=pytest.mark.full),
        pytest.param(networks.resnet18, marks=pytest.mark.full),
    ],
)
def test_a_network_is_one_partition(tmp_path, make):
    module, shape = make()
    x = torch.randn(shape)
    model = export(tmp_path, networks.with_statistics(module, shape), [x])
    program, (partition,) = to_tflite(model, "--quantize", "int8")
    assert program.report["fallbacks"] == []
    assert partition.operators().count("TRANSPOSE") == (len(shape) == 4 and shape[1] > 1)
    assert partition.dead_tensors() == set()

    # Random weights amplify rounding, so the yardstick is the same quantized graph on the float kernels.
    reference, _ = to_tflite(model, "--quantize", "int8", "--no-verify", "--min-acc-module-size", "100000")
    (expected,), (of_another_input,) = model.eager(), model.eager([3 * x.flip(-1)])
    allowed = 2 * error_of(reference.run()[0], expected) + 0.02  # And a step or two of the output.
    assert allowed < error_of(of_another_input, expected)
    for (found,) in (partition.run_in_float([x]), program.run()):
        assert error_of(found, expected) < allowed


def xnnpack_quantizer():
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack

    return xnnpack.XNNPACKQuantizer().set_global(xnnpack.get_symmetric_quantization_config(is_per_channel=True))


def quantized_archive(folder, module, x, quantizer):
    """Quantized by PT2E, and then decomposed."""
    observed = prepare_pt2e(torch.export.export(module.eval(), (x,)).module(), quantizer())
    observed(x)
    model = Model(folder / "model.pt2", convert_pt2e(observed), (x,), {})
    torch.export.save(torch.export.export(model.module, (x,)).run_decompositions(), model.path)
    return model


def worst_steps(model, program, partition):
    """Of LiteRT and of the host, from eager PyTorch's run of the quantized module."""
    (expected,), (port,) = model.eager(), partition.outputs
    found = partition.run(model.inputs)[0], quantize(program.run()[0], port)
    return max(steps_between(integers, expected, port) for integers in found)


def delegated_sources(program):
    return {name for partition in program.report["partitions"] for name in partition["nodes"]}


@pytest.mark.parametrize(
    ("quantizer", "layers"),
    [
        (nxp_quantizer, lambda: [nn.Linear(8, 6)]),
        (xnnpack_quantizer, lambda: [nn.Linear(8, 6, bias=False)]),
        (xnnpack_quantizer, lambda: [nn.Linear(8, 6), nn.ReLU()]),
    ],
    ids=["NXP's", "no bias", "ReLU"],
)
def test_the_views_around_a_linear_layer_get_clusters_of_their_own(tmp_path, quantizer, layers):
    model = quantized_archive(tmp_path, nn.Sequential(*layers()), torch.randn(2, 5, 8), quantizer)
    program, (partition,) = to_tflite(model)
    assert partition.operators() == ["RESHAPE", "FULLY_CONNECTED", "RESHAPE"]
    assert program.report["operators"]["quantized_decomposed.quantize_per_tensor"] == 4
    assert {"view", "view_1"} <= delegated_sources(program)
    assert worst_steps(model, program, partition) <= 1

    without_views, (partition,) = to_tflite(model, "--skip-delegate-node-ops", "aten.view")
    assert partition.operators() == ["FULLY_CONNECTED"]
    assert not {"view", "view_1"} & delegated_sources(without_views)
    assert torch.equal(without_views.run()[0], program.run()[0])


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"), nn.PReLU(8))
        self.head = nn.Linear(8, 6)

    def forward(self, x):
        return self.head(self.stem(x).flatten(2).transpose(1, 2))


@pytest.mark.parametrize("batch", [1, 2])
def test_operators_that_were_decomposed_are_whole_again(tmp_path, batch):
    model = quantized_archive(tmp_path, Tokens(), torch.randn(batch, 3, 6, 5), nxp_quantizer)
    program, (partition,) = to_tflite(model)
    assert [each["op"] for each in program.report["fallbacks"] if "quantize" not in each["op"]] == []
    assert {"PRELU", "FULLY_CONNECTED"} <= set(partition.operators())
    assert error_of(partition.run_in_float(model.inputs)[0], model.eager()[0]) < 0.02


def test_pools_and_a_convolution_over_one_axis_are_delegated_with_their_views(tmp_path):
    layers = nn.Conv1d(3, 8, 3), nn.ReLU(), nn.MaxPool1d(2), nn.AvgPool1d(3), nn.Flatten(), nn.Linear(24, 4)
    model = quantized_archive(tmp_path, nn.Sequential(*layers), torch.randn(2, 3, 20), nxp_quantizer)
    program, (partition,) = to_tflite(model)
    assert [each["op"] for each in program.report["fallbacks"] if "quantize" not in each["op"]] == []
    assert error_of(partition.run_in_float(model.inputs)[0], model.eager()[0]) < 0.02


@pytest.mark.parametrize(
    ("layers", "shape"),
    [(lambda: [nn.Conv2d(3, 8, 3), nn.Sigmoid()], (1, 3, 12, 12)), (lambda: [nn.Linear(16, 32), nn.Tanh()], (20, 16))],
    ids=["sigmoid", "tanh"],
)
def test_the_input_of_a_saturating_function_has_its_own_range(tmp_path, layers, shape):
    model = quantized_archive(tmp_path, nn.Sequential(*layers()), 4 * torch.randn(shape), nxp_quantizer)
    program, (partition,) = to_tflite(model)
    assert {"LOGISTIC", "TANH"} & set(partition.operators())
    # 255 inputs cannot resolve the steepest part of 256 outputs to one step.
    assert worst_steps(model, program, partition) <= 2


def test_compare_sees_inside_a_partition_and_finds_a_wrong_weight(tmp_path):
    module = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.Tanh(), nn.Conv2d(8, 4, 1))
    model = export(tmp_path, module, [torch.randn(1, 3, 10, 9)])
    program, (partition,) = to_tflite(model, "--quantize", "int8")
    gaps = tmp_path / "gaps.json"
    taper("compare", model.path, program.path, "--json", gaps)
    rows = {row["node"]: row["snr_db"] for row in json.loads(gaps.read_text())["rows"]}
    assert min(rows[name] for name in ("relu", "conv2d_1", "tanh", "conv2d_2")) > 25

    second = [op for op, name in zip(partition.graph.operators, partition.operators(), strict=True) if "CONV" in name][
        1
    ]
    weight = bytes(partition.model.buffers[partition.graph.tensors[second.inputs[1]].buffer].data)
    program.path.write_bytes(program.path.read_bytes().replace(weight, weight[::-1]))
    taper("compare", model.path, program.path, "--json", gaps, status=3)
    assert json.loads(gaps.read_text())["first_divergence"] == "conv2d_1"


@pytest.mark.parametrize("first", [0, 40, *(pytest.param(n, marks=pytest.mark.full) for n in range(80, 400, 40))])
def test_random_graphs(tmp_path, first):
    """`compare` judges each operator on the host, and LiteRT must take each partition."""
    model = saved(Batch([generate(seed) for seed in range(first, first + 40)]), tmp_path, Setup(record=True))
    (samples := tmp_path / "samples").mkdir()
    np.savez(samples / "sample.npz", *model.inputs)
    program, partitions = to_tflite(model, "--quantize", "int8", "--calibration", samples, "--no-verify")
    taper("compare", model.path, program.path, "--input", samples / "sample.npz")
    assert partitions
    for partition in partitions:
        assert partition.dead_tensors() == set()
        outputs = partition.run([torch.rand(tuple(port["shape"])) for port in partition.inputs])
        assert [list(found.shape) for found in outputs] == [list(port["shape"]) for port in partition.outputs]
