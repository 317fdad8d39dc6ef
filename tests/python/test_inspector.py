"""`compare`, `profile`, verification, ETDump and the page. Planted faults are in tests/cpp/inspect."""

import copy
import html
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from helpers import ROOT, export, input_flags, taper


def network():
    return nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 8, 1), nn.ReLU(), nn.Flatten(), nn.Linear(288, 5))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("inspector"), network(), [torch.randn(1, 3, 8, 8)])


def compare(folder, *words, status=0):
    done = taper("compare", *words, "--json", folder / "gap.json", status=status)
    return json.loads((folder / "gap.json").read_text()), done.stderr


def paired(result):
    return {(row["node"], row["output"]) for row in result["rows"]}


def with_other_weights(folder, model):
    module = copy.deepcopy(model.module)
    module[2].weight.data.mul_(1.5)
    return export(folder, module, model.inputs).compile()


@pytest.mark.parametrize("target", ["cpu", "portable"])
def test_every_output_of_an_operator_pairs_by_its_place(tmp_path, target):
    def function(x):
        normed, mean, rstd = torch.native_layer_norm(x, (6,), None, None, 1e-5)
        variance, average = torch.var_mean(x, 1)
        best, where = x.topk(2)
        left, right = (x + 1).split(3, 1)
        kept, mask = torch.native_dropout(x * 2, 0.5, False)
        return normed + mean * rstd, variance - average, best * where, left - right, kept, mask

    model = export(tmp_path, function, [torch.randn(4, 6)])
    result, _ = compare(tmp_path, model.path, model.compile(target=target).path)
    counts = {"native_layer_norm": 3, "var_mean": 2, "topk": 2, "split": 2, "native_dropout": 2}
    assert paired(result) >= {(node, output) for node, count in counts.items() for output in range(count)}
    assert all(row["snr_db"] > 100 for row in result["rows"])
    assert result["first_divergence"] is None


def test_a_value_with_no_counterpart_is_listed_with_the_reason(tmp_path):
    model = export(tmp_path, nn.Sequential(nn.Conv2d(2, 4, 1), nn.BatchNorm2d(4)), [torch.randn(1, 2, 3, 3)])
    result, _ = compare(tmp_path, model.path)
    assert paired(result) == {("batch_norm", 0)}
    assert [(each["node"], "batch_norm" in each["reason"]) for each in result["unmatched"]] == [("conv2d", True)]


def test_other_weights_get_a_warning_and_their_node_is_named(tmp_path, model):
    result, errors = compare(tmp_path, model.path, with_other_weights(tmp_path, model).path, "--blame", status=3)
    assert "other weights" in errors and "2.weight" in errors
    assert result["first_divergence"] == "conv2d_1"
    assert [row["node"] for row in result["rows"] if row["diverges"]] == ["conv2d_1"]
    last = result["rows"][-1]
    assert last["snr_db"] < 40 and last["own"]["snr_db"] > 100
    assert result["blame"]["pass"] is None


def test_a_value_that_became_nan_is_not_called_exact(tmp_path):
    module, inputs = nn.Linear(3, 2), [torch.randn(1, 3)]
    sound = export(tmp_path, module, inputs, name="sound")
    module.weight.data.fill_(torch.nan)
    broken = export(tmp_path, module, inputs).compile()
    text = taper("compare", sound.path, broken.path, "--json", tmp_path / "gap.json", status=3).stdout
    (row,) = json.loads((tmp_path / "gap.json").read_text())["rows"]
    assert "exact" not in text and "-inf" in text
    assert (row["snr_db"], row["own"]["snr_db"], row["cosine"]) == (-400, -400, 0)


def test_verification_tells_of_nan_that_no_operator_is_at_fault_for(tmp_path):
    class Root(nn.Linear):
        def forward(self, x):
            return (super().forward(x) - 0.5).sqrt()

    model = export(tmp_path, Root(8, 64), [torch.randn(64, 8)])
    done = taper("compile", model.path, "--target", "xnnpack", "--quantize", "int8")
    assert "NaN or infinite on one side only" in done.stdout and "no operator is at fault" in done.stderr


@pytest.mark.parametrize("flags", [(), ("--strip-debug",)])
def test_another_graph_is_refused(tmp_path, model, flags):
    other = export(tmp_path, nn.Conv2d(3, 2, 1), model.inputs).compile(*flags)
    assert "another graph" in taper("compare", model.path, other.path, status=1).stderr


def test_debug_data_has_no_folder_and_can_be_stripped_or_kept_apart(tmp_path, model):
    whole = model.compile().path
    assert b"conv.py:" in whole.read_bytes() and str(ROOT).encode() not in whole.read_bytes()
    assert b"site-packages" not in whole.read_bytes()
    apart = model.compile("--debug-file", tmp_path / "model.debug").path
    assert apart.read_bytes() == model.compile("--strip-debug").path.read_bytes()
    assert b"conv.py:" not in apart.read_bytes()
    assert paired(compare(tmp_path, model.path, apart)[0]) == {("linear", 0)}
    expected = paired(compare(tmp_path, model.path, whole)[0])
    assert paired(compare(tmp_path, model.path, apart, "--debug-file", tmp_path / "model.debug")[0]) == expected
    assert len(expected) == 6


def test_several_samples_and_expected_outputs(tmp_path, model):
    samples = [torch.randn(1, 3, 8, 8) for _ in range(2)]
    words = [model.path, model.compile().path, *input_flags(tmp_path, samples)]
    files = [tmp_path / "first.npy", tmp_path / "second.npy"]
    for file, sample in zip(files, samples, strict=True):
        np.save(file, model.eager([sample])[0].numpy())
    result, _ = compare(tmp_path, *words, "--expected", files[0], "--expected", files[1])
    assert result["expected"]["rows"][0]["snr_db"] > 100
    compare(tmp_path, *words, "--expected", files[1], "--expected", files[0], status=3)
    assert "expected 2 arrays" in taper("compare", *words, "--expected", files[0], status=1).stderr


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.ones(3))

    def forward(self, x):
        self.total.add_(x.sum(0))
        return x * self.total


def test_compiling_verifies_state_and_other_sizes(tmp_path):
    rows = torch.export.Dim("rows", min=2, max=9)
    model = export(tmp_path, Counter(), [torch.randn(4, 3)], dynamic_shapes=({0: rows},))
    assert "4 calls against the source" in model.compile().summary
    assert "verified" not in model.compile("--no-verify").summary
    assert compare(tmp_path, model.path, *input_flags(tmp_path, [torch.randn(2, 3)] * 3))[0]["first_divergence"] is None


def test_compiling_says_when_it_cannot_verify(tmp_path):
    program = torch.export.export(nn.ReLU(), (torch.randn(3),))
    program.example_inputs = None
    torch.export.save(program, tmp_path / "model.pt2")
    assert "not verified" in taper("compile", tmp_path / "model.pt2").stderr


@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: nn.functional.linear(x + 1e4, w) - nn.functional.linear(x, w) - 1e4 * w.sum(1),
        lambda x, w: (x.softmax(1).sum(1) * 8).floor(),
        lambda x, w: nn.functional.layer_norm(x + 3e4, (64,)),
        lambda x, w: (x.softmax(1).sum(1) - 1).argmax(),
        lambda x, w: (nn.functional.linear(x, w) * 1e5).sin(),
        lambda x, w: nn.functional.linear(x.bfloat16(), w.bfloat16()).softmax(1).log() @ w.bfloat16(),
    ],
    ids=["cancellation", "floor", "large mean", "ties", "chaos", "bfloat16"],
)
def test_amplified_rounding_is_not_a_fault(tmp_path, function):
    model = export(tmp_path, function, [torch.randn(32, 64), torch.randn(16, 64)])
    for target in ("cpu", "xnnpack"):
        program = model.compile(target=target)
        assert program.report["verified"]
        assert compare(tmp_path, model.path, program.path)[0]["first_divergence"] is None


def test_profile_sees_inside_delegates(tmp_path, model):
    program = model.compile("--skip-delegate-node-ids", "relu_1")
    result = json.loads(
        taper("profile", program.path, "--json", "--repeat", 3, "--trace", tmp_path / "trace.json").stdout
    )
    rows = {row["node"]: row for row in result["rows"] if row["flops"] or not row["backend"]}
    assert rows["conv2d"]["flops"] == 2 * 8 * 27 * 36 and rows["conv2d"]["nodes"] == ["conv2d", "relu"]
    assert rows["relu_1"]["kernel"] == "aten::relu.out" and rows["relu_1"]["module"] == "3"
    assert {each["module"] for each in result["modules"]} >= {"0", "2", "3", "5"}
    assert 0 < result["outside_delegates_ms"] <= result["total_ms"]
    slices = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {"forward", "conv2d", "relu_1"} <= {each["name"] for each in slices}
    assert all(each["ph"] == "X" and each["dur"] >= 0 for each in slices)


def test_our_etdump_is_read_by_us_and_by_executorch(tmp_path, model):
    from executorch.devtools import Inspector

    program = model.compile("--skip-delegate-node-ids", "relu_1")
    dump = ["--etdump", tmp_path / "run.etdp", "--debug-buffer", tmp_path / "run.bin"]
    taper("run", program.path, *input_flags(tmp_path, model.inputs), *dump)
    assert paired(compare(tmp_path, model.path, program.path, *dump)[0]) >= {("relu", 0), ("relu_1", 0), ("linear", 0)}
    assert any(row["flops"] for row in json.loads(taper("profile", program.path, "--json", *dump[:2]).stdout)["rows"])
    assert "another program" in taper("profile", model.compile().path, *dump[:2], status=1).stderr

    block = Inspector(etdump_path=str(dump[1]), debug_buffer_path=str(dump[3])).event_blocks[-1]
    assert {"DELEGATE_CALL", "native_call_relu.out", "Method::execute"} <= {event.name for event in block.events}
    torch.testing.assert_close(block.run_output[0], model.eager()[0])
    logged = next(event for event in block.events if event.name == "native_call_relu.out").debug_data[0]
    torch.testing.assert_close(logged, model.module[:4](*model.inputs))

    dump[1].write_bytes(dump[1].read_bytes()[:200])
    assert "damaged" in taper("profile", program.path, *dump[:2], status=1).stderr


STOCK_DUMP = """
import sys, numpy, torch
from executorch.runtime import Runtime
for name in sys.argv[2:]:
    program = Runtime.get().load_program(name, enable_etdump=True, debug_buffer_size=1 << 20)
    program.load_method("forward").execute([torch.from_numpy(numpy.load(sys.argv[1]))])
    program.write_etdump_result_to_file(name + ".etdp", name + ".bin")
"""


def test_the_stock_runtimes_etdump_stands_in_for_a_run(tmp_path, model):
    portable = model.compile(target="portable").path
    delegated = model.compile("--skip-delegate-node-ids", "relu_1", target="xnnpack").path
    sample = input_flags(tmp_path, model.inputs)[1]
    subprocess.run([sys.executable, "-c", STOCK_DUMP, sample, portable, delegated], check=True)
    for path in (portable, delegated):
        dump = ["--etdump", f"{path}.etdp", "--debug-buffer", f"{path}.bin"]
        result, _ = compare(tmp_path, model.path, path, *dump)
        assert paired(result) >= {("conv2d_1", 0), ("relu_1", 0), ("linear", 0)}
        rows = json.loads(taper("profile", path, "--json", *dump[:2]).stdout)["rows"]
        assert "relu_1" in {row["node"] for row in rows}
        np.save(tmp_path / "other.npy", np.ones((1, 3, 8, 8), "float32"))
        compare(tmp_path, model.path, path, *dump, "--input", tmp_path / "other.npy", status=3)


def chromium(page, *flags):
    quiet = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    return ["timeout", "300", "chromium", *quiet, f"--user-data-dir={page.parent / 'profile'}", *flags, page.as_uri()]


def in_browser(page, script):
    """Runs `script` in the page, and returns what it gives as `result`."""
    show = "document.body.textContent = JSON.stringify(result)"
    page.write_text(f"{page.read_text()}<script>{script}; {show}</script>")
    document = subprocess.run(chromium(page, "--dump-dom"), capture_output=True, text=True, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", document, re.DOTALL)[1]))


needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")


@needs_browser
def test_the_page_searches_sorts_and_keeps_names_as_text(tmp_path):
    name = "</script><b id=injected>"
    module = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    module.add_module("last", nn.Linear(4, 2))
    model = export(tmp_path, module, [torch.randn(1, 4)])
    program = model.compile("--skip-delegate-node-ids", "tanh")
    # PyTorch would not export such a name, but a file may hold one.
    program.path.write_bytes(program.path.read_bytes().replace(b"--skip-delegate-node-ids", name.encode()))
    taper("compare", model.path, program.path, "--html", tmp_path / "page.html")
    script = """
      const names = () => [...$("window").children].map(row => row.firstChild.textContent);
      const result = {injected: !!$("injected"), fallbacks: $("fallbacks").textContent};
      result.verdict = $("verdict").textContent;
      $("heading").children[1].click(); result.sorted = names();
      $("search").value = "last"; $("search").oninput(); result.found = names();
      $("window").firstChild.click(); result.details = $("details").textContent;
    """
    result = in_browser(tmp_path / "page.html", script)
    assert not result["injected"] and name in result["fallbacks"]
    assert result["verdict"] == "No divergence."
    assert result["sorted"] == ["linear", "linear_1", "tanh"] and result["found"] == ["linear_1"]
    assert "partition 1 (cpu)" in result["details"]


@needs_browser
def test_the_page_draws_only_the_rows_in_view(tmp_path, model):
    page = tmp_path / "page.html"
    taper("profile", model.compile().path, "--repeat", 1, "--html", page)
    before, data, after = re.split(r'(?<=json">)(.*?)(?=</script>)', page.read_text(), maxsplit=1)
    nodes = [
        {"name": f"n{i}", "op": "op", "module": "", "reads": [i - 1] * (i > 0), "partition": 0} for i in range(5000)
    ]
    page.write_text(before + json.dumps(json.loads(data) | {"nodes": nodes}) + after)
    script = """
      $("scroller").scrollTop = 4000 * ROW; drawRows();
      const result = [$("window").children.length, $("window").firstChild.firstChild.textContent];
    """
    count, first = in_browser(page, script)
    assert count < 30 and first == "n4000"


@needs_browser
def test_the_chart_is_drawn_when_the_page_gets_its_size_late(tmp_path, model):
    """As in a notebook's frame: the script runs with no room, and no resize event follows."""
    page = tmp_path / "page.html"
    taper("compare", model.path, "--html", page)
    script = """
      document.documentElement.style.display = "block";
      // Observers are told in the order that they were made, so the page's own has drawn by then.
      new ResizeObserver(() => {
        const {width, height} = $("depth");
        const inked = width > 0 && $("depth").getContext("2d").getImageData(0, 0, width, height).data.some(Boolean);
        console.log(`chart: ${inked ? "drawn" : "empty"}`);
      }).observe(document.body);
    """
    no_event = 'addEventListener("resize", event => event.stopImmediatePropagation())'
    hidden = page.read_text().replace("<style>", f"<script>{no_event}</script><style>html {{ display: none; }}", 1)
    page.write_text(f"{hidden}<script>{script}</script>")
    # --dump-dom does not wait for a frame to be rendered.
    with subprocess.Popen(chromium(page, "--enable-logging=stderr"), stderr=subprocess.PIPE, text=True) as browser:
        said = next((line for line in browser.stderr if "chart: " in line), "")
        browser.terminate()
    assert "chart: drawn" in said
