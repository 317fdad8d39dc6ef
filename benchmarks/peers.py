"""How each peer makes its own file from an archive, and how it is called and timed.

    python -m benchmarks.peers convert PEER ARCHIVE FILE
    python -m benchmarks.peers time PEER FILE FOLDER THREADS     prints {"median_ms", "error"}

Imports are local, so that a process loads only the peer that it times.
"""

import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.folder import Arrays, ModelFolder, write_whole

Call = Callable[[], Arrays]


def lower_to_xnnpack(program: Any) -> bytes:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower

    lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    return bytes(lowered.to_executorch().buffer)


def export_to_xnnpack(archive: Path) -> bytes:
    import torch

    return lower_to_xnnpack(torch.export.load(archive))


def export_to_onnx(archive: Path) -> bytes:
    import torch

    return bytes(torch.onnx.export(torch.export.load(archive), verbose=False).model_proto.SerializeToString())


def load_executorch(file: Path, inputs: Arrays, threads: int) -> Call:
    import torch
    from executorch.extension.pybindings import portable_lib
    from executorch.runtime import Runtime

    importlib.import_module("executorch.kernels.quantized")  # It registers its kernels with the runtime above.
    portable_lib._unsafe_reset_threadpool(threads)
    method = Runtime.get().load_program(file).load_method("forward")
    tensors = [torch.from_numpy(array) for array in inputs]
    return lambda: [np.asarray(output) for output in method.execute(tensors)]


def load_onnxruntime(file: Path, inputs: Arrays, threads: int) -> Call:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    feed = {value.name: array for value, array in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: list(session.run(None, feed))


def load_openvino(file: Path, inputs: Arrays, threads: int) -> Call:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # So that importing it fails: no usage is sent.
    import openvino

    # Left alone, OpenVINO computes in bfloat16 where the CPU has it.
    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(file, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(inputs, share_inputs=True, share_outputs=True).values())


@dataclass(frozen=True)
class Peer:
    title: str
    file_name: str
    convert: Callable[[Path], bytes]
    load: Callable[[Path, Arrays, int], Call]


PEERS = {
    "executorch": Peer("ExecuTorch + XNNPACK", "xnnpack.pte", export_to_xnnpack, load_executorch),
    "onnxruntime": Peer("ONNX Runtime", "model.onnx", export_to_onnx, load_onnxruntime),
    "openvino": Peer("OpenVINO", "model.onnx", export_to_onnx, load_openvino),
}


def time_calls(call: Call, least_calls: int, least_seconds: float) -> list[float]:
    samples: list[float] = []
    finish = time.perf_counter() + least_seconds
    while (start := time.perf_counter()) < finish or len(samples) < least_calls:
        call()
        samples.append(time.perf_counter() - start)
    return samples


def measure(peer: Peer, file: Path, folder: ModelFolder, threads: int) -> dict[str, float]:
    """Warms up and times for as long as `taper bench` does."""
    call = peer.load(file, folder.inputs(), threads)
    time_calls(call, 2, 0.1)
    median = statistics.median(time_calls(call, 5, 1.0))
    return {"median_ms": 1e3 * median, "error": folder.error_of(call())}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["convert", name, archive, file]:
            write_whole(Path(file), PEERS[name].convert(Path(archive)))
        case ["time", name, file, folder, threads]:
            print(json.dumps(measure(PEERS[name], Path(file), ModelFolder(Path(folder)), int(threads))))
        case _:
            sys.exit(__doc__)
