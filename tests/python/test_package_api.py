"""The installed package, as someone with PyTorch uses it."""

import collections
import copy
import dataclasses
import html
import importlib
import json
import math
import pickle
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas
import pytest
import torch
from torch import nn

import helpers
from helpers import assert_matches, export, flat_outputs


@pytest.fixture(scope="module")
def taper(installed):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(installed[1].packages)
        return importlib.import_module("taper")


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(8, 16), nn.Linear(16, 4)

    def forward(self, x, shift):
        return self.second(self.first(x).relu()) + shift


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    torch.manual_seed(0)
    shapes = {"x": {0: torch.export.Dim("batch", max=64)}, "shift": None}
    return export(tmp_path_factory.mktemp("net"), Net(), [torch.randn(3, 8), torch.randn(4)], dynamic_shapes=shapes)


@pytest.fixture(scope="module")
def program(taper, net):
    return taper.compile(net.path)


def assert_same(found, wanted):
    assert_matches(flat_outputs(found), flat_outputs(wanted))


def message_of(kind, function, *args, **kwargs):
    with pytest.raises(kind) as caught:
        function(*args, **kwargs)
    assert caught.type is kind
    return str(caught.value)


def test_each_kind_of_model_compiles(taper, net, program, tmp_path):
    exported = torch.export.export(net.module, net.inputs)
    x, shift = net.inputs
    for compiled in (
        program,
        taper.compile(exported),
        taper.compile(net.module, (x.numpy(),), kwargs={"shift": shift}, output=tmp_path / "net.pte"),
        taper.load(tmp_path / "net.pte"),
        taper.load(bytes(program), threads=1),
        pickle.loads(pickle.dumps(program)),
    ):
        assert_matches([compiled(x, shift)], net.eager())
    assert bytes(program) == net.compile().path.read_bytes()
    assert_same(taper.compile(lambda a, b: a - b, (x, x))(b=x, a=2 * x), x)


def test_options_are_keywords(taper, net, tmp_path, capsys):
    (tmp_path / "config.json").write_text('{"target": "portable", "skip_delegate_node_ops": "aten.relu"}')
    compiled = taper.compile(net.path, config=tmp_path / "config.json", target="xnnpack", quantize=None)
    wanted = net.compile("--skip-delegate-node-ops", "aten.relu", target="xnnpack")
    assert bytes(compiled) == wanted.path.read_bytes()
    assert compiled.report["fallbacks"] == wanted.report["fallbacks"] != []
    assert compiled.summary.splitlines()[1] in wanted.summary
    listed = taper.compile(net.path, target="xnnpack", skip_delegate_node_ops=[torch.ops.aten.relu], list_passes=True)
    assert bytes(listed) == bytes(compiled)
    assert capsys.readouterr().out == helpers.taper("compile", "--list-passes", "--target", "xnnpack").stdout


def test_calibration_takes_samples_in_memory(taper, net, tmp_path):
    samples = [(torch.randn(3, 8), torch.randn(4)) for _ in range(4)]
    for index, sample in enumerate(samples):
        np.savez(tmp_path / f"{index}.npz", *sample)
    wanted = net.compile("--quantize", "int8", "--calibration", tmp_path).path.read_bytes()
    assert bytes(taper.compile(net.path, quantize="int8", calibration=iter(samples))) == wanted
    with pytest.warns(taper.TaperWarning, match="calibrat") as caught:
        assert bytes(taper.compile(net.path, quantize="int8")) != wanted
    assert caught[0].filename == __file__


def test_errors_have_the_command_lines_text(taper, net, program, tmp_path):
    def printed(status, *words):
        return helpers.taper(*words, status=status).stderr.removeprefix("taper: error: ").removesuffix("\n")

    cut, pte = tmp_path / "cut.pte", tmp_path / "net.pte"
    cut.write_bytes(bytes(program)[:200])
    program.save(pte)
    assert message_of(taper.Error, taper.compile, pte) == printed(1, "compile", pte)
    assert message_of(taper.Error, taper.load, cut) == printed(1, "run", cut)
    assert message_of(taper.Error, taper.load, pte, method="x") == printed(1, "run", pte, "--method", "x")
    for name, value in {"target": "xnpack", "threads": 0, "skip_delegate_node_ids": "nothing", "html": "x"}.items():
        wanted = printed(2, "compile", net.path, "-o", pte, f"--{name.replace('_', '-')}", value)
        assert message_of(taper.UsageError, taper.compile, net.path, **{name: value}) == wanted
    assert message_of(taper.UsageError, taper.compile, net.module, quantise=None).endswith("did you mean 'quantize'?")
    assert "does not apply to `load`" in message_of(taper.UsageError, taper.load, pte, target="cpu")
    assert "makes no call" in message_of(taper.UsageError, taper.load, pte, repeat=2)
    assert "found dict" in message_of(taper.UsageError, taper.compile, net.path, target={})
    assert "example inputs" in message_of(taper.UsageError, taper.compile, net.module)
    assert "output=" in message_of(taper.UsageError, taper.compile, net.path, "net.pte")
    assert message_of(taper.Error, taper.compile, lambda x: torch.rand_like(x), torch.ones(2)).startswith("model.pt2: ")


def test_arguments_go_by_position_or_name_and_are_checked(taper, net, program):
    x, shift = net.inputs
    assert_same([program(x, shift=shift), program.forward(shift=shift, x=x)], net.eager() * 2)
    assert [(port.name, port.dtype, port.dynamic) for port in program.forward.inputs] == [
        ("x", "float32", True),
        ("shift", "float32", False),
    ]
    assert message_of(taper.UsageError, program, x) == "forward takes (x, shift), and was not given 'shift'"
    assert "was given 'x' twice" in message_of(taper.UsageError, program, x, x=x)
    assert "has no argument 'y'" in message_of(taper.UsageError, program, x, y=x)
    assert "was given 3" in message_of(taper.UsageError, program, x, x, x)
    assert message_of(taper.Error, program, x, shift.int()) == "input 'shift': expected float32[4], found int32[4]"
    assert message_of(taper.Error, program, x, shift.cfloat()).endswith("found complex64[4]")
    assert message_of(taper.Error, program, x, None).endswith("found None")
    assert "found 65" in message_of(taper.Error, program, torch.ones(65, 8), shift)
    with pytest.warns(taper.TaperWarning, match="converted to float32 for input 'x'"):
        assert_same(program(x.double().numpy(), shift.numpy()), net.eager())


def test_any_strides_will_do(net, program):
    whole, shift = torch.randn(16, 16), net.inputs[1]
    array = whole.numpy()
    frozen = array[:, :8].copy()
    frozen.flags.writeable = False
    packed = np.zeros((5, 8), [("pad", "u1"), ("value", "f4")])
    packed["value"] = array[:5, :8]
    arrays = [array[::-1, ::-2], array.T[:4, 8:], np.broadcast_to(array[0, :8], (3, 8)), frozen, packed["value"]]
    for x in (*arrays, frozen.astype(">f4")):
        found = program(x, shift.numpy())
        assert type(found) is np.ndarray
        assert_same(found, net.eager([torch.tensor(x.tolist()), shift]))
    for x in (whole.T[::3, 1::2], whole[0, :8].expand(5, 8), nn.Parameter(whole[:, :8]), whole[:, :8]._neg_view()):
        found = program(x, shift)
        assert type(found) is torch.Tensor
        assert_same(found, net.eager([x, shift]))


def test_every_dtype_goes_in_and_comes_out(taper):
    names = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
    inputs = [(torch.rand(3, 2) * 9).to(getattr(torch, name)).T for name in names]
    inputs += [torch.tensor(1.5, dtype=torch.bfloat16), torch.ones(0, 2)]
    compiled = taper.compile(lambda *xs: [x.clone() for x in xs], inputs)
    torch.testing.assert_close(compiled(*inputs), inputs, rtol=0, atol=0)
    wanted = [(x.float() if x.dtype == torch.bfloat16 else x).numpy() for x in inputs]
    arrays = [
        y.astype(ml_dtypes.bfloat16) if x.dtype == torch.bfloat16 else y for x, y in zip(inputs, wanted, strict=True)
    ]
    for found, array in zip(compiled(*arrays), wanted, strict=True):
        np.testing.assert_array_equal(found, array, strict=True)


def resident_peak():
    """In bytes, since the last call."""
    status = Path("/proc/self/status").read_text()
    Path("/proc/self/clear_refs").write_text("5")
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def test_a_dense_input_is_not_copied(taper):
    size = {"x": {0: torch.export.Dim("size", min=8)}}
    compiled = taper.compile(lambda x: x[3] + 1, torch.ones(9), dynamic_shapes=size)
    compiled(torch.ones(9))
    untouched = np.zeros(2**28, np.float32)  # Its pages are not in memory, and those of a copy would be.
    resident_peak()
    before = resident_peak()
    assert compiled(untouched) == compiled(torch.from_numpy(untouched)).item() == 1
    assert resident_peak() - before < untouched.nbytes / 10


def test_calls_leak_nothing(taper):
    compiled = taper.compile(lambda x: x + 1, torch.ones(2), threads=1)
    inputs = [np.ones(2, np.float32), torch.ones(4)[::2]] * 5000
    peaks = []
    for _ in range(3):
        for x in inputs:
            compiled(x)
        peaks.append(resident_peak())
    # The smallest object in each call would make 160 kB.
    assert min(peaks[1] - peaks[0], peaks[2] - peaks[1]) < 100_000


def test_results_outlive_later_calls_and_the_program(taper, net):
    compiled = taper.compile(net.path)
    first = compiled(*net.inputs)
    compiled(torch.randn(9, 8), torch.randn(4)).zero_()
    del compiled
    assert_same(first, net.eager())


@dataclasses.dataclass
class Found:
    score: torch.Tensor
    extra: torch.Tensor | None = None


torch.export.register_dataclass(Found)


def test_nested_arguments_and_results_keep_their_form(taper):
    Span = collections.namedtuple("Span", "start stop")

    def model(span, table, scale, mode, *, limit):
        total = (span.stop - span.start) * scale + table["a"] - table["b"][1]
        results = Span(total.clamp(max=limit), None), Found(total), total.max(0), collections.OrderedDict({1: total})
        return {"all": results, "numbers": [total.argmax().item(), 2.5, mode == "fast"]}

    a, b, c, d = torch.randn(4, 3)
    args = Span(a, b), {"a": c, "b": [None, d]}, 2, "fast"
    compiled = taper.compile(model, args, kwargs={"limit": math.inf})
    wanted = model(*args, limit=math.inf)
    for found in (
        compiled(*args, limit=math.inf),
        compiled(table={"b": (None, d), "a": c}, span=(a, b)),
        compiled(a, b, c, d),
    ):
        assert torch.utils._pytree.tree_structure(found) == torch.utils._pytree.tree_structure(wanted)
        assert repr(found["numbers"]) == repr(wanted["numbers"])
        assert_same(found, wanted)
    assert message_of(taper.UsageError, compiled, *args[:2], 3) == "input 'scale': the export fixed it to 2, found 3"
    assert "expected the keys ['a', 'b'], found the keys ['a']" in message_of(
        taper.UsageError, compiled, args[0], {"a": c}
    )
    assert "input 'span': expected" in message_of(taper.UsageError, compiled, a, args[1])


def test_a_damaged_description_of_the_arguments_is_an_error(taper):
    def model(x, pair, scale):
        return {"a": x * scale, "b": (pair[0] + pair[1], None, 2)}

    x = np.ones(2, np.float32)
    whole = bytes(taper.compile(model, (x, [x, x], 3), strip_debug=True))
    texts = list(re.finditer(rb'(\[1, \{"type"|\{"inputs")[ -~]+', whole))
    assert len(texts) == 3
    refused = 0
    for place in (place for text in texts for place in range(*text.span())):
        for letter in b'x0 ]"':
            try:
                taper.load(whole[:place] + bytes([letter]) + whole[place + 1 :], threads=1)(x, [x, x], 3)
            except taper.Error:
                refused += 1
    assert refused > 1000


def test_a_dynamic_integer_is_an_input(taper):
    shapes = None, torch.export.Dim.DYNAMIC
    with pytest.warns(taper.TaperWarning, match="not verified"):
        compiled = taper.compile(lambda x, n: (x * n, n + 1), (torch.ones(2), 3), dynamic_shapes=shapes)
    scaled, more = compiled(torch.ones(2), n=5)
    assert (scaled.tolist(), more, type(more)) == ([5, 5], 6, int)


def test_an_input_that_the_model_changes_is_changed(taper):
    compiled = taper.compile(lambda x: x.mul_(2).sum(), torch.ones(3))
    array, tensor = np.ones(6, np.float32), torch.ones(3)
    assert compiled(array[::2]) == compiled(tensor).item() == 6
    assert (array.tolist(), tensor.tolist()) == ([2, 1] * 3, [2] * 3)
    assert "read-only" in message_of(taper.Error, compiled, np.broadcast_to(np.float32(1), 3))


class Counter(nn.Module):
    def __init__(self, counts):
        super().__init__()
        self.counts = counts
        self.register_buffer("total", torch.ones(1))

    def forward(self, x):
        return self.total.add_(x).clone() if self.counts else self.total * x


def test_methods_share_one_state_among_threads(taper):
    one = torch.ones(1)
    methods = {name: torch.export.export(Counter(name == "add"), (one,)) for name in ("add", "read")}
    counter = taper.compile(methods)
    assert list(counter.methods) == ["add", "read"]
    with ThreadPoolExecutor(4) as pool:
        totals = [total.item() for total in pool.map(counter.add, [one] * 200)]
    assert sorted(totals) == list(range(2, 202))
    assert (counter.read(one), copy.deepcopy(counter).read(one)) == (201, 1)
    counter.reset_state()
    assert counter.methods["read"](one) == 1
    assert message_of(taper.Error, counter, one) == "the program has no method 'forward'; it has add, read"
    assert taper.load(bytes(counter), method="add")(one) == 2


def test_threads_get_their_own_results(net, program):
    calls = [(torch.randn(1 + index % 60, 8), torch.randn(4)) for index in range(300)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda call: program(*call), calls))
    assert all(torch.equal(result, program(*call)) for result, call in zip(found, calls, strict=True))


def test_a_call_releases_the_gil(taper, net, program):
    """With no forced switches, the other thread runs only if a call lets go."""
    inputs = [x.numpy() for x in net.inputs]
    started, ran = threading.Event(), []
    other = threading.Thread(target=lambda: started.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e3)
    try:
        other.start()
        started.set()
        assert any(program(*inputs) is not None and ran for _ in range(200_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_compare_gives_rows_and_a_page(taper, net, program, tmp_path):
    comparison = taper.compare(net.path, program, json=tmp_path / "rows.json")
    comparison.check()
    assert comparison.to_dict() == json.loads((tmp_path / "rows.json").read_text())
    assert f"{comparison}\n" == helpers.taper("compare", net.path, net.compile().path).stdout
    frame = pandas.DataFrame(comparison)
    assert frame.equals(pandas.DataFrame(comparison.rows))
    assert "add" in set(frame.node) and frame.snr_db.min() > 100 and frame.own_mse.max() < 1e-10

    page = re.fullmatch(r'<iframe sandbox="allow-scripts" [^<>]*srcdoc="([^"<>]*)"></iframe>', comparison._repr_html_())
    assert html.unescape(page[1]) == comparison.html and '"comparison"' in comparison.html


def test_compare_takes_inputs_in_memory_and_finds_a_fault(taper, net, program):
    inputs = torch.randn(8, 5).T, torch.randn(4)
    taper.compare(net.path, inputs=inputs, expected=net.module(*inputs), target="portable").check()
    taper.compare(net.path, program, samples=[inputs, {"x": inputs[0], "shift": inputs[1]}]).check()
    wrong = taper.compare(net.path, program, inputs, expected=net.module(*net.inputs[:1], inputs[1])[:1].expand(5, 4))
    assert "neither gives the expected outputs" in message_of(taper.MismatchError, wrong.check)

    other = copy.deepcopy(net.module)
    nn.init.zeros_(other.second.weight)
    with pytest.warns(taper.TaperWarning, match="other weights"):
        comparison = taper.compare(other, taper.compile(net.module, net.inputs), net.inputs)
    assert comparison.first_divergence == "linear_1"
    assert "differs from its source" in message_of(taper.MismatchError, comparison.check)


def test_profile_gives_rows_and_a_page(taper, net, program):
    def flops(batch):
        profile = taper.profile(program, (torch.randn(batch, 8), torch.randn(4)), repeat=3)
        assert profile.total_ms > 0 and "srcdoc=" in profile._repr_html_()
        assert {"first", "second"} <= set(pandas.DataFrame(profile.modules).module)
        return pandas.DataFrame(profile).flops.sum()

    assert flops(8) == 2 * flops(4) > 0
    assert len(taper.profile(net.path, repeat=1, target="portable")) >= 4


@pytest.mark.full
def test_executorchs_own_files_keep_their_structure(taper):
    from executorch.exir import to_edge

    class Model(nn.Module):
        def forward(self, x, scale, pair):
            return {"sum": x * scale + pair[0], "rest": (None, pair[1] - x)}

    args = torch.randn(3), 2, (torch.randn(3), torch.randn(3))
    loaded = taper.load(to_edge(torch.export.export(Model(), args)).to_executorch().buffer)
    torch.testing.assert_close(loaded(*args), Model()(*args))
    assert "fixed it to 2" in message_of(taper.UsageError, loaded, args[0], 3, args[2])


@pytest.mark.full
def test_a_transformer_returns_its_own_class(taper):
    from transformers import BertConfig, BertModel

    config = BertConfig(vocab_size=50, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
    model = BertModel(config).eval()
    inputs = {"input_ids": torch.randint(50, (1, 6)), "attention_mask": torch.ones(1, 6, dtype=torch.int64)}
    found, wanted = taper.compile(model, inputs)(**inputs), model(**inputs)
    assert type(found) is type(wanted)
    assert_same(found, wanted)
