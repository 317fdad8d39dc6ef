"""The commands, their options and their exit statuses."""

import json
import os
import resource
import shutil
import subprocess

import jsonschema
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from helpers import PROGRAM, ROOT, assert_matches, export, input_flags, load_tensors, run, taper

pytestmark = pytest.mark.quick

DIGITS = ROOT / "examples/digits.pt2"


@pytest.fixture(scope="module")
def digits_pte(tmp_path_factory):
    path = tmp_path_factory.mktemp("digits") / "digits.pte"
    taper("compile", DIGITS, "-o", path)
    return path


def test_the_example_reads_held_out_digits(digits_pte):
    digits = load_digits()
    _, images, _, labels = train_test_split(digits.images / 16, digits.target, test_size=0.2, random_state=0)
    eager = torch.export.load(DIGITS).module()
    for image, label in zip(torch.tensor(images[:10, None, None]).float(), labels, strict=False):
        outputs = run(digits_pte, [image])
        assert_matches(outputs, [eager(image).detach()])
        assert outputs[0].argmax() == label


def test_the_example_holds_no_absolute_path():
    assert b'File \\"examples/' in DIGITS.read_bytes()
    assert b'File \\"/' not in DIGITS.read_bytes()


def test_run_prints_the_outputs():
    assert taper("run", DIGITS).stdout.startswith("output_0: float32[1, 10] = ")


def test_compile_writes_beside_the_archive_by_default(tmp_path, digits_pte):
    shutil.copy(DIGITS, tmp_path / "lr=0.1 é.pt2")
    assert "lr=0.1 é.pte" in taper("compile", "lr=0.1 é.pt2", cwd=tmp_path).stdout
    assert (tmp_path / "lr=0.1 é.pte").read_bytes() == digits_pte.read_bytes()


def test_several_archives_become_methods(tmp_path):
    inputs = [torch.randn(3)]
    models = {name: export(tmp_path, getattr(torch, name), inputs, name=name) for name in ("relu", "tanh")}
    taper("compile", *(f"{name}={model.path}" for name, model in models.items()), "-o", tmp_path / "both.pte")
    for name, model in models.items():
        assert_matches(run(tmp_path / "both.pte", inputs, "--method", name), model.eager())
    assert "tanh" in taper("run", tmp_path / "both.pte", "--method", "tan", status=1).stderr


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(2))

    def forward(self, x):
        self.total.add_(x)
        return self.total * 2


def test_repeat_writes_the_last_result(tmp_path):
    model = export(tmp_path, Counter(), [torch.randn(2)])
    assert_matches(run(model.path, model.inputs, "--repeat", 3), model.eager(repeat=3))


def test_a_mutated_input_is_written_beside_the_outputs(tmp_path):
    x = torch.randn(3)
    model = export(tmp_path, lambda x: x.add_(1) * 2, [x])
    taper("run", model.path, *input_flags(tmp_path, [x]), "--output-dir", tmp_path)
    assert_matches(load_tensors(tmp_path), model.eager())
    assert_matches(load_tensors(tmp_path, "updated_input"), [x + 1])


@pytest.mark.parametrize(("offset", "status"), [(0, 0), (0.1, 3)])
def test_the_cases_of_a_bundle_are_judged(tmp_path, offset, status):
    from executorch.devtools import BundledProgram
    from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
    from executorch.devtools.bundled_program.serialize import serialize_from_bundled_program_to_flatbuffer
    from executorch.exir import to_edge

    x = torch.randn(4)
    program = to_edge(torch.export.export(torch.nn.Tanh(), (x,))).to_executorch()
    cases = [MethodTestCase((x,), (x.tanh(),)), MethodTestCase((-x,), (offset - x.tanh(),))]
    bundle = BundledProgram(program, [MethodTestSuite("forward", cases)])
    (tmp_path / "model.bpte").write_bytes(serialize_from_bundled_program_to_flatbuffer(bundle))
    verdicts = taper("run", tmp_path / "model.bpte", status=status).stdout
    assert verdicts.count("passed") == (1 if offset else 2)


def test_bench_reports_its_figures(digits_pte):
    done = taper("bench", digits_pte, "--json", "--repeat", 7, "--threads", 2)
    figures = json.loads(done.stdout)
    assert 0 < figures["min_ms"] <= figures["median_ms"] <= figures["p90_ms"]
    assert figures["load_ms"] > 0 and figures["peak_rss_bytes"] > 1e6
    assert (figures["calls"], figures["threads"]) == (7, 2)
    assert "made up" in done.stderr


def test_the_default_thread_count_follows_the_affinity():
    core = min(os.sched_getaffinity(0))
    done = taper("bench", DIGITS, "--json", "--repeat", 1, preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    assert json.loads(done.stdout)["threads"] == 1


def test_show(tmp_path, digits_pte):
    assert "conv2d" in taper("show", DIGITS).stdout
    assert "forward" in taper("show", digits_pte).stdout
    values = torch.tensor([float("nan"), *range(-3, 12), 0])
    shown = taper("show", input_flags(tmp_path, [values])[1]).stdout
    assert shown == "float32[17] = nan -3 -2 -1 ... (min -3, max 11 at 15, 1 NaN)\n"


def test_doctor_version_and_help():
    assert all(target in taper("doctor").stdout for target in ("cpu", "portable"))
    assert taper("--version").stdout.startswith("taper 0.")
    assert "compile" in taper("--help").stdout
    assert "--output-dir" in taper("run", "--help").stdout
    assert "--output-dir" not in taper("help", "compile").stdout


def test_setup_and_doctor_say_what_is_missing(tmp_path):
    home = {"TAPER_HOME": str(tmp_path), "PATH": ""}
    assert "nothing to install" in taper("setup", "cpu", env=home).stdout
    assert "did you mean 'xnnpack'" in taper("setup", "xnpack", status=2, env=home).stderr
    assert "needs TARGET" in taper("setup", status=2, env=home).stderr


def test_the_generated_pages_are_current():
    assert taper("options").stdout == (ROOT / "docs/options.md").read_text(), "write it again with `taper options`"
    assert taper("options", "--json").stdout == (ROOT / "docs/options.schema.json").read_text()


@pytest.mark.parametrize(
    "config",
    [
        {"target": "portable", "threads": 2, "skip_passes": [], "skip_delegate_node_ops": "aten.relu"},
        {"threads": 0},
        {"threads": "2"},
        {"no_verify": "yes"},
        {"skip_passes": [1]},
        {"target": ""},
        {"unknown": 1},
    ],
)
def test_the_schema_accepts_what_the_program_does(tmp_path, config):
    (tmp_path / "c.json").write_text(json.dumps(config))
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/options.schema.json").read_text()))
    taper("doctor", "--config", tmp_path / "c.json", status=0 if validator.is_valid(config) else 2)


def test_a_file_and_flags_give_the_same_bytes(tmp_path, digits_pte):
    (tmp_path / "c.json").write_text('{"target": "cpu", "skip_delegate_node_ops": ["aten.relu"], "repeat": 2}')
    notes = taper("compile", DIGITS, "-o", "file.pte", "--config", "c.json", cwd=tmp_path).stderr
    taper("compile", DIGITS, "-o", "flags.pte", "--target=cpu", "--skip_delegate_node_ops", "aten.relu", cwd=tmp_path)
    assert (tmp_path / "file.pte").read_bytes() == (tmp_path / "flags.pte").read_bytes() != digits_pte.read_bytes()
    assert "does not use these keys of c.json: repeat" in notes


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("", "expected a command"),
        ("comple m.pt2", "did you mean 'compile'?"),
        ("m.pt2", "expected a command first"),
        ("compile", "needs MODEL.pt2"),
        ("run", "needs FILE"),
        ("run m.pte a.npy", "each input needs its own --input"),
        ("run m.pte --target cpu", "--target does not apply to `run` of a compiled program"),
        ("run m.pt2 --data w.ptd", "--data does not apply to `run` of a .pt2"),
        ("bench m.pte --output-dir out", "--output-dir does not apply"),
        ("compile m.pt2 --repeat 2", "--repeat does not apply"),
        ("compile m.pt2 --target portble", "did you mean 'portable'?"),
        ("compile m.pt2 -o ./m.pt2", "--output would overwrite m.pt2"),
        ("compile a=m.pt2 --debug-file m.pt2 -o out", "--debug-file would overwrite m.pt2"),
        ("compile m.pt2 -o out --report out", "--output and --report both name out"),
        ("run m.pte --input x.npy --etdump x.npy", "--etdump would overwrite x.npy"),
        ("run m.pte --data w.ptd --etdump w.ptd", "--etdump would overwrite w.ptd"),
        ("profile m.pte --input x.npy --trace x.npy", "--trace would overwrite x.npy"),
        ("compare m.pt2 m.pte --json out --html out", "--html and --json both name out"),
        ("compile m.pt2 m.pt2 -o out", "needs a method name"),
        ("compile a=m.pt2 a=m.pt2 -o out", "two archives have the method name 'a'"),
        ("compile a=m.pt2 b=m.pt2", "need -o"),
    ],
)
def test_wrong_usage_exits_2(tmp_path, digits_pte, words, phrase):
    shutil.copy(DIGITS, tmp_path / "m.pt2")
    shutil.copy(digits_pte, tmp_path / "m.pte")
    assert phrase in taper(*words.split(), status=2, cwd=tmp_path).stderr
    assert sorted(os.listdir(tmp_path)) == ["m.pt2", "m.pte"]


def test_the_report_may_not_replace_the_configuration(tmp_path):
    (tmp_path / "c.json").write_text("{}")
    words = "compile", DIGITS, "-o", "m.pte", "--config", "c.json", "--report", "c.json"
    assert "--report would overwrite c.json" in taper(*words, status=2, cwd=tmp_path).stderr


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "old.pte").write_text("old")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = taper("compile", DIGITS, "-o", tmp_path / "old.pte", status=1, preexec_fn=limit_file_size)
    assert "cannot write" in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.pte", "old")]


def test_a_closed_pipe_is_no_signal_and_a_full_disk_is_an_error():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed, open("/dev/full", "w") as full:
        assert subprocess.run([PROGRAM, "options"], stdout=closed).returncode == 0
        assert subprocess.run([PROGRAM, "options"], stdout=full, stderr=subprocess.DEVNULL).returncode == 1
