"""Adds this release's files, which every later one must still run. It never touches an earlier release's.

$(tools/environment test) -m tests.released.add
"""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.commands import TAPER, output_of
from examples.train_digits import make_paths_relative

INT8 = ("--quantize", "int8")
# How far a result may be from PyTorch's, as a relative L2 distance.
FLOAT32, FLOAT16, INTEGERS = 1e-5, 1e-2, 5e-2
# For each file: the flags that compile it, those that run it, and that distance.
PROGRAMS: dict[str, tuple[tuple[str, ...], tuple[str, ...], float]] = {
    "cpu": (("--target", "cpu"), (), FLOAT32),
    "cpu-int8": (("--target", "cpu", *INT8), (), INTEGERS),
    "portable": (("--target", "portable"), (), FLOAT32),
    "xnnpack": (("--target", "xnnpack"), (), FLOAT32),
    "cortex-m": (("--target", "cortex-m", *INT8), (), INTEGERS),
    "tosa": (("--target", "tosa"), (), FLOAT32),
    "ethos-u": (("--target", "ethos-u55-128", *INT8), (), INTEGERS),
    "vgf": (("--target", "vgf"), (), FLOAT32),
    "neutron": (("--target", "neutron", "--neutron-compiler", "none", *INT8), (), INTEGERS),
    "qnn": (("--target", "qnn", "--soc-model", "SM8650"), (), FLOAT16),
    "tensorrt": (("--target", "tensorrt"), ("--tensorrt-on-cpu",), FLOAT32),
}
CONFIGURATION = {"target": "cpu", "quantize": "int8", "skip_delegate_node_ops": ["aten.sigmoid"], "threads": 1}


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(2, 6, 3, padding=1)
        self.depthwise = nn.Conv2d(6, 6, 3, padding=1, groups=6)
        self.gate = nn.Conv2d(6, 6, 1)
        self.head = nn.Linear(24, 5)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = nn.functional.max_pool2d(self.stem(x).relu(), 2)
        x = (x + self.depthwise(x)) * self.gate(x).sigmoid()
        scores = self.head(nn.functional.avg_pool2d(x, 2).flatten(1))
        return scores, scores.softmax(1)


def write_files(folder: Path) -> None:
    torch.manual_seed(0)
    network, sample = Network().eval(), torch.randn(1, 2, 8, 8)
    archive, input_file = folder / "model.pt2", folder / "input_0.npy"
    exported = torch.export.export(network, (sample,))
    make_paths_relative(exported)
    with archive.open("wb") as file:
        torch.export.save(exported, file)
    np.save(input_file, sample.numpy())
    for index, output in enumerate(network(sample)):
        np.save(folder / f"output_{index}.npy", output.detach().numpy())

    for name, (flags, _, _) in PROGRAMS.items():
        output_of(TAPER, "compile", archive, "-o", folder / f"{name}.pte", *flags)
    trace = ("--etdump", folder / "cpu.etdp", "--debug-buffer", folder / "cpu.bin")
    output_of(TAPER, "run", folder / "cpu.pte", "--input", input_file, *trace)
    (folder / "config.json").write_text(json.dumps(CONFIGURATION, indent=2) + "\n")
    manifest = {
        "programs": {f"{name}.pte": {"flags": flags, "error": error} for name, (_, flags, error) in PROGRAMS.items()},
        "sha256": {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(folder.iterdir())},
    }
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


def main() -> None:
    release = Path(__file__).with_name(output_of(TAPER, "--version").split()[1])
    if release.exists():
        raise SystemExit(
            f"{release} exists, and a release's files are never replaced; raise the project's version first"
        )
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        shutil.copytree(folder, release)
    release.chmod(0o755)


if __name__ == "__main__":
    main()
