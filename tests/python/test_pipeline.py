"""The passes and the partitioner, on what PyTorch really exports and through the flags that users have."""

import math

import pytest
import torch
from torch import nn

from helpers import BOTH_RUNTIMES, TARGETS, assert_matches, check, export, taper


class HandWrittenBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(16, 48), nn.Linear(16, 16)
        self.gain, self.shift = nn.Parameter(torch.randn(16)), nn.Parameter(torch.randn(16))
        self.register_buffer("future", torch.ones(6, 6, dtype=torch.bool).triu(1))

    def forward(self, x):
        y = (x - x.mean(-1, keepdim=True)) / torch.sqrt(x.var(-1, keepdim=True, unbiased=False) + 1e-5)
        q, k, v = self.qkv(y * self.gain + self.shift).view(2, 6, 3, 4, 4).permute(2, 0, 3, 1, 4)
        scores = (q @ k.transpose(-1, -2) / 2).masked_fill(self.future, -math.inf)
        y = self.out((scores.softmax(-1) @ v).transpose(1, 2).reshape(2, 6, 16))
        y = 0.5 * y * (1 + torch.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3)))
        return self.gain * (y * torch.rsqrt(y.pow(2).mean(-1, keepdim=True) + 1e-6))


def arithmetic_of(program):
    return {name.removeprefix("aten."): n for name, n in program.report["operators"].items() if "_copy" not in name}


@pytest.mark.parametrize("decompose", [False, True])
def test_hand_written_layers_are_recognized(tmp_path, decompose):
    program = check(tmp_path, HandWrittenBlock(), [torch.randn(2, 6, 16)], decompose=decompose)
    whole = {"layer_norm": 1, "linear": 2, "scaled_dot_product_attention": 1, "gelu": 1, "rms_norm": 1}
    assert arithmetic_of(program) == whole


def test_decomposed_attention_is_whole_again(tmp_path):
    inputs = [torch.randn(2, 3, 5, 4) for _ in range(3)] + [torch.rand(5, 5) > 0.7]
    program = check(tmp_path, nn.functional.scaled_dot_product_attention, inputs, decompose=True)
    assert "softmax" not in arithmetic_of(program)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    torch.manual_seed(0)
    norms = [nn.BatchNorm2d(4) for _ in range(3)]
    layers = nn.Sequential(nn.Conv2d(3, 4, 3), *norms, nn.ReLU(inplace=True), nn.Conv2d(4, 4, 1), nn.Tanh())
    layers(torch.randn(4, 3, 6, 6) + 1)
    return export(tmp_path_factory.mktemp("network"), layers, [torch.randn(1, 3, 6, 6)])


@pytest.mark.quick
def test_a_chain_of_norms_folds_unless_the_pass_is_skipped(network):
    folded, unfolded = network.compile(), network.compile("--skip-passes", "fold-batch-norm")
    assert arithmetic_of(folded) == {"convolution": 2, "relu": 1, "tanh": 1}
    assert arithmetic_of(unfolded)["mul"] == 3
    for program in (folded, unfolded):
        assert_matches(program.run(), network.eager())


def test_passes_are_listed_printed_and_timed(network, tmp_path):
    names = [line.split()[0] for line in taper("compile", "--list-passes").stdout.splitlines()]
    assert {"fold-constants", "fold-batch-norm", "decompose"} <= set(names)
    flags = "--print-after", "import,fold-batch-norm", "--time-passes"
    log = taper("compile", network.path, "-o", tmp_path / "m.pte", *flags).stderr
    imported, folded = log.split("# after fold-batch-norm")
    assert "aten.mul(" in imported
    assert "aten.mul(" not in folded
    assert "# conv2d batch_norm batch_norm_1 batch_norm_2" in folded
    assert all(f"\n{name} " in folded for name in names)
    assert "did you mean 'fold-constants'" in network.refusal("--skip-passes", "fold-constant", status=2)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "flags",
    [
        ("--skip-delegate-node-ids", "relu_"),
        ("--skip-delegate-node-ops", "aten.relu"),
        ("--skip-delegate-node-ops", "aten.relu_.default"),
    ],
)
def test_skip_lists(network, target, flags):
    program = network.compile(*flags, target=target)
    (fallback,) = program.report["fallbacks"]
    assert (fallback["node"], fallback["op"]) == ("relu_", "aten.relu_.default")
    assert flags[0] in fallback["reason"]
    assert fallback["reason"] in program.summary
    assert fallback["source"].endswith(" in 4")
    assert len(program.report["partitions"]) == (0 if target == "portable" else 2)
    assert_matches(program.run(), network.eager())


def test_a_wrong_name_in_a_skip_list(network):
    assert "did you mean 'conv2d_1'" in network.refusal("--skip-delegate-node-ids", "conv2d_l", status=2)
    assert "did you mean 'aten.relu'" in network.refusal("--skip-delegate-node-ops", "aten.rellu", status=2)


def test_minimum_partition_size_and_artifacts(network, tmp_path):
    flags = "--skip-delegate-node-ids", "relu_", "--min-acc-module-size", 2, "--artifacts", tmp_path
    program = network.compile(*flags)
    assert [partition["nodes"] for partition in program.report["partitions"]] == [["conv2d_1", "tanh"]]
    assert [path.name for path in tmp_path.iterdir()] == ["partition_0.bin"]
    assert_matches(program.run(), network.eager())
    assert "--target portable makes none" in network.refusal(*flags, target="portable", status=2)


@pytest.mark.parametrize("target", TARGETS)
def test_the_same_input_gives_the_same_bytes(network, target):
    assert network.compile(target=target).path.read_bytes() == network.compile(target=target).path.read_bytes()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_products_run_on_the_engine(tmp_path, dtype):
    layers = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(64, 5)).to(dtype)
    program = check(tmp_path, layers, [torch.randn(1, 3, 6, 6, dtype=dtype)])
    assert {"conv2d", "linear"} <= {node for partition in program.report["partitions"] for node in partition["nodes"]}


@pytest.mark.parametrize("target", TARGETS[1:])
def test_shapes_that_stock_kernels_refuse(tmp_path, target):
    def narrow_cases(vector, weight, empty):
        return nn.functional.linear(vector, weight), empty.fliplr()

    inputs = [torch.randn(3), torch.randn(2, 3), torch.randn(5, 0, 2)]
    check(tmp_path, narrow_cases, inputs, target=target, runtimes=BOTH_RUNTIMES)
