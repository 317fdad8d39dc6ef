"""The Qualcomm target, with Qualcomm's own compiler and its x86 simulator."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from benchmarks import commands
from benchmarks.qualcomm_tables import TOLERANCES
from helpers import assert_matches, export, input_flags, load_tensors, run, taper

CHIP = ("--soc-model", "SM8650")
QNN = ("--target", "qnn", *CHIP)


def compiled(model, *flags):
    return model.compile(*CHIP, *flags, target="qnn")


def error_of(actual, expected):
    """The worst output's relative L2 distance."""
    assert [(each.dtype, each.shape) for each in actual] == [(each.dtype, each.shape) for each in expected]
    return max(((a.double() - e).norm() / e.double().norm()).item() for a, e in zip(actual, expected, strict=True))


def npu_partitions(program):
    return [partition for partition in program.report["partitions"] if partition["backend"] == "qnn"]


def reasons(program):
    return {fallback["node"]: fallback["reason"] for fallback in program.report["fallbacks"]}


class ConvNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2))
        self.block = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6(), nn.Conv2d(8, 8, 1))
        self.gate = nn.Conv2d(8, 8, 1)
        self.head = nn.Linear(8, 10)

    def forward(self, x):
        x = self.stem(x)
        x = (x + self.block(x)) * self.gate(x).sigmoid()
        return self.head(x.mean((2, 3)))


@pytest.fixture(scope="module")
def convnet(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("convnet"), ConvNet(), [torch.randn(2, 3, 16, 16)])


@pytest.fixture(scope="module")
def program(convnet):
    return compiled(convnet)


def test_a_float_model_runs_whole_on_the_simulator(convnet, program, tmp_path):
    assert len(npu_partitions(program)) == 1 and not reasons(program)
    assert "SM8650 (HTP V75)" in program.summary
    done = taper("run", program.path, *input_flags(tmp_path, convnet.inputs), "--output-dir", tmp_path)
    assert done.stdout.startswith("output_0") and "simulator stands in" in done.stderr
    # Below the lower bound it would not have been computed in float16.
    assert 1e-5 < error_of(load_tensors(tmp_path), convnet.eager()) < 3e-3


@pytest.mark.parametrize(("scheme", "dtype", "tolerance"), [("int8", np.int8, 3e-2), ("int16x8", np.uint16, 1.5e-2)])
def test_quantized_layers_run_in_integers(convnet, tmp_path, scheme, dtype, tolerance):
    program = compiled(convnet, "--quantize", scheme, "--artifacts", tmp_path)
    assert len(npu_partitions(program)) == 1 and not reasons(program)
    assert error_of(program.run(), convnet.eager()) < tolerance

    source = onnx.load(tmp_path / "partition_0.onnx")
    onnx.checker.check_model(source, full_check=True)
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in source.graph.initializer}
    grids = {constants[node.input[2]].dtype for node in source.graph.node if node.op_type == "QuantizeLinear"}
    assert grids == {np.dtype(dtype)}
    assert (tmp_path / "partition_0.bin").read_bytes() in program.path.read_bytes()


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.qkv, self.norm = nn.Embedding(3000, 32), nn.Linear(32, 96), nn.LayerNorm(32)
        self.feed = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 32))

    def forward(self, ids, mask):
        x = self.norm(self.embedding(ids))
        heads = self.qkv(x).unflatten(-1, (3, 4, 8)).permute(2, 0, 3, 1, 4)
        seen = F.scaled_dot_product_attention(*heads, attn_mask=mask.bool()[:, None, None])
        return self.feed(x + seen.transpose(1, 2).flatten(2))


def test_a_transformer_runs_whole(tmp_path):
    # A negative number is true, which the NPU's own cast gets wrong.
    model = export(tmp_path, Encoder(), [torch.randint(3000, (1, 6)), torch.tensor([[1, -1, 256, 1, 0, 0]])])
    for flags, tolerance in (((), 1e-2), (("--quantize", "int16x8"), 2e-2)):
        program = compiled(model, *flags)
        assert len(npu_partitions(program)) == 1 and not reasons(program)
        assert error_of(program.run(), model.eager()) < tolerance
    too_large = input_flags(tmp_path, [model.inputs[0], model.inputs[1] << 32])
    assert "holds integers in 32 bits" in taper("run", program.path, *too_large, status=1).stderr


def test_the_providers_refusals_become_fallbacks(tmp_path):
    def function(x):
        return x.relu().sinh().sigmoid(), (x * 3).asinh(), x.view(1, 1, 1, 2, 2, 2).exp()

    model = export(tmp_path, function, [torch.randn(8)])
    program = compiled(model)
    found = reasons(program)
    assert "Qualcomm's provider refuses its Sinh" in found["sinh"] and "refuses its Asinh" in found["asinh"]
    assert "up to 5 axes" in found["exp"]
    assert {"relu", "sigmoid", "mul"} <= {node for partition in npu_partitions(program) for node in partition["nodes"]}
    assert error_of(program.run(), model.eager()) < 3e-3


def test_integers_are_exact_or_stay_on_the_cpu(tmp_path):
    rows, columns = torch.tensor([[0], [-1]]), torch.tensor([3, -4, 1])

    def function(x):
        return x * 3 + 70000, x.bool()[rows, columns], x.to(torch.uint8), x + 2**40

    model = export(tmp_path, function, [torch.tensor([[2049, -1, 256, 0], [5, 100001, -7, 3]])])
    program = compiled(model)
    assert_matches(program.run(), model.eager())
    assert sorted(reasons(program)) == ["add_1", "to_1"]


def test_what_the_provider_gets_wrong_is_avoided(tmp_path):
    def function(x, mask, image):
        nearly_gelu = 0.5 * x * (1 + torch.erf(x / 2))
        pooled = F.avg_pool2d(image, 3, 1, (0, 1), count_include_pad=False)
        return F.scaled_dot_product_attention(x, x, x, mask), nearly_gelu, pooled

    mask = torch.tensor([[True, False, True], [False] * 3, [True] * 3])
    model = export(tmp_path, function, [torch.randn(1, 2, 3, 8), mask, torch.randn(1, 2, 289, 3)])
    program = compiled(model)
    assert set(reasons(program)) == {"erf", "avg_pool2d"}
    assert error_of(program.run(), model.eager()) < 3e-3


def test_a_crash_of_the_compiler_leaves_one_node_on_the_cpu(tmp_path):
    # It crashes on a gather whose coordinates it must first put together from constants.
    rows, columns = torch.tensor([[[[0, 1]]]]), torch.tensor([[[[2, 0]]]])
    model = export(tmp_path, lambda x: x.relu()[rows, :, columns].exp(), [torch.randn(2, 4, 3)])
    program = compiled(model)
    assert reasons(program) == {"index": "Qualcomm's compiler crashed (Segmentation fault)"}
    assert error_of(program.run(), model.eager()) < 3e-3


def test_dynamic_sizes_stay_on_the_cpu(tmp_path):
    model = export(tmp_path, torch.relu, [torch.randn(4, 3)], dynamic_shapes=[{0: torch.export.Dim("n", max=9)}])
    assert "needs static sizes" in reasons(compiled(model))["relu"]


def test_skipped_nodes_stay_on_the_cpu(convnet):
    program = compiled(convnet, "--skip-delegate-node-ids", "max_pool2d", "--skip-delegate-node-ops", "aten.linear")
    assert set(reasons(program)) == {"max_pool2d", "linear"} and len(npu_partitions(program)) == 2
    assert error_of(program.run(), convnet.eager()) < 3e-3


def test_the_bytes_depend_on_the_chip_and_on_nothing_else(convnet, program, tmp_path):
    binaries = []
    for chip in ("sm8650", "SM8850"):
        other = convnet.compile("--soc-model", chip, "--artifacts", tmp_path, "--no-verify", target="qnn")
        binaries.append((tmp_path / "partition_0.bin").read_bytes())
        assert (other.path.read_bytes() == program.path.read_bytes()) == (chip == "sm8650")
    assert binaries[0] != binaries[1]
    assert error_of(other.run(), convnet.eager()) < 3e-3


def test_online_prepare_stores_the_graph_itself(convnet, program, tmp_path):
    deferred = compiled(convnet, "--online-prepare", "--artifacts", tmp_path / "out", "--no-verify")
    assert os.listdir(tmp_path / "out") == ["partition_0.onnx"]
    assert (tmp_path / "out/partition_0.onnx").read_bytes() in deferred.path.read_bytes()
    assert_matches(deferred.run(), program.run())


def test_the_performance_mode_is_stored_and_can_be_changed(convnet, program):
    saving = compiled(convnet, "--htp-performance-mode", 5, "--no-verify")
    assert b"low_power_saver" in saving.path.read_bytes() and b"burst" in program.path.read_bytes()
    assert_matches(saving.run(None, "--htp-performance-mode", "balanced"), program.run())
    message = taper("bench", convnet.compile().path, "--htp-performance-mode", "burst", status=1).stderr
    assert "none of it runs on Qualcomm's NPU" in message


def test_cycles_come_back_under_source_names(program, tmp_path):
    def profile(*flags):
        return json.loads(taper("profile", program.path, "--json", "--repeat", 2, *flags, cwd=tmp_path).stdout)

    rows = {row["node"]: row for row in profile()["rows"]}
    assert {"conv2d", "conv2d_1", "conv2d_2", "conv2d_3"} <= set(rows)
    for node, module in (("max_pool2d", "stem.3"), ("conv2d_2", "block.2"), ("linear", "head")):
        assert rows[node]["module"] == module and rows[node]["cycles"] > 0 and rows[node]["ms"] > 0
    assert [row["cycles"] for row in profile("--profile-level", "basic")["rows"]] == [0]
    assert os.listdir(tmp_path) == []


def test_an_operator_trace_is_kept_for_qualcomms_viewer(convnet, tmp_path):
    traced = compiled(convnet, "--profile-level", "optrace", "--artifacts", tmp_path, "--no-verify")
    assert (tmp_path / "partition_0.schematic.bin").stat().st_size > 0
    taper("profile", traced.path, "--repeat", 1, "--profile-level", "optrace", "--profile-dir", tmp_path / "logs")
    assert (tmp_path / "logs/npu_0_qnn.log").stat().st_size > 0


@pytest.mark.parametrize("flags", [(), ("--quantize", "int8")])
def test_values_inside_the_npu_come_back_to_compare(convnet, tmp_path, flags):
    taper("compare", convnet.path, *QNN, *flags, "--dump-intermediate-outputs", "--json", tmp_path / "rows.json")
    rows = {row["node"]: row for row in json.loads((tmp_path / "rows.json").read_text())["rows"]}
    for node in ("relu", "max_pool2d", "hardtanh", "add", "sigmoid", "mean"):
        assert rows[node]["probed"] and 25 < rows[node]["snr_db"] < 100


def test_compare_finds_a_fault_inside_the_npu(convnet, program, tmp_path):
    other = ConvNet()
    other.load_state_dict(convnet.module.state_dict())
    other.block[2].weight.data[0] += 1
    wrong = compiled(export(tmp_path, other, convnet.inputs), "--dump-intermediate-outputs", "--no-verify")
    taper("compare", convnet.path, wrong.path, "--json", tmp_path / "rows.json", status=3)
    assert json.loads((tmp_path / "rows.json").read_text())["first_divergence"] == "conv2d_2"
    warning = taper("compare", convnet.path, program.path, "--dump-intermediate-outputs").stderr
    assert "compile the program with --dump-intermediate-outputs" in warning


def test_shared_buffers_need_a_device(convnet, program):
    for words in ((program.path, "--shared-buffer"), (compiled(convnet, "--shared-buffer").path,)):
        assert "lacks Qualcomm's libcdsprpc.so" in taper("bench", *words, status=1).stderr


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--target qnn", "needs --soc-model, which is one of SA8295"),
        ("--target qnn --soc-model SM8651", "SM8750"),
        ("--target qnn --soc-model SM8650 --htp-performance-mode turbo", "expected one of default"),
        ("--target qnn --soc-model SM8650 --quantize int4", "int4"),
        ("--soc-model SM8650", "--soc-model is for qnn"),
        ("--online-prepare", "--online-prepare is for qnn"),
    ],
)
def test_wrong_usage(convnet, tmp_path, flags, phrase):
    assert phrase in taper("compile", convnet.path, "-o", tmp_path / "out.pte", *flags.split(), status=2).stderr


def test_missing_libraries_are_no_fallback(convnet, program, tmp_path):
    for words in (("compile", convnet.path, "-o", tmp_path / "out.pte", *QNN), ("bench", program.path)):
        assert "run `taper setup qnn`" in taper(*words, status=1, env={"TAPER_HOME": str(tmp_path)}).stderr


def test_a_damaged_or_newer_file_is_refused(program, tmp_path):
    whole = program.path.read_bytes()
    root = whole.index(b"TQNN") - 4
    table = root + int.from_bytes(whole[root : root + 4], "little")
    vtable = table - int.from_bytes(whole[table : table + 4], "little", signed=True)
    version = table + int.from_bytes(whole[vtable + 4 : vtable + 6], "little")
    for place, phrase in ((version, "format version 3"), (whole.index(b"ep_cache_context") + 500, "damaged")):
        (tmp_path / "bad.pte").write_bytes(whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :])
        assert phrase in taper("bench", tmp_path / "bad.pte", status=1).stderr


def test_a_qnn_config_takes_the_model_to_a_device(lab, convnet, tmp_path):
    config = {
        "soc_model": "SM8650",
        "build_folder": "build-android",
        "target": "aarch64-android",
        "device": lab.serial,
        "profile_level": 2,
        "skip_delegate_node_ops": "aten.max_pool2d_with_indices.default",
    }
    (tmp_path / "qnn.json").write_text(json.dumps(config))
    flags = ["--qnn-config", tmp_path / "qnn.json", "--device-dir", tmp_path, "--report", tmp_path / "report.json"]
    done = lab.taper("run", convnet.path, *flags, "--output-dir", tmp_path)
    assert error_of(load_tensors(tmp_path), convnet.eager()) < 3e-3
    assert [each["node"] for each in json.loads((tmp_path / "report.json").read_text())["fallbacks"]] == ["max_pool2d"]
    assert "cycles" in done.stdout
    for phrase in ("'build_folder' has no meaning", "'target' has no meaning", "libQnnHtp.so", "simulator stands in"):
        assert phrase in done.stderr

    again = lab.taper("profile", convnet.path, *flags, "--skip-push", "--repeat", 1, "--profile-dir", tmp_path / "logs")
    assert "stem.0" in again.stdout and "NODE" in (tmp_path / "logs/npu_0.csv").read_text()


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "scheme"), [(name, scheme) for name, schemes in TOLERANCES.items() for scheme in schemes]
)
def test_whole_models_are_right_with_no_fallback(tmp_path, name, scheme):
    folder = commands.exported(Path(os.environ.get("TAPER_MODELS", tmp_path)) / name)
    flags = ["--report", tmp_path / "report.json", *(["--quantize", scheme] if scheme != "fp16" else [])]
    taper("compile", folder.archive, "-o", tmp_path / "model.pte", *QNN, *flags)
    assert json.loads((tmp_path / "report.json").read_text())["fallbacks"] == []
    outputs = run(tmp_path / "model.pte", load_tensors(folder.path, "input"))
    assert folder.error_of([output.numpy() for output in outputs]) <= TOLERANCES[name][scheme]
