"""Whole models against eager PyTorch. Some download their weights on first use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import commands
from benchmarks.architectures import ARCHITECTURES
from benchmarks.folder import ModelFolder
from benchmarks.models import MODELS
from benchmarks.sweep import try_architecture
from helpers import ROOT, load_tensors, run, run_in_executorch, taper

pytestmark = pytest.mark.full

# The plain kernels would take minutes on the others.
SMALL_MODELS = ("mobilenet_v2", "mobilenet_v3_small", "deit_tiny", "minilm")


@pytest.mark.parametrize("name", MODELS)
def test_model_is_right_on_every_target_and_in_both_runtimes(name, tmp_path):
    folder = commands.exported(Path(os.environ.get("TAPER_MODELS", tmp_path)) / name)
    inputs = load_tensors(folder.path, "input")
    errors = {}
    for target in ("cpu", "xnnpack", "portable") if name in SMALL_MODELS else ("cpu", "xnnpack"):
        program = tmp_path / "model.pte"
        taper("compile", folder.archive, "-o", program, "--target", target)
        for runtime in (run,) if target == "cpu" else (run, run_in_executorch):
            errors[target, runtime.__name__] = folder.error_of([output.numpy() for output in runtime(program, inputs)])
    stock_file = commands.peer_file("executorch", folder)
    errors["ExecuTorch's file"] = folder.error_of([output.numpy() for output in run(stock_file, inputs)])
    assert max(errors.values()) <= folder.tolerance, errors


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_architecture_is_right(name, tmp_path):
    assert (
        try_architecture(name, Path(os.environ.get("TAPER_MODELS", tmp_path)) / "architectures").error
        <= ModelFolder.tolerance
    )


def test_the_decoding_example_gives_pytorchs_tokens(tmp_path):
    script = ROOT / "examples/smollm2/decode.py"
    assert "These are PyTorch's tokens" in subprocess.check_output([sys.executable, script, tmp_path], text=True)
