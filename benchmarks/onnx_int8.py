"""ONNX Runtime's quantizer, whose file OpenVINO runs too.

python -m benchmarks.onnx_int8 FLOAT.onnx INT8.onnx     calibrates on the sample in the first one's folder
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.folder import ModelFolder, write_whole

FILE = "model_int8.onnx"


def convert(source: Path, target: Path) -> None:
    import onnx
    from onnxruntime import quantization

    names = [value.name for value in onnx.load(source).graph.input]
    samples = [dict(zip(names, ModelFolder(source.parent).inputs(), strict=True))]

    class Samples(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Any] | None:
            return samples.pop() if samples else None

    with tempfile.NamedTemporaryFile(suffix=".onnx") as made:
        # Its fast kernels on x86 take unsigned activations.
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(source, made.name, Samples(), per_channel=True, activation_type=unsigned)
        write_whole(target, Path(made.name).read_bytes())


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
