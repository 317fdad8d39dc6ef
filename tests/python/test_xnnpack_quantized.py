"""Quantized XNNPACK files both ways, judged by eager PyTorch."""

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import to_edge_transform_and_lower
from torch import nn
from torchao.quantization import Int8DynamicActivationIntxWeightConfig, PerAxis, PerGroup, quantize_
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from helpers import BOTH_RUNTIMES, Model, export, run


class Images(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
        self.block = nn.Sequential(nn.Conv2d(32, 32, 3, padding=1, groups=32), nn.ReLU6(), nn.Conv2d(32, 32, 1))
        # The mean of an odd number of integers is never a tie, which could round either way.
        self.up = nn.ConvTranspose2d(64, 64, 3, stride=2)
        self.head = nn.Linear(64, 64)

    def forward(self, x):
        y = self.stem(x)
        y = self.up(torch.cat([(y + self.block(y)).relu(), y * y.sigmoid()], 1))
        return y, self.head(y.mean((2, 3)))


def images():
    return Images().eval(), torch.randn(2, 3, 8, 6)


def rows():
    return nn.Sequential(nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 64, bias=False)), torch.randn(2, 5, 128)


def error_of(actual, expected):
    assert [found.shape for found in actual] == [wanted.shape for wanted in expected]
    return max(((found - wanted).norm() / wanted.norm()).item() for found, wanted in zip(actual, expected, strict=True))


def float_bytes(module):
    return sum(parameter.nbytes for parameter in module.parameters())


def stock_file(folder, program):
    lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch()
    assert b"XnnpackBackend" in lowered.buffer
    path = folder / "stock.pte"
    path.write_bytes(lowered.buffer)
    return path


@pytest.mark.parametrize(
    ("make", "settings"),
    [(images, {"is_per_channel": True}), (images, {}), (rows, {"is_per_channel": True, "is_dynamic": True})],
    ids=["per channel", "per tensor", "dynamic"],
)
def test_an_archive_that_pytorch_quantized(tmp_path, make, settings):
    module, x = make()
    quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(**settings))
    observed = prepare_pt2e(torch.export.export(module, (x,)).module(), quantizer)
    observed(x)
    model = Model(tmp_path / "model.pt2", convert_pt2e(observed), (x,), {})
    archive = torch.export.export(model.module, (x,))
    torch.export.save(archive, model.path)
    # A sum that rounds the other way moves a result by a whole step, and dynamic ranges are XNNPACK's own.
    allowed = 0.02 if "is_dynamic" in settings else 0.005

    program = model.compile(target="xnnpack")
    assert program.report["fallbacks"] == []
    assert program.path.stat().st_size < 0.4 * float_bytes(module)
    for runtime in BOTH_RUNTIMES:
        assert error_of(program.run(runtime=runtime), model.eager()) < allowed
    assert error_of(run(stock_file(tmp_path, archive), [x]), model.eager()) < allowed


@pytest.mark.parametrize(
    ("make", "scheme", "share", "allowed"),
    [
        (images, "int8", 0.4, 0.03),
        (rows, "int8", 0.3, 0.03),
        (rows, "dynamic-int8", 0.3, 0.02),
        (rows, "int4", 0.2, 0.15),
    ],
)
def test_quantized_by_taper(tmp_path, make, scheme, share, allowed):
    module, x = make()
    model = export(tmp_path, module, [x])
    program = model.compile("--quantize", scheme, target="xnnpack")
    assert program.report["fallbacks"] == []
    assert program.path.stat().st_size < share * float_bytes(module)
    in_taper, in_stock = (program.run(runtime=runtime) for runtime in BOTH_RUNTIMES)
    assert error_of(in_stock, model.eager()) < allowed
    assert error_of(in_taper, in_stock) < 0.005


def test_int16_is_refused(tmp_path):
    module, x = rows()
    assert "int16x8" in export(tmp_path, module, [x]).refusal("--quantize", "int16x8", target="xnnpack", status=2)


@pytest.mark.parametrize("granularity", [PerGroup(32), PerAxis(0)], ids=["groups", "channels"])
def test_four_bit_weights_in_a_stock_file(tmp_path, granularity):
    module, x = rows()
    limit = 0.2 * float_bytes(module)
    quantize_(module, Int8DynamicActivationIntxWeightConfig(weight_dtype=torch.int4, weight_granularity=granularity))
    file = stock_file(tmp_path, torch.export.export(module, (x,)))
    assert file.stat().st_size < limit
    assert error_of(run(file, [x]), [module(x)]) < 0.02
