"""Archives that PT2E quantized, against eager PyTorch on the same graph; and `--quantize`, against the float model."""

import os
import pty
import subprocess

import numpy as np
import pytest
import torch
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
from torch import nn
from torch.ao.quantization.fx import _decomposed  # noqa: F401  (registers the operators)
from torch.export import Dim
from torchao.quantization.pt2e import allow_exported_model_train_eval
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e, prepare_qat_pt2e

from helpers import BOTH_RUNTIMES, PROGRAM, TARGETS, check, export, run, taper

DECOMPOSED = torch.ops.quantized_decomposed


class Vision(nn.Module):
    shape = (2, 3, 16, 16)

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2))
        self.block = nn.Sequential(nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.ReLU6(), nn.Conv2d(16, 16, 1))
        self.side = nn.Sequential(nn.Conv2d(16, 16, 1, bias=False), nn.Hardswish())
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 40))

    def forward(self, x):
        x = self.stem(x)
        return self.head(torch.cat([(x + self.block(x)).relu(), self.side(x)], 1))


class Signal(nn.Sequential):
    shape = (2, 4, 32)

    def __init__(self):
        super().__init__(nn.Conv1d(4, 8, 3, padding=1), nn.ReLU(), nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 16))


class Language(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.extra, self.norm = nn.Embedding(300, 64), nn.Embedding(300, 64), nn.LayerNorm(64)
        self.mix = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 64))
        self.head = nn.Linear(64, 300, bias=False)
        self.head.weight = self.table.weight

    def forward(self, ids):
        x = self.table(ids) + self.extra(ids)
        return self.head(self.norm(x + self.mix(x)))


def snr_db(actual, expected):
    return 20 * torch.log10(expected[0].norm() / (actual[0] - expected[0]).norm()).item()


def runtimes_of(target):
    return ("taper",) if target == "cpu" else BOTH_RUNTIMES


def save_samples(folder, samples):
    folder.mkdir(parents=True)
    for index, sample in enumerate(samples):
        np.save(folder / f"{index}.npy", sample.numpy())
    return folder


def with_pt2e(module, samples, **settings):
    quantizer = xnnpack.XNNPACKQuantizer().set_global(xnnpack.get_symmetric_quantization_config(**settings))
    training = settings.get("is_qat", False)
    graph = torch.export.export(module.train(training), (samples[0],)).module()
    observed = (prepare_qat_pt2e if training else prepare_pt2e)(graph, quantizer)
    for sample in samples:
        observed(sample)
    converted = convert_pt2e(observed)
    allow_exported_model_train_eval(converted)
    return nn.Sequential(converted).eval()


@pytest.mark.parametrize(
    ("kind", "settings", "decompose"),
    [
        (Vision, {"is_per_channel": True}, False),
        (Vision, {}, True),
        pytest.param(Vision, {"is_per_channel": True, "is_qat": True}, False, marks=pytest.mark.full),
        (Signal, {"is_per_channel": True}, True),
        (Signal, {"is_per_channel": True, "is_dynamic": True}, False),
    ],
)
def test_pt2e_archives_keep_their_results(tmp_path, kind, settings, decompose):
    module, samples = kind(), [torch.randn(kind.shape) for _ in range(3)]
    model = export(tmp_path, with_pt2e(module, samples, **settings), samples[:1], decompose=decompose)
    expected = model.eager()
    noise = snr_db(expected, [module.eval()(samples[0])])
    for target in TARGETS:
        program = model.compile(target=target)
        for runtime in runtimes_of(target):
            # The plain kernels follow PyTorch's steps. Integer kernels also round each bias.
            assert snr_db(program.run(runtime=runtime), expected) > (80 if target == "portable" else noise), target
    assert "quantized already" in model.compile("--quantize", "int8").report["warnings"][0]


def by_token(x):
    scale, zero = DECOMPOSED.choose_qparams_per_token_asymmetric(x, torch.int8)
    integers = DECOMPOSED.quantize_per_token(x, scale, zero, -128, 127, torch.int8)
    return DECOMPOSED.dequantize_per_token(integers, scale, zero, -128, 127, torch.int8, torch.float32).float()


def by_chosen_parameters(x):
    results = []
    for choose in (DECOMPOSED.choose_qparams.tensor, DECOMPOSED.choose_qparams_symmetric.tensor):
        scale, zero = choose(x, -128, 127, 1e-6, torch.int8)
        integers = DECOMPOSED.quantize_per_tensor.tensor(x, scale, zero, -128, 127, torch.int8)
        results += [integers, DECOMPOSED.dequantize_per_tensor.tensor(integers, 2 * scale, zero, -128, 127, torch.int8)]
    return results


def by_channel_and_group(x):
    scales, zeros = torch.linspace(0.1, 0.5, 8), torch.arange(8) - 3
    channels = DECOMPOSED.quantize_per_channel(x, scales, zeros + 9, 1, 0, 255, torch.uint8)
    grouped = (scales.view(4, 2), zeros.view(4, 2), -8, 7, torch.int8, 4)
    groups = DECOMPOSED.quantize_per_channel_group(x, *grouped)
    return (
        DECOMPOSED.dequantize_per_channel(channels, scales, None, 1, 0, 255, torch.uint8),
        DECOMPOSED.dequantize_per_channel_group(groups, *grouped, torch.float32),
    )


@pytest.mark.parametrize("function", [by_token, by_chosen_parameters, by_channel_and_group])
def test_each_quantization_operator(tmp_path, function):
    for target in ("cpu", "portable"):
        check(tmp_path, function, [torch.randn(4, 8)], target=target, runtimes=runtimes_of(target))


@pytest.mark.parametrize("kind", [Vision, Signal])
def test_calibrated_schemes_on_fresh_inputs(tmp_path, kind):
    module, samples, fresh = kind(), [torch.randn(kind.shape) for _ in range(8)], [torch.randn(kind.shape)]
    model, folder = export(tmp_path, module, samples[:1]), save_samples(tmp_path / "samples", samples)
    expected = model.eager(fresh)
    peer = snr_db([with_pt2e(module, samples, is_per_channel=True)(*fresh)], expected)
    for target in TARGETS:
        program = model.compile("--quantize", "int8", "--calibration", folder, target=target)
        assert not program.report["warnings"]
        for runtime in runtimes_of(target):
            assert snr_db(program.run(fresh, runtime=runtime), expected) > peer - 1.5, (target, runtime)
    program = model.compile("--quantize", "int16x8", "--calibration", folder)
    assert snr_db(program.run(fresh), expected) > peer + 3


def test_transposed_convolutions(tmp_path):
    """ExecuTorch's quantizer is no yardstick here, since it does not round these results."""
    module = nn.Sequential(nn.ConvTranspose2d(4, 8, 4, 2), nn.ReLU(), nn.ConvTranspose2d(8, 6, 2, 2, groups=2))
    model = export(tmp_path, module, [torch.randn(1, 4, 6, 6)])
    for target in TARGETS:
        program = model.compile("--quantize", "int8", target=target)
        assert program.report["quantization"][0]["quantized_layers"] == 2
        for runtime in runtimes_of(target):
            # Rounding normal values to 8 bits gives about 41 dB.
            assert snr_db(program.run(runtime=runtime), model.eager()) > 38, (target, runtime)


@pytest.mark.parametrize(("scheme", "least_db", "share"), [("dynamic-int8", 38, 0.31), ("int4", 18, 0.25)])
def test_weight_schemes_need_no_samples_and_shrink_tied_weights_once(tmp_path, scheme, least_db, share):
    sizes = [{1: Dim("tokens", max=16)}]
    model = export(tmp_path, Language(), [torch.randint(300, (1, 8))], dynamic_shapes=sizes)
    float_bytes = model.compile().report["memory"]["weights_bytes"]
    for target in TARGETS:
        program = model.compile("--quantize", scheme, target=target)
        assert ["is tied" in warning for warning in program.report["warnings"]] == [True] * (scheme == "int4")
        # A delegate of XNNPACK holds the head's weight in its own form.
        assert program.report["memory"]["weights_bytes"] < share * float_bytes * (2 if target == "xnnpack" else 1)
        for runtime in runtimes_of(target):
            for inputs in ([torch.randint(300, (1, 1))], [torch.randint(300, (1, 13))]):
                assert snr_db(program.run(inputs, runtime=runtime), model.eager(inputs)) > least_db, (target, runtime)


@pytest.mark.quick
def test_summary_gives_the_sizes_and_the_true_snr(tmp_path):
    model = export(tmp_path, Signal(), [torch.randn(Signal.shape)])
    program = model.compile("--quantize", "int8", target="portable")
    (summary,) = program.report["quantization"]
    assert summary["bytes_before"] == 4 * sum(weight.numel() for weight in model.module.parameters())
    assert summary["bytes_after"] < summary["bytes_before"] / 2
    assert summary["outputs"][0]["snr_db"] == pytest.approx(snr_db(program.run(), model.eager()), abs=0.05)
    assert "3 of 3 layers to int8" in program.summary and "dB against float" in program.summary
    assert "--calibration DIR" in program.report["warnings"][0]
    assert program.path.read_bytes() == model.compile("--quantize", "int8", target="portable").path.read_bytes()


def test_range_methods_treat_an_outlier_differently(tmp_path):
    samples, fresh = [torch.randn(4096, 32) for _ in range(4)], [torch.randn(4096, 32)]
    samples[2][0, 0] = 100
    model, folder = export(tmp_path, nn.Linear(32, 8), fresh), save_samples(tmp_path / "samples", samples)

    def quality(*flags):
        program = model.compile("--quantize", "int8", "--calibration", folder, "--ranges", *flags)
        return snr_db(program.run(), model.eager())

    assert quality("min-max") == quality("percentile", "--percentile", "100")
    assert quality("min-max") + 1 < quality("mse") < 35 < quality("percentile", "--percentile", "99.995")


def test_keep_float_takes_modules_operators_and_nodes(tmp_path):
    model = export(tmp_path, Vision(), [torch.randn(Vision.shape)])
    for names, count in (("block", 3), ("block.2,linear", 3), ("aten.conv2d", 1), ("aten.conv2d,head", 0)):
        (summary,) = model.compile("--quantize", "int8", "--keep-float", names).report["quantization"]
        assert (summary["quantized_layers"], summary["layers"]) == (count, 5)
    assert summary["outputs"][0]["snr_db"] is None  # It is infinite.
    assert "did you mean 'block'" in model.refusal("--quantize", "int8", "--keep-float", "blok", status=2)


@pytest.mark.parametrize("scheme", ["int8", "dynamic-int8"])
def test_min_snr_keeps_only_the_layer_that_is_to_blame(tmp_path, scheme):
    module = nn.Sequential(*(nn.Linear(32, 32, bias=False) for _ in range(6)))
    with torch.no_grad():  # Layer 3 reads one huge feature that does not matter, and it takes up the whole range.
        module[2].weight[0] *= 300
        module[3].weight[:, 0] = 0
    model = export(tmp_path, module, [torch.randn(64, 32)])
    assert snr_db(model.compile("--quantize", scheme).run(), model.eager()) < 20
    program = model.compile("--quantize", scheme, "--min-snr", "27.5")
    (kept,) = program.report["quantization"][0]["kept"]
    assert kept["node"] == "linear_3" and kept["added_bytes"] > 2000 and kept["work_share"] == pytest.approx(1 / 6)
    assert "linear_3" in program.summary
    assert snr_db(program.run(), model.eager()) > 27.5


def test_degenerate_tensors_and_huge_biases(tmp_path):
    module = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8))
    with torch.no_grad():
        module[0].weight.zero_()
        module[0].bias.fill_(-1)
        module[2].weight.mul_(1e-9)
        module[2].bias.mul_(1e4)
    model = export(tmp_path, module, [torch.zeros(2, 8)])
    for target in TARGETS:
        program = model.compile("--quantize", "int8", target=target)
        for runtime in runtimes_of(target):
            assert snr_db(program.run([torch.randn(2, 8)], runtime=runtime), model.eager()) > 40, (target, runtime)


def test_bad_samples_are_named_and_stray_files_skipped(tmp_path):
    model, folder = export(tmp_path, nn.Linear(4, 4), [torch.randn(1, 4)]), tmp_path / "samples"
    flags = ("--quantize", "int8", "--calibration", folder)
    assert f"cannot read the folder {folder}" in model.refusal(*flags)
    folder.mkdir()
    for stray in (".DS_Store", "._0.npy", "labels.txt"):
        (folder / stray).write_text("not a sample")
    assert f"{folder} has no .npy or .npz file" in model.refusal(*flags)
    np.save(folder / "good.npy", np.ones((1, 4)))
    assert model.compile(*flags).report["quantization"][0]["calibration_samples"] == 1
    for array, problem in (
        (np.ones(4, np.float32), "expected float32[1, 4], found float32[4]"),
        (np.ones((1, 4), np.uint8), "found uint8[1, 4]"),
        (np.full((1, 4), np.nan, np.float32), "holds NaN"),
    ):
        np.save(folder / "bad.npy", array)
        message = model.refusal(*flags)
        assert "bad.npy" in message and problem in message
    (folder / "bad.npy").write_bytes((folder / "good.npy").read_bytes()[:-5])
    assert "bad.npy" in model.refusal(*flags)


def test_options_that_would_do_nothing_are_refused(tmp_path):
    model = export(tmp_path, nn.Linear(6, 4), [torch.randn(1, 6)])
    for flags, problem in (
        ("--quantize int9", "did you mean"),
        ("--min-snr 30", "--min-snr needs --quantize"),
        ("--quantize int8 --min-snr nan", "expected a number from 1 to 200"),
        ("--quantize int4 --ranges min-max", "--ranges needs --quantize int8 or int16x8"),
        ("--quantize int8 --percentile 99.9", "needs --ranges percentile"),
        ("--quantize int4 --group-size 3", "even"),
    ):
        assert problem in model.refusal(*flags.split(), status=2)
    assert "has int8 weights" in model.compile("--quantize", "int4").report["warnings"][0]


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(16, 16)
        self.register_buffer("total", torch.zeros(4, 16))

    def forward(self, x, gain):
        y = self.linear(self.total)
        self.total.add_(x * gain)
        return y


def test_named_arrays_and_state_that_lasts_from_sample_to_sample(tmp_path):
    inputs = [torch.randn(4, 16), torch.tensor([5.0])]
    model, folder = export(tmp_path, Recurrent(), inputs), tmp_path / "samples/forward"
    folder.mkdir(parents=True)
    for index in range(4):
        np.savez(folder / f"{index}.npz", gain=inputs[1], x=inputs[0])
    program = model.compile("--quantize", "int8", "--calibration", folder.parent)
    assert snr_db(run(program.path, inputs, "--repeat", 4), model.eager(repeat=4)) > 35


def test_progress_shows_only_on_a_terminal(tmp_path):
    model = export(tmp_path, nn.Linear(4, 4), [torch.randn(1, 4)])
    words = ["compile", model.path, "--quantize", "int8", "--calibration"]
    words.append(save_samples(tmp_path / "samples", torch.randn(3, 1, 4)))
    assert taper(*words).stderr == ""
    reader, terminal = pty.openpty()
    subprocess.run([PROGRAM, *words], stderr=terminal, stdout=subprocess.DEVNULL, check=True, timeout=60)
    shown = os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)
    assert b"calibrating [" in shown and b"3/3" in shown
