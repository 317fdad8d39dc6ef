"""`--target tosa`, run on Arm's reference model and judged by eager PyTorch."""

import itertools
import os
import struct
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from arm_cases import FOR_ALL_TYPES, FOR_FLOATS, export_cases, refusals, steps_off
from arm_tools import operators_in, stand_in, tosa_json
from random_graphs.recorder import record
from torch import nn
from torch.export import Dim

from benchmarks import commands
from helpers import assert_matches, check, export, load_tensors, run, taper

NEAREST_MODES = ({"mode": "nearest"}, {"mode": "nearest-exact"})
MODES = (*NEAREST_MODES, {"mode": "bilinear"}, {"mode": "bilinear", "align_corners": True})


def test_every_operator_in_float(tmp_path):
    model = export_cases(tmp_path, FOR_ALL_TYPES | FOR_FLOATS)
    program = model.compile(target="tosa")
    assert refusals(program) == {}
    assert "reference model" in program.summary
    assert_matches(program.run(), model.eager())


def test_every_operator_in_int8_is_within_one_step(tmp_path):
    program = export_cases(tmp_path, FOR_ALL_TYPES, torch.int8).compile("--no-verify", target="tosa")
    assert refusals(program) == {}
    assert {name: steps for name, steps in steps_off(program, FOR_ALL_TYPES).items() if steps > 1} == {}


def test_every_operator_in_int16(tmp_path):
    program = export_cases(tmp_path, FOR_ALL_TYPES, torch.int16).compile("--no-verify", target="tosa")
    assert refusals(program) == {}
    # A 15-bit multiplier is off by up to 2^-15, which is one more step at full scale.
    allowed = dict.fromkeys(FOR_ALL_TYPES, 2)
    # The pieces of the table for exp are 12/256 wide, so they are off by (12/256)^2 / 8 of 32767 steps.
    allowed |= dict.fromkeys(("softmax", "softmax_channels"), 2 + 9)
    for name, case in zip(FOR_ALL_TYPES, program.model.module.cases.values(), strict=True):
        input_steps = case.grids[0][0] / case.grids[-1][0]
        # A table's pieces span 128 input steps. A kink in one, or saturation, costs a quarter of that for each unit
        # that the slope changes, and no slope here changes by over 1.5.
        if name in ("silu", "gelu", "gelu_tanh", "hardswish", "hardsigmoid", "leaky_relu", "elu"):
            allowed[name] += 32 * 1.5 * input_steps
        # An average pool rounds to its input's grid first.
        if name in ("avg_pool", "avg_pool_uncounted", "adaptive_pool"):
            allowed[name] += input_steps / 2
    assert {name: steps for name, steps in steps_off(program, FOR_ALL_TYPES).items() if steps > allowed[name]} == {}


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.Hardswish())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Hardsigmoid())
        self.head = nn.Conv2d(32, 8, 1)

    def forward(self, x):
        x = self.stem(x)
        return F.interpolate(self.head(torch.cat([x * self.gate(x), x], 1)), scale_factor=2, mode="bilinear")


def test_images_are_transposed_only_at_the_ends(tmp_path):
    check(tmp_path, Network(), [torch.randn(1, 3, 16, 12)], "--artifacts", tmp_path, target="tosa")
    operators = operators_in(tmp_path / "partition_0.tosa")
    assert [index for index, name in enumerate(operators) if name == "TRANSPOSE"] == [0, len(operators) - 1]


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
def test_a_transformer_is_one_integer_partition(tmp_path, scheme):
    layer = nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True, norm_first=True)
    model = export(tmp_path, layer, [torch.randn(1, 20, 32)])
    program = model.compile("--quantize", scheme, "--artifacts", tmp_path, target="tosa")
    assert (len(program.report["partitions"]), program.report["fallbacks"]) == (1, [])
    assert "FP32" not in {tensor["type"] for tensor in tosa_json(tmp_path / "partition_0.tosa")["tensors"]}
    # The quantizer measured the same graph with each operator in float. Integers may double that noise at most.
    (actual,), (expected,) = program.run(), model.eager()
    (output,) = program.report["quantization"][0]["outputs"]
    assert 20 * torch.log10(expected.norm() / (actual - expected).norm()) > output["snr_db"] - 3


def test_one_file_runs_at_several_sizes(tmp_path):
    sizes = {0: Dim("n", max=4), 2: 2 * Dim("h", min=2, max=64), 3: 2 * Dim("w", min=2, max=64)}
    others = [[torch.randn(1, 3, 4, 30)], [torch.randn(3, 3, 22, 6)]]
    inputs, flags = [torch.randn(2, 3, 16, 12)], ("--artifacts", tmp_path)
    program = check(tmp_path, Network(), inputs, *flags, target="tosa", dynamic_shapes=(sizes,), more_inputs=others)
    assert program.report["fallbacks"] == []
    assert tosa_json(tmp_path / "partition_0.tosa")["tensors"][0]["shape"] == [-1, 3, -1, -1]

    quantized = program.model.compile("--quantize", "int8", target="tosa")
    portable = program.model.compile("--quantize", "int8", target="portable")
    assert quantized.report["fallbacks"] == []
    for case in others:
        (actual,), (peer,), (expected,) = quantized.run(case), portable.run(case), program.model.eager(case)
        assert (actual - expected).norm() < 3 * (peer - expected).norm()


class Resizes(nn.Module):
    def __init__(self, cases):
        super().__init__()
        self.cases = cases

    def forward(self, *images):
        return [F.interpolate(image, **case) for image, case in zip(images, self.cases, strict=True)]


def sweep_resizes(folder, sizes, targets):
    """Returns the reasons of those that fell back. All must be right."""
    cases = list(itertools.product(sizes, targets, MODES))
    images = [torch.randn(1, 1, *size) for size, _, _ in cases]
    module = Resizes([target | mode for _, target, mode in cases])
    record(folder / "model.pt2", module, images)
    done = taper("compile", folder / "model.pt2", "--target", "tosa", "--no-verify")
    for actual, expected, case in zip(run(folder / "model.pte", images), module(*images), cases, strict=True):
        torch.testing.assert_close(
            actual, expected, rtol=0, atol=0 if case[2] in NEAREST_MODES else 2e-5, msg=str(case)
        )
    return done.stdout


def test_resize_is_exact_by_size_and_by_factor(tmp_path):
    targets = [{"size": size} for size in ((1, 12), (7, 3), (20, 9))]
    targets += [{"scale_factor": factor} for factor in (1.5, 2, (3, 0.75), (1.3, 2.5), (1.05, 2.1))]
    assert "fallbacks" not in sweep_resizes(tmp_path, [(7, 7), (1, 8), (12, 5)], targets)


def test_resize_falls_back_where_pytorch_rounds_differently(tmp_path):
    assert "14 to 46, PyTorch's float32 arithmetic picks" in sweep_resizes(tmp_path, [(14, 2)], [{"size": (46, 41)}])


@pytest.mark.full
def test_resize_at_every_small_size(tmp_path):
    targets = [{"size": (size, 49 - size)} for size in range(1, 49)]
    sweep_resizes(tmp_path, [(size, 33 - size) for size in range(1, 33)], targets)


def test_dynamic_resizes_are_constant_or_computed_or_refused(tmp_path):
    constant = [{"scale_factor": 3} | mode for mode in MODES[:3]]
    varying = [{"scale_factor": 1.5} | mode for mode in MODES] + [{"size": (8, 16)} | mode for mode in MODES]
    module = Resizes(constant + varying)

    def images(*size):
        return [torch.randn(1, 2, *size)] * len(module.cases)

    sizes = {2: Dim("h", min=4, max=24), 3: Dim("w", min=4, max=24)}
    model = export(tmp_path, lambda x: module(*[x] * len(module.cases)), images(6, 8)[:1], dynamic_shapes=[sizes])
    plain, draft = model.compile(target="tosa"), model.compile("--tosa-version", "1.1", target="tosa")
    assert draft.report["fallbacks"] == []
    assert len(plain.report["fallbacks"]) == len(varying)
    assert all("--tosa-version 1.1" in each["reason"] for each in plain.report["fallbacks"])
    for program, size in itertools.product((plain, draft), ((7, 7), (24, 5))):
        inputs = images(*size)[:1]
        assert_matches(program.run(inputs), model.eager(inputs))


def test_the_draft_computes_sizes_for_windows_slices_and_views(tmp_path):
    weight = torch.randn(4, 3, 3, 3)

    def function(x):
        y = F.max_pool2d(F.conv2d(x, weight, None, 2, 1), 2)
        return y.flatten(2), x[:, 1:, :-1]

    sizes = [{2: Dim.AUTO, 3: Dim.AUTO}]
    others = [[torch.randn(1, 3, 13, 22)], [torch.randn(1, 3, 18, 15)]]
    inputs, flags = [torch.randn(1, 3, 16, 20)], ("--tosa-version", "1.1")
    program = check(tmp_path, function, inputs, *flags, target="tosa", dynamic_shapes=sizes, more_inputs=others)
    assert program.report["fallbacks"] == []
    assert all("--tosa-version 1.1" in reason for reason in refusals(program.model.compile(target="tosa")).values())


def test_a_fractional_factor_is_constant_for_sizes_that_it_divides(tmp_path):
    program = check(
        tmp_path,
        lambda x: F.interpolate(x, scale_factor=1.5, mode="bilinear"),
        [torch.randn(1, 2, 6, 7)],
        target="tosa",
        dynamic_shapes=[{2: 2 * Dim("h", min=2, max=50)}],
        more_inputs=[[torch.randn(1, 2, 14, 7)]],
    )
    assert program.report["fallbacks"] == []


def test_a_missing_or_broken_reference_model_is_reported(tmp_path):
    model = export(tmp_path, torch.relu, [torch.randn(3)])
    bare = {"TAPER_HOME": str(tmp_path / "nothing"), "PATH": ""}
    done = taper("compile", model.path, "--target", "tosa", env=bare)
    assert "not verified" in done.stderr
    assert "taper setup tosa" in done.stderr
    crashing = stand_in(tmp_path, "tosa_reference_model", "kill -SEGV $$")
    assert "crashed" in taper("run", model.path, "--target", "tosa", env=crashing, status=1).stderr
    assert "--tosa-version is for tosa" in model.refusal("--tosa-version", "1.1", status=2)
    assert "expected 1.0 or 1.1" in model.refusal("--tosa-version", "2", target="tosa", status=2)


def test_a_damaged_or_newer_graph_is_refused_at_load(tmp_path):
    program = export(tmp_path, torch.relu, [torch.randn(3)]).compile("--artifacts", tmp_path, target="tosa")
    whole, graph = program.path.read_bytes(), (tmp_path / "partition_0.tosa").read_bytes()

    def first_field(table):
        vtable = table - struct.unpack_from("<i", graph, table)[0]
        return table + struct.unpack_from("<H", graph, vtable + 4)[0]

    def follow(offset):
        return offset + struct.unpack_from("<I", graph, offset)[0]

    major = first_field(follow(first_field(follow(0))))
    for changed, message in (
        (b"\xff" * 4 + graph[4:], "damaged"),
        (graph[:major] + b"\2" + graph[major + 1 :], "TOSA 2.0"),
    ):
        program.path.write_bytes(whole.replace(graph, changed))
        assert message in taper("bench", program.path, status=1).stderr


@pytest.mark.full
@pytest.mark.parametrize("name", ["mobilenet_v2", "mobilenet_v3_small", "resnet18", "lraspp", "deit_tiny"])
def test_whole_models_are_one_partition(name, tmp_path):
    folder = commands.exported(Path(os.environ.get("TAPER_MODELS", tmp_path)) / name)
    inputs, program = load_tensors(folder.path, "input"), tmp_path / "model.pte"

    def error(*flags):
        summary = taper("compile", folder.archive, "-o", program, "--no-verify", *flags).stdout
        assert "tosa" not in flags or ("in 1 partition to tosa" in summary and "fallbacks" not in summary)
        return folder.error_of([output.numpy() for output in run(program, inputs)])

    assert error("--target", "tosa") <= folder.tolerance
    # Every activation is rounded here, and for the CPU only those that a layer reads.
    bound = 3 * error("--quantize", "int8")
    found = error("--target", "tosa", "--quantize", "int8")
    if name == "deit_tiny":
        # Its class token is about one int8 step (docs/arm.md), so each operator is judged, and the output in 16 bits.
        taper("compare", folder.archive, program)
        found = error("--target", "tosa", "--quantize", "int16x8")
    assert found <= bound
