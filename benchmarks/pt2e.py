"""ExecuTorch's quantizer, set up for XNNPACK with per-channel weights.

    python -m benchmarks.pt2e FOLDER OUT     calibrates on the folder's sample, and writes both files below into OUT

Imports are local, because the tables need only the names.
"""

import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.folder import Arrays, ModelFolder, write_whole
from benchmarks.peers import lower_to_xnnpack

ARCHIVE, PROGRAM = "model_qdq.pt2", "xnnpack_int8.pte"


def quantized(archive: Path, samples: Iterable[Arrays], dynamic: bool = False) -> Any:
    """The converted module, which eager PyTorch can call."""
    import torch
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    config = xnnpack.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=dynamic)
    observed = prepare_pt2e(torch.export.load(archive).module(), xnnpack.XNNPACKQuantizer().set_global(config))
    with torch.no_grad():
        for sample in samples:
            observed(*map(torch.from_numpy, sample))
    return convert_pt2e(observed)


def convert(folder: ModelFolder, out: Path) -> None:
    import torch

    inputs = folder.inputs()
    archive = io.BytesIO()
    program = torch.export.export(quantized(folder.archive, [inputs]), tuple(map(torch.from_numpy, inputs)))
    torch.export.save(program, archive)
    write_whole(out / ARCHIVE, archive.getvalue())
    write_whole(out / PROGRAM, lower_to_xnnpack(program))


if __name__ == "__main__":
    convert(ModelFolder(Path(sys.argv[1])), Path(sys.argv[2]))
