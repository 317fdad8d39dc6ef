"""The TensorRT target with no GPU: ONNX Runtime's CPU judges the numbers, and NVIDIA's builder judges the models."""

import copy
import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from operator_cases import GROUPS, Group, assert_group_matches
from torch import nn
from torch.export import Dim

from benchmarks import commands
from benchmarks.models import MODELS
from helpers import assert_matches, export, input_flags, load_tensors, run, taper

ON_CPU = "--tensorrt-on-cpu"
DUMP = "--dump-intermediate-outputs"
# In CI's time, and with no weights to download.
SMALL_MODELS = ("mobilenet_v3_small", "deit_tiny")


def compiled(model, *flags):
    """The program, and its folder of artifacts."""
    folder = model.path.parent / f"artifacts_{len(list(model.path.parent.glob('artifacts_*')))}"
    return model.compile("--artifacts", folder, *flags, target="tensorrt"), folder


def subnets(program):
    return [partition for partition in program.report["partitions"] if partition["backend"] == "tensorrt"]


def reasons(program):
    return {fallback["node"]: fallback["reason"] for fallback in program.report["fallbacks"]}


def checked_models(folder):
    """The subnets, which ONNX's checker accepts and in which every name is unique."""
    models = [onnx.load(path) for path in sorted(folder.glob("*.onnx"))]
    for model in models:
        onnx.checker.check_model(model, full_check=True)
        for named in (model.graph.node, [*model.graph.input, *model.graph.output]):
            assert len({item.name for item in named}) == len(named)
    return models


def assert_engines_build(model, program, *flags):
    """NVIDIA's builder takes every node that the split without it delegated."""
    built, folder = compiled(model, "--build-engines", *flags)
    assert [why for why in reasons(built).values() if "TensorRT's parser" in why or "TensorRT's builder" in why] == []
    assert len(list(folder.glob("*.engine"))) == len(subnets(built)) >= len(subnets(program)) > 0


def relative_error(actual, expected):
    return max(((found - wanted).norm() / wanted.norm()).item() for found, wanted in zip(actual, expected, strict=True))


def network():
    layers = [
        nn.Conv2d(3, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 16, 3, groups=4),
        nn.Hardswish(),
    ]
    return nn.Sequential(*layers, nn.Flatten(2), nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 8))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("small"), network(), [torch.randn(2, 3, 12, 12)])


# Each has one ONNX form, or one branch of the writer.
DELEGATED = [
    lambda x: (-x, x.abs(), x.sign(), x.floor(), x.ceil(), x.round(), x.trunc(), x.erf(), x.exp(), x.expm1()),
    lambda x: (x.sin(), x.cos(), x.tan(), x.atan(), x.sinh(), x.cosh(), x.tanh(), x.asinh(), (x * 1e-6).expm1()),
    lambda p: (p.log(), p.log2(), p.log10(), p.log1p(), (p * 1e-6).log1p(), p.sqrt(), p.rsqrt(), p.reciprocal()),
    lambda p, y: (
        p.asin(),
        p.acos(),
        p.atanh(),
        (p + 1).acosh(),
        p**y,
        y % p,
        y.fmod(p),
        y.div(p, rounding_mode="trunc"),
    ),
    lambda x: (x.relu(), x.sigmoid(), F.silu(x), F.hardsigmoid(x), F.hardswish(x), F.elu(x, 0.3), F.leaky_relu(x, 0.2)),
    lambda x, v: (F.gelu(x), F.gelu(x, approximate="tanh"), F.prelu(x, v[:4]), x.softmax(1), x.log_softmax(0)),
    lambda odd: (odd.clamp(min=0.2), odd.clamp(max=1.0), odd.clamp(-1, 1), odd != odd),
    lambda x, y, s: (x + y, x - s, x * y, x / y, x.minimum(y), x.maximum(y), x < y, x <= y, x > s, x >= y, x == y),
    lambda i, j: (i + j, i * j, i // j, i % j, i.fmod(j), i.div(j, rounding_mode="trunc"), i.abs(), i.int(), i.float()),
    lambda mask, y, i: (
        mask & (y > 0),
        mask | (y > 0),
        mask ^ (i > 0),
        ~mask,
        mask.where(y > 0, ~mask),
        y.where(mask, 2),
    ),
    lambda x, mask: (x.sum((0, 2)), x.mean(1), x.amax(2), x.amin(), x.prod(1), x.cumsum(1), mask.any(1), mask.sum()),
    lambda odd: (odd.amax(), odd.amin(), odd.argmax(), odd.argmin(), odd.topk(3), odd[:7].amax(), odd[:7].argmin()),
    lambda x, ties: (x.argmax(1), ties.argmin(1), x.topk(2), x.topk(3, 1, largest=False)),
    lambda x, y: (
        x.permute(2, 0, 1),
        x[:, 1:, ::2],
        y.expand(2, 4, 6),
        torch.cat([x[0], y]),
        F.pad(x, (1, 2), value=3),
    ),
    lambda x, y: (x.slice_scatter(y[None], 0, 1, 2), x.slice_scatter(x[..., :3], 2, 1, 6, 2)),
    lambda y, rows, places: (F.embedding(rows, y), y.index_select(1, rows), y.gather(0, places), y[:, rows - 2]),
    lambda image, rows: (image[:, rows, rows - 3], image[:, rows, :, rows[:, None]]),
    lambda x, v: (
        x.index_copy(1, torch.tensor([2]), x[:, :1] + 1),
        x.index_put((torch.tensor([2, 0]), torch.tensor([-1, 1])), v),
    ),
    lambda y, v: y.scatter(1, y.argmax(1, keepdim=True), v[:4, None]),
    lambda x, y, v: (F.linear(x, y, v[:4]), F.linear(y, y), F.linear(v, y), x @ y.T, x @ x.mT),
    lambda x, v: (F.layer_norm(x, (6,), v, v), F.layer_norm(x, (4, 6)), F.rms_norm(x, (6,), v), F.group_norm(x, 2)),
    lambda image, mask: F.scaled_dot_product_attention(
        image[:, :, :4], image[:, :2, :6], image[:, 2:, :6], mask & mask[:, :1], enable_gqa=True
    ),
    lambda image: F.scaled_dot_product_attention(image, image, image, is_causal=True),
    lambda image: (
        F.max_pool2d(image, 3, 2, 1),
        F.max_pool2d(image, 2, ceil_mode=True),
        F.max_pool2d(image, 2, 2, 1, ceil_mode=True),
    ),
    lambda image: [
        F.avg_pool2d(image, 3, (3, 2), 1, ceil, counts) for ceil in (False, True) for counts in (False, True)
    ],
    lambda image: [
        F.avg_pool2d(image, 4, 2, 1, True, counts, divisor) for counts in (False, True) for divisor in (None, 5)
    ],
    lambda image: [F.adaptive_avg_pool2d(image, size) for size in (1, (7, 3), (3, 4))],
    lambda image: [F.interpolate(image, (10, 5), mode="bilinear", align_corners=align) for align in (False, True)],
    lambda image: (
        F.interpolate(image, scale_factor=2),
        F.interpolate(image, (10, 5)),
        F.interpolate(image, scale_factor=1.7),
        F.interpolate(image[..., :2, :2], (2, 82)),  # PyTorch repeats the first column 42 times.
    ),
    lambda image, grid: [
        F.grid_sample(image, grid, "bilinear", mode, mode == "border") for mode in ("zeros", "border", "reflection")
    ],
]


class Convolutions(nn.Module):
    def __init__(self):
        super().__init__()
        self.line = nn.Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2)
        self.plane = nn.Conv2d(4, 4, (3, 2), padding=(1, 0), groups=4, bias=False)
        self.space = nn.Conv3d(2, 3, 2, stride=(1, 2, 1))
        self.up = nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=(1, 0), groups=2)

    def forward(self, x, image, volume):
        return self.line(x), self.plane(image), self.space(volume), self.up(image)


def test_every_onnx_form_is_right_and_builds(tmp_path):
    group = Group(DELEGATED)
    model = export(tmp_path, group, group.inputs)
    program, folder = compiled(model)
    assert (reasons(program), len(checked_models(folder))) == ({}, 1)
    assert_group_matches(program.run(None, ON_CPU), group.expected())
    assert_engines_build(model, program)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_the_artifact_is_the_source_in_onnx_runtime(tmp_path, dtype):
    inputs = [torch.randn(shape).to(dtype) for shape in [(3, 4, 9), (2, 4, 7, 9), (2, 2, 5, 6, 7)]]
    model = export(tmp_path, Convolutions().to(dtype), inputs)
    program, folder = compiled(model)
    session = onnxruntime.InferenceSession(folder / "partition_0.onnx")
    outputs = session.run(None, {f"input_{index}": tensor.numpy() for index, tensor in enumerate(inputs)})
    assert_matches([torch.from_numpy(output) for output in outputs], model.eager())
    assert "ONNX Runtime's CPU stands in for TensorRT" in program.report["verified"][0]
    assert_engines_build(model, program)


@pytest.mark.full
@pytest.mark.parametrize("name", GROUPS)
def test_every_operator_is_right_or_falls_back(tmp_path, name):
    group = Group(GROUPS[name])
    program, folder = compiled(export(tmp_path, group, group.inputs), "--max-dynamic-size", 100)
    checked_models(folder)
    assert_group_matches(program.run(None, ON_CPU), group.expected())


def test_what_tensorrt_lacks_falls_back_with_the_reason(tmp_path):
    def function(x, i):
        return F.max_pool2d(x, 2, dilation=2), x.double().exp(), i & 6, x[x > 0].exp(), x.atan2(x + 1)

    model = export(tmp_path, function, [torch.randn(1, 2, 6, 6), torch.arange(5)])
    program, _ = compiled(model)
    for part in ("has no dilation", "no float64", "has no BitwiseAnd", "depends on data", "no ONNX form of aten.atan2"):
        assert any(part in reason for reason in reasons(program).values()), part
    assert_matches(program.run(None, ON_CPU), model.eager())


def test_repeated_outputs_and_a_returned_input(tmp_path):
    def function(x):
        y = x.relu()
        return y, y.sin(), y, x, y

    model = export(tmp_path, function, [torch.randn(4)])
    program, folder = compiled(model)
    assert [(subnet["outputs"], subnet["replacement_map"]) for subnet in subnets(program)] == [(2, [0, 1, 0, 0])]
    assert [output.name for output in checked_models(folder)[0].graph.output] == ["output_0", "output_1"]
    assert_matches(program.run(None, ON_CPU), model.eager())
    assert_engines_build(model, program)


def test_duplicates_that_passes_make_feed_different_subnets(tmp_path):
    def function(x):
        first, second, third = x.exp(), x.exp(), x.exp().view(-1).view(2, 3)
        return ((x.exp().sin() + first).sin() * second).cos(), third

    model = export(tmp_path, function, [torch.randn(2, 3)])
    program, folder = compiled(model, "--skip-delegate-node-ops", "aten.sin")
    assert [subnet["replacement_map"] for subnet in subnets(program)] == [[0, 0, 0, 0], [0], [0]]
    assert [len(subnet.graph.output) for subnet in checked_models(folder)] == [1, 1, 1]
    assert_matches(program.run(None, ON_CPU), model.eager())

    program, _ = compiled(model, "--skip-delegate-node-ops", "aten.sin", "--min-acc-module-size", 2)
    assert [subnet["nodes"] for subnet in subnets(program)] == [["mul", "cos"]]
    assert_matches(program.run(None, ON_CPU), model.eager())


def test_an_output_that_the_writer_finds_to_be_an_input(tmp_path):
    model = export(tmp_path, lambda i: (i.floor(), i.trunc(), i + 1), [torch.arange(4)])
    program, folder = compiled(model)
    checked_models(folder)
    assert_matches(program.run(None, ON_CPU), model.eager())
    assert_engines_build(model, program)


class Sequences(nn.Module):
    def __init__(self):
        super().__init__()
        self.positions = nn.Parameter(torch.randn(40, 8))
        self.mix = nn.Linear(8, 8)

    def forward(self, x):
        batch, length, _ = x.shape
        y = self.mix(x + self.positions[:length]).view(batch, length, 2, 4).transpose(1, 2)
        y = F.scaled_dot_product_attention(y, y, y, is_causal=True)
        return y.reshape(batch * 2, -1), torch.full((length // 2, batch), length), torch.cat([x, x], 1)[:, 1::3]


@pytest.fixture(scope="module")
def sequences(tmp_path_factory):
    torch.manual_seed(0)
    shapes = [{0: Dim("batch", min=1, max=4), 1: Dim.DYNAMIC(min=4, max=32)}]
    return export(tmp_path_factory.mktemp("sequences"), Sequences(), [torch.randn(2, 9, 8)], dynamic_shapes=shapes)


def profile_in(folder):
    return json.loads((folder / "partition_0.profile.json").read_text())


def test_dynamic_sizes_become_a_profile(sequences):
    program, folder = compiled(sequences)
    assert (reasons(program), len(checked_models(folder))) == ({}, 1)
    assert profile_in(folder) == {"input_0": {"min": [1, 4, 8], "opt": [2, 9, 8], "max": [4, 32, 8]}}
    for shape in [(1, 4, 8), (3, 11, 8), (4, 32, 8)]:
        inputs = [torch.randn(shape)]
        assert_matches(program.run(inputs, ON_CPU), sequences.eager(inputs))
    assert_engines_build(sequences, program)


def test_the_best_size_is_an_option(sequences, small):
    length = re.search(r"float32\[\w+, (\w+), 8\]", taper("show", sequences.path).stdout)[1]
    assert profile_in(compiled(sequences, "--optimal-sizes", f"3,{length}=20")[1])["input_0"]["opt"] == [3, 20, 8]
    for sizes, message in [("20", "outside the range"), ("t=4", "no size 't'"), ("big", "expected a size")]:
        assert message in sequences.refusal("--optimal-sizes", sizes, target="tensorrt", status=2)
    assert "no dynamic sizes" in small.refusal("--optimal-sizes", 2, target="tensorrt", status=2)
    assert "--build-engines is for tensorrt" in small.refusal("--build-engines", status=2)


def test_a_size_needs_a_bound_and_a_tensor_that_has_it(tmp_path):
    def function(x, y):
        return y.exp().expand(x.shape[0], 3), x.sin().cos()

    model = export(tmp_path, function, [torch.randn(5), torch.randn(3)], dynamic_shapes=[{0: Dim.DYNAMIC}, None])
    assert "--max-dynamic-size" in model.refusal(target="tensorrt")
    program, _ = compiled(model, "--skip-delegate-node-ops", "aten.sin,aten.cos", "--max-dynamic-size", 9)
    assert "no tensor in its partition has" in reasons(program)["expand"]
    inputs = [torch.randn(7), torch.randn(3)]
    assert_matches(program.run(inputs, ON_CPU), model.eager(inputs))


def test_a_range_that_starts_at_zero_builds(tmp_path):
    model = export(tmp_path, network(), [torch.randn(2, 3, 12, 12)], dynamic_shapes=[{0: Dim("batch", max=8)}])
    program, folder = compiled(model)
    assert profile_in(folder)["input_0"]["min"] == [0, 3, 12, 12]
    assert_engines_build(model, program)


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(4, 3))
        self.cell = nn.GRU(3, 3)

    def forward(self, x, place):
        self.rows.index_copy_(0, place, x + self.rows.sum(0))
        return torch.cond(x.sum() > 0, torch.sin, torch.exp, [self.cell(self.rows)[0]])


def test_state_and_control_flow(tmp_path):
    model = export(tmp_path, Cache(), [torch.randn(1, 3), torch.tensor([2])])
    program, _ = compiled(model)
    assert (list(reasons(program)), len(subnets(program))) == (["cond"], 3)
    assert_matches(program.run(None, ON_CPU, repeat=3), model.eager(repeat=3))
    assert_engines_build(model, program)


@pytest.mark.parametrize("flags", [(), ("--fp16",)], ids=["float32", "fp16"])
def test_compare_finds_a_wrong_weight_inside_a_subnet(small, tmp_path, flags):
    wrong = copy.deepcopy(small.module)
    wrong[3].weight.data[0] *= 1.5
    program = export(tmp_path, wrong, small.inputs).compile(DUMP, *flags, target="tensorrt")
    assert relative_error(program.run(None, ON_CPU), program.model.eager()) < 4e-3
    taper("compare", small.path, program.path, ON_CPU, DUMP, "--json", tmp_path / "rows.json", status=3)
    assert json.loads((tmp_path / "rows.json").read_text())["first_divergence"] == "conv2d_1"


def initializers_of(model, op, index):
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return [stored[node.input[index]] for node in model.graph.node if node.op_type == op]


def test_fp16(small):
    program, folder = compiled(small, "--fp16")
    (subnet,) = checked_models(folder)
    assert {str(weight.dtype) for op in ("Conv", "Gemm") for weight in initializers_of(subnet, op, 1)} == {"float16"}
    assert [node.op_type for node in subnet.graph.node].count("Cast") == 2
    assert 1e-5 < relative_error(program.run(None, ON_CPU), small.eager()) < 4e-3
    taper("compare", small.path, program.path, ON_CPU)
    assert_engines_build(small, program, "--fp16")


def test_int8_is_symmetric(small):
    program, folder = compiled(small, "--quantize", "int8")
    (subnet,) = checked_models(folder)
    zero_points = initializers_of(subnet, "DequantizeLinear", 2)
    assert len(zero_points) >= 8 and all(point.dtype == "int8" and not point.any() for point in zero_points)
    assert 1e-4 < relative_error(program.run(None, ON_CPU), small.eager()) < 0.03
    assert_engines_build(small, program, "--quantize", "int8")
    # Cut open, it has int8 inputs and outputs.
    assert_engines_build(small, program, "--quantize", "int8", "--skip-delegate-node-ops", "aten.max_pool2d")
    assert "int8" in small.refusal("--quantize", "int16x8", target="tensorrt", status=2)


def test_asymmetric_quantization_falls_back(tmp_path):
    import torch.ao.quantization.fx._decomposed

    def snapped(x, *grid):
        ops = torch.ops.quantized_decomposed
        return ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *grid, torch.int8), *grid, torch.int8)

    model = export(tmp_path, lambda x: (snapped(x, 0.1, 3, -128, 127), snapped(x, 0.2, 0, -4, 5)), [torch.randn(40)])
    program, _ = compiled(model)
    assert set(reasons(program)) == {"quantize_per_tensor", "dequantize_per_tensor"}
    assert all("symmetric" in reason for reason in reasons(program).values())
    assert_matches(program.run(None, ON_CPU), model.eager())


def read_with_torch_tensorrt(blob):
    """Importing the whole package would need standard TensorRT."""
    path = Path(importlib.util.find_spec("torch_tensorrt").origin).with_name("executorch") / "serialization.py"
    spec = importlib.util.spec_from_file_location("torch_tensorrt_serialization", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.deserialize_engine(blob)


def test_torch_tensorrt_reads_the_engine(small):
    from executorch.exir._serialize._program import deserialize_pte_binary

    program, folder = compiled(small, "--build-engines")
    stored = deserialize_pte_binary(program.path.read_bytes()).program
    (delegate,) = stored.execution_plan[0].delegates
    assert (delegate.id, [spec.key for spec in delegate.compile_specs]) == ("TensorRTBackend", ["target_device"])
    engine, metadata = read_with_torch_tensorrt(stored.backend_delegate_data[delegate.processed.index].data)
    assert engine == (folder / "partition_0.engine").read_bytes() and len(engine) > 10_000
    assert [(each.name, each.is_input) for each in metadata.io_bindings] == [("input_0", True), ("output_0", False)]
    maker = f"TensorRT-RTX {metadata.tensorrt_version}"
    assert maker in program.summary
    assert "not verified" in program.report["warnings"][0]
    assert maker in taper("run", program.path, *input_flags(folder, small.inputs), status=1).stderr


def test_the_parsers_refusal_is_the_reason(tmp_path):
    model = export(tmp_path, lambda x: F.max_pool2d(x.exp(), 400, 1).sin(), [torch.randn(1, 1, 401, 401)])
    assert reasons(compiled(model, "--no-verify")[0]) == {}
    program, folder = compiled(model, "--build-engines")
    assert list(reasons(program)) == ["max_pool2d"] and len(list(folder.glob("*.engine"))) == 2
    assert re.match("TensorRT's parser: MaxPool: .*windowSize", reasons(program)["max_pool2d"])


def test_standard_tensorrt_is_preferred_and_a_broken_one_is_an_error(small, tmp_path):
    """Standard TensorRT cannot be installed here, so a module of its name stands in."""
    (tmp_path / "tensorrt.py").write_text("raise RuntimeError('CUDA error 35')")
    words = ["compile", small.path, "-o", tmp_path / "model.pte", "--target", "tensorrt", "--build-engines"]
    env = {"PYTHONPATH": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    message = taper(*words, env=env, status=1).stderr
    assert "builds no engine at all" in message and "CUDA error 35" in message
    (tmp_path / "tensorrt.py").write_text("import time; time.sleep(60)")
    assert "TAPER_TOOL_TIMEOUT" in taper(*words, env=env | {"TAPER_TOOL_TIMEOUT": "1"}, status=1).stderr
    assert not (tmp_path / "model.pte").exists()


def test_splitting_needs_no_vendor_software(small, tmp_path):
    bare = {"TAPER_HOME": str(tmp_path / "empty"), "PATH": str(tmp_path)}
    words = ["compile", small.path, "-o", tmp_path / "model.pte", "--target", "tensorrt"]
    assert "taper setup tensorrt" in taper(*words, "--build-engines", env=bare, status=1).stderr
    assert "not verified" in taper(*words, env=bare).stderr
    assert (tmp_path / "model.pte").read_bytes() == small.compile(target="tensorrt").path.read_bytes()


def test_a_damaged_or_newer_blob_is_refused(small, tmp_path):
    program, folder = compiled(small)
    contents = program.path.read_bytes()
    weight = contents.index((folder / "partition_0.onnx").read_bytes()) + 2000
    blob = contents.index(b"TTRT") - 4
    root = blob + int.from_bytes(contents[blob : blob + 4], "little")
    fields = root - int.from_bytes(contents[root : root + 4], "little", signed=True)
    version = root + int.from_bytes(contents[fields + 4 : fields + 6], "little")
    for place, message in [(weight, "ONNX model is damaged"), (blob + 2, "blob is damaged"), (version, "newer Taper")]:
        (tmp_path / "bad.pte").write_bytes(contents[:place] + bytes([contents[place] ^ 2]) + contents[place + 1 :])
        assert (
            message in taper("run", tmp_path / "bad.pte", ON_CPU, *input_flags(tmp_path, small.inputs), status=1).stderr
        )


def shared_library(path, source):
    subprocess.run(["g++", "-std=c++20", "-shared", "-fPIC", "-x", "c++", source, "-o", path], check=True)
    return path


def test_without_a_gpu_it_fails_and_names_the_option(small, tmp_path):
    words = ["run", small.compile(target="tensorrt").path, *input_flags(tmp_path, small.inputs)]
    # Ahead of any real driver, and not a library.
    (tmp_path / "libcuda.so.1").write_text("")
    message = taper(*words, env={"LD_LIBRARY_PATH": str(tmp_path)}, status=1).stderr
    assert "no NVIDIA driver" in message and ON_CPU in message
    assert "stands in for TensorRT" in taper(*words, ON_CPU).stderr
    compared = taper("compare", small.path, words[1], env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert "stands in for TensorRT" in compared.stderr
    assert "no NVIDIA driver" in taper("doctor", env={"LD_LIBRARY_PATH": str(tmp_path)}).stdout


def test_nvidias_own_provider_loads(small, tmp_path):
    """Over a driver in which every call says that there is no device."""
    folder = Path(re.search(r"NVIDIA's provider .*: (.*)", taper("doctor").stdout)[1])
    needed = subprocess.check_output(["nm", "-Du", *folder.rglob("libonnxruntime_providers_*.so")], text=True)
    source = tmp_path / "driver.cpp"
    for library, prefix in [("libcuda.so.1", "cu"), ("libnvidia-ml.so.1", "nvml")]:
        names = re.findall(rf" ({prefix}[A-Z]\w+)", needed)
        source.write_text("".join(f'extern "C" int {name}() {{ return 100; }}' for name in names))
        shared_library(tmp_path / library, source)
    done = taper("run", small.path, "--target", "tensorrt", env={"LD_LIBRARY_PATH": str(tmp_path)}, status=1)
    assert "finds no RTX GPU" in done.stderr


def test_engines_are_cached_by_model_profile_library_and_gpu(sequences, tmp_path):
    """A mock provider shows which calls Taper makes. It proves nothing about TensorRT."""
    empty = shared_library(tmp_path / "libcuda.so.1", os.devnull)
    for name in ("libcudart.so.13", "libtensorrt_rtx.so.1", "libtensorrt_onnxparser_rtx.so.1"):
        (tmp_path / name).write_bytes(empty.read_bytes())
    env = {
        "LD_LIBRARY_PATH": str(tmp_path),
        "TAPER_HOME": str(tmp_path),
        "TAPER_TENSORRT_PROVIDER": str(tmp_path),
        "TAPER_ONNXRUNTIME": str(shared_library(tmp_path / "mock.so", Path(__file__).with_name("mock_provider.cpp"))),
        "REAL_ONNXRUNTIME": str(next(Path(onnxruntime.__file__).with_name("capi").glob("libonnxruntime.so.*"))),
        "GPU": "1",
    }

    def calls(program, status=0, **changes):
        flags = input_flags(tmp_path, sequences.inputs)
        return taper("run", program.path, *flags, "--output-dir", tmp_path, env=env | changes, status=status).stderr

    program = sequences.compile(target="tensorrt")
    first = calls(program)
    for part in (
        "builds",
        "nv_profile_max_shapes=input_0:4x32x8",
        "session.disable_cpu_ep_fallback=1",
        "telemetry=off",
    ):
        assert part in first
    assert "builds" not in calls(program)
    assert_matches(load_tensors(tmp_path), sequences.eager())
    next(tmp_path.glob("tensorrt-engines/*/engine.onnx")).write_text("damaged")
    assert "builds" in calls(program)
    assert "builds" in calls(program, GPU="2")
    assert "builds" in calls(sequences.compile("--fp16", target="tensorrt"))
    assert "builds" in calls(sequences.compile("--optimal-sizes", 4, target="tensorrt"))
    (tmp_path / "libtensorrt_rtx.so.1").rename(tmp_path / "libtensorrt_rtx.so.2")
    assert "builds" in calls(program)
    assert "no RTX GPU" in calls(program, status=1, GPU="0")


@pytest.mark.parametrize(
    "name", [name if name in SMALL_MODELS else pytest.param(name, marks=pytest.mark.full) for name in MODELS]
)
def test_a_whole_model_is_one_subnet_that_is_right_and_builds(name, tmp_path):
    folder = commands.exported(Path(os.environ.get("TAPER_MODELS", tmp_path)) / name)
    program, report = tmp_path / "model.pte", tmp_path / "report.json"
    for flags in (["--build-engines"], []):
        taper(
            "compile", folder.archive, "-o", program, "--target", "tensorrt", "--report", report, "--no-verify", *flags
        )
        found = json.loads(report.read_text())
        assert ([partition["backend"] for partition in found["partitions"]], found["fallbacks"]) == (["tensorrt"], [])
    outputs = run(program, load_tensors(folder.path, "input"), ON_CPU)
    assert folder.error_of([output.numpy() for output in outputs]) <= folder.tolerance
