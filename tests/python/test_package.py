"""The wheel, installed where there is no checkout and no PyTorch."""

import ast
import collections
import json
import re
import subprocess
import zipfile

import numpy as np
import pytest
import torch
from torch.utils import _pytree as pytree

from helpers import ROOT, export, run, taper
from wheels import Environment, build_wheel

DIGITS = ROOT / "examples/digits.pt2"
SYSTEM_LIBRARIES = re.compile(r"(ld-linux.*|libc|libm|libgcc_s|libstdc\+\+|libdl|libpthread)\.so\.\d+")


def test_the_wheel_is_small_typed_and_needs_only_numpy(installed):
    wheel, _ = installed
    assert wheel.stat().st_size < 15e6
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        (metadata,) = (archive.read(name).decode() for name in names if name.endswith("/METADATA"))
    assert re.findall(r"^Requires-Dist: (\w+)", metadata, re.MULTILINE) == ["numpy"]
    assert {"taper/py.typed", "taper/_native.pyi"} <= set(names)
    licences = {name.rpartition("/")[2] for name in names if "/licenses/" in name}
    assert licences >= {"LICENSE", "deflate", "flatbuffers", "fmt", "nanobind", "protozero", "simdjson", "xxhash"}


def test_it_carries_every_library_but_the_systems(installed):
    package = installed[1].packages / "taper"
    for binary in (package / "taper", package / "taper-runner", *package.glob("_native.*.so")):
        listing = subprocess.check_output(["ldd", binary], text=True)
        found = dict(re.findall(r"(\S+) => (\S+)", listing))
        carried = [path for name, path in found.items() if not SYSTEM_LIBRARIES.fullmatch(name)]
        assert "libc.so.6" in found
        assert all(path.startswith(str(package)) for path in carried), listing
        # The runner goes to a device alone.
        assert binary.name != "taper-runner" or not carried


def test_the_command_is_the_native_program(installed):
    _, environment = installed
    assert environment.run("taper", "run", DIGITS) == taper("run", DIGITS).stdout
    assert environment.run("taper", "compile", "--targt", status=2) == taper("compile", "--targt", status=2).stderr
    version = environment.run("python", "-c", "import taper; print('taper', taper.__version__)")
    assert environment.run("python", "-m", "taper", "--version") == version == taper("--version").stdout


def test_the_stub_has_the_extensions_names(installed):
    _, environment = installed
    listing = "import taper._native as n, json; print(json.dumps([*vars(n), *vars(n.Program)]))"
    found = {name for name in json.loads(environment.run("python", "-c", listing)) if not name.startswith("_")}
    stub = ast.parse((environment.packages / "taper/_native.pyi").read_text())
    assert found == {node.name for node in ast.walk(stub) if isinstance(node, ast.FunctionDef | ast.ClassDef)}


WITHOUT_PYTORCH = """
import importlib.util, sys
import numpy as np
import taper

assert not importlib.util.find_spec("torch") and not importlib.util.find_spec("pandas")
archive, x = sys.argv[1], np.arange(3, dtype=np.float32)
taper.compile(archive).save("saved.pte")
result = taper.load("saved.pte")(x, shift=x)
print(repr(result["pair"]), result["rest"])
assert taper.compare(archive, "saved.pte").first_divergence is None
assert taper.profile("saved.pte", (x, x), repeat=2).total_ms > 0
"""


def test_results_keep_their_structure_without_pytorch(installed, tmp_path):
    pair = collections.namedtuple("Pair", "low high")
    pytree._register_namedtuple(pair, serialized_type_name="elsewhere.Pair")

    class Model(torch.nn.Module):
        def forward(self, x, shift):
            return {"pair": pair(x - shift, x + shift), "rest": [None, 3, (x.shape[0] > 1, 0.5)]}

    model = export(tmp_path, Model(), [torch.randn(3)], kwargs={"shift": torch.randn(3)})
    assert installed[1].run("python", "-W", "error", "-c", WITHOUT_PYTORCH, model.path) == (
        "Pair(low=array([0., 0., 0.], dtype=float32), high=array([0., 2., 4.], dtype=float32)) [None, 3, (True, 0.5)]\n"
    )


ON_A_DEVICE = """
import sys
import numpy as np
import taper

program = taper.compile(sys.argv[1], device="ssh:board", ssh_config=sys.argv[2])
np.save(sys.argv[4], program(np.load(sys.argv[3])))
"""


def test_both_fronts_find_the_runner_for_a_device(installed, lab, tmp_path):
    _, environment = installed
    model = export(tmp_path, lambda x: x.sin() * 2, [torch.randn(5)])
    x, y = tmp_path / "x.npy", tmp_path / "y.npy"
    np.save(x, model.inputs[0].numpy())
    done = lab.run(environment.python, "-c", ON_A_DEVICE, model.path, lab.flags["ssh"][-1], x, y)
    assert "TaperWarning: pushed" in done.stderr
    assert np.array_equal(np.load(y), run(model.path)[0].numpy())
    done = lab.run(environment.folder / "bin/taper", "run", model.path, *lab.flags["ssh"])
    assert done.stdout == taper("run", model.path).stdout


def test_a_build_that_lacks_a_package_lists_them_all(tmp_path):
    settings = {"build-dir": str(tmp_path / "build"), "cmake.define.CMAKE_CXX_COMPILER": "missing-compiler"}
    output = build_wheel(tmp_path, json.dumps(settings), status=1)
    needed = re.search(r"^packages=\((.*?)\)", (ROOT / "tools/build").read_text(), re.MULTILINE | re.DOTALL)[1]
    advice = output.partition("apt-get install")[2]
    assert set(advice.split()) >= {"python3-dev", *needed.split()} - {"ccache"}


@pytest.mark.full
def test_pip_installs_from_a_git_url(tmp_path):
    environment = Environment(tmp_path / "environment")
    environment.install(f"git+{ROOT.as_uri()}")
    assert environment.run("taper", "run", DIGITS) == taper("run", DIGITS).stdout
    assert "forward(" in environment.run("python", "-c", f"import taper; print(taper.compile({str(DIGITS)!r}))")
