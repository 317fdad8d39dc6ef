"""Installs the package, moves it, and builds and runs the examples against it as a user would."""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from torch import nn

from examples.extend import model as extended
from helpers import ROOT, assert_matches, export, taper

BUILD = ROOT / "build"
EXAMPLES = sorted(path.parent.name for path in (ROOT / "examples").glob("*/CMakeLists.txt"))
SIZE_LIMIT = 3_000_000
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-missing-field-initializers"]
C = ["cc", "-std=c99", "-pedantic", *WARNINGS]
CPP = ["c++", "-std=c++20", *WARNINGS]
# Each example's programs, with the package and the sources that they need.
PROGRAMS = {
    "run_from_c": ("c", "taper-c", ["run_from_c.c"]),
    "run_session": ("session", "taper-runtime", ["run_session.cpp"]),
    "serve": ("threads", "taper-runtime", ["serve.cpp"]),
    "generate": ("smollm2", "taper-runtime", ["generate.cpp"]),
    "compile_extended": ("extend", "taper-compiler", ["compile_extended.cpp", "kernel.cpp"]),
    "run_extended": ("extend", "taper-runtime", ["run_extended.cpp", "kernel.cpp"]),
}


def call(*words, status=0, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, f"{words} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def numbers_from(*words, tensor):
    text = call(*words, input=" ".join(map(repr, tensor.flatten().tolist()))).stdout
    return torch.tensor([float(word) for word in text.split()])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def pkg_config(prefix, *words):
    found = {"PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    return shlex.split(call("pkg-config", *words, env=os.environ | found).stdout)


def configure(prefix, source, folder, *flags, status=0):
    return call(
        "cmake", "-S", source, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", *flags, status=status
    )


def build_with_cmake(prefix, folder, name):
    example = PROGRAMS[name][0]
    if not (folder / example).exists():
        shutil.copytree(ROOT / "examples" / example, folder / example)
        configure(prefix, folder / example, folder / example / "build")
    call("cmake", "--build", folder / example / "build", "--parallel", 1, "--target", name)
    return folder / example / "build" / name


def build_with_pkg_config(prefix, folder, name):
    example, package, sources = PROGRAMS[name]
    paths = [ROOT / "examples" / example / source for source in sources]
    flags = pkg_config(prefix, "--cflags", "--libs", package)
    rpath = f"-Wl,-rpath,{pkg_config(prefix, '--variable=libdir', package)[0]}"
    call(*(C if package == "taper-c" else CPP), *paths, "-o", folder / name, *flags, rpath)
    return folder / name


@pytest.fixture(scope="module", params=[build_with_cmake, build_with_pkg_config], ids=["cmake", "pkg-config"])
def built(request, prefix, tmp_path_factory):
    """Gives an example's program by its name."""
    return functools.cache(functools.partial(request.param, prefix, tmp_path_factory.mktemp("examples")))


@pytest.fixture(scope="module")
def network(prefix, tmp_path_factory):
    """A module, and its file from the installed program."""
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(2, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(36, 5))
    model = export(tmp_path_factory.mktemp("network"), module, [torch.randn(1, 2, 5, 5)])
    call(prefix / "bin/taper", "compile", model.path, "-o", model.path.with_suffix(".pte"))
    return module.requires_grad_(False), model.path.with_suffix(".pte")


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    torch.manual_seed(0)
    module, path = extended.Gated(), tmp_path_factory.mktemp("gated") / "gated.pt2"
    extended.save(module, str(path))
    return module.requires_grad_(False), path


def test_every_example_is_tested():
    assert sorted({example for example, _, _ in PROGRAMS.values()}) == EXAMPLES


@pytest.mark.parametrize("name", ["run_from_c", "run_session"])
def test_one_call(built, network, name):
    module, file = network
    x = torch.randn(1, 2, 5, 5)
    assert_matches([numbers_from(built(name), file, tensor=x)], [module(x).flatten()])
    assert "missing.pte" in call(built(name), file.with_name("missing.pte"), status=1).stderr


def test_c_links_the_static_runtime_too(prefix, network, tmp_path):
    module, file = network
    flags = pkg_config(prefix, "--cflags", "--libs", "taper-runtime")
    call(*C, ROOT / "examples/c/run_from_c.c", "-o", tmp_path / "static", *flags, "-Wl,--gc-sections", "-s")
    assert (tmp_path / "static").stat().st_size < SIZE_LIMIT
    x = torch.randn(1, 2, 5, 5)
    assert_matches([numbers_from(tmp_path / "static", file, tensor=x)], [module(x).flatten()])


def test_threads(built, network):
    module, file = network
    requests = torch.randn(50, 2, 5, 5)
    assert_matches([numbers_from(built("serve"), file, 4, tensor=requests)], [module(requests).flatten()])


class Recaller(nn.Module):
    """Stands in for a language model: it has the same two inputs, and its scores depend on every token so far."""

    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(50, 16), nn.Linear(16, 50)
        self.register_buffer("cache", torch.zeros(16))

    def forward(self, tokens, position):
        self.cache.add_(self.embed(tokens).sum((0, 1)))
        return self.head((self.cache + position).sin())


def test_decoding(built, tmp_path):
    module, tokens = Recaller(), [3, 1, 4]
    prefill = export(tmp_path, module, [torch.tensor([tokens]), torch.tensor(0)], name="prefill")
    decode = export(tmp_path, module, [torch.tensor([[0]]), torch.tensor(0)], name="decode")
    taper("compile", f"prefill={prefill.path}", f"decode={decode.path}", "-o", tmp_path / "both.pte")
    printed = call(built("generate"), tmp_path / "both.pte", 6, *tokens).stdout

    position = 0
    while len(tokens) < 9:
        scores = module(torch.tensor([tokens[position:]]), torch.tensor(position))
        position = len(tokens)
        tokens.append(scores.argmax().item())
    assert [int(word) for word in printed.split()] == tokens[3:]


@pytest.mark.parametrize("target", ["cpu", "xnnpack", "portable"])
def test_custom_operators_and_a_custom_pass(built, gated, tmp_path, target):
    module, archive = gated
    file = tmp_path / "gated.pte"
    report = json.loads(call(built("compile_extended"), archive, file, target).stdout)
    assert report["operators"]["demo.swiglu"] == 2, "one is the model's, and the pass makes the other"
    assert "aten.silu" not in report["operators"]
    assert report["verified"] and not report["warnings"]
    for rows in (1, 17):
        x = torch.randn(rows, 8)
        assert_matches([numbers_from(built("run_extended"), file, tensor=x)], [module(x).flatten()])

    assert "demo::swiglu.out" in call(built("run_session"), file, status=1).stderr
    assert "docs/libraries.md" in taper("compile", archive, "-o", file, status=1).stderr


def test_no_installed_text_holds_a_path_of_this_machine(prefix):
    texts = [path for path in prefix.rglob("*") if path.suffix in (".cmake", ".pc", ".h")]
    assert texts
    for path in texts:
        assert not re.search(f"{re.escape(str(ROOT))}|{re.escape(str(prefix.parent))}|whole.archive", path.read_text())


def test_the_runtime_is_under_three_megabytes_with_every_kernel_and_no_compiler(prefix, tmp_path):
    library = next(prefix.rglob("libtaper-c.so.1"))
    call("strip", library, "-o", tmp_path / "stripped")
    contents = (tmp_path / "stripped").read_bytes()
    assert len(contents) < SIZE_LIMIT
    kernels = json.loads(taper("operators", "--json").stdout)["kernels"]
    assert len(kernels) > 200
    assert [name for name in [*kernels, "TaperCpuBackend"] if name.encode() not in contents] == []

    def defines_compiler(name):
        return " T taper::ir::" in call("nm", "--demangle", next(prefix.rglob(name))).stdout

    assert defines_compiler("libtaper-compiler.a")
    assert not defines_compiler("libtaper-runtime.a")


def test_the_shared_library_exports_exactly_its_header(prefix):
    declared = re.findall(
        r"^TAPER_API .*?(taper_\w+)\(", (prefix / "include/taper/c/taper.h").read_text(), re.MULTILINE
    )
    symbols = call("nm", "--dynamic", "--defined-only", "--just-symbols", next(prefix.rglob("libtaper-c.so.1"))).stdout
    assert sorted(symbols.split()) == sorted(declared)


@pytest.mark.parametrize(("request_", "status"), [("0.1", 0), ("99", 1), ("COMPONENTS python", 1)])
def test_find_package_judges_the_request(prefix, tmp_path, request_, status):
    Path(tmp_path, "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.16)\nproject(user CXX)\nfind_package(taper {request_} REQUIRED)\n"
        "foreach(name runtime compiler c)\n  get_target_property(kind taper::${name} TYPE)\nendforeach()\n"
    )
    done = configure(prefix, tmp_path, tmp_path / "build", status=status)
    assert ("(find_package)" in done.stderr) == bool(status)


@pytest.mark.parametrize("which", ["documented", pytest.param("installed", marks=pytest.mark.full)])
def test_each_header_compiles_alone(prefix, which):
    include = prefix / "include"
    documented = set(re.findall(r"`(taper/[\w/]+\.h)`", (ROOT / "docs/libraries.md").read_text()))
    headers = [include / name for name in documented] if which == "documented" else list(include.rglob("*.h"))
    assert len(headers) >= 10
    for header in headers:
        call(*CPP, "-fsyntax-only", "-I", include, "-x", "c++", "-", input=f'#include "{header}"\n')
