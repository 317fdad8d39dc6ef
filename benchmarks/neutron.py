"""ExecuTorch's flow for NXP Neutron, up to its TFLite file. NXP's SDK is not public, so a stand-in describes the chip.

    python -m benchmarks.neutron lower FOLDER FILE    quantizes and lowers the folder's model, and prints the time
    python -m benchmarks.neutron judge FOLDER FILE    runs a .tflite file in LiteRT, and prints its error and size

Imports are local, because the tables need none of them.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.folder import ModelFolder

CHIP = "imxrt700"


def install_stand_in_sdk() -> None:
    """ExecuTorch's back end cannot be imported without the SDK."""
    chip = SimpleNamespace(name=CHIP, subsystem=False, hwVersion=2, numMacs=8, numUnits=1, numPipes=4)
    sdk: Any = SimpleNamespace(
        neutron_library_utils=SimpleNamespace(isNeutronTarget=lambda _: True),
        neutron_compiler=SimpleNamespace(getNeutronTarget=lambda _: chip),
    )
    sys.modules.setdefault("eiq_neutron_sdk", sdk)


def nxp_quantizer() -> Any:
    install_stand_in_sdk()
    from executorch.backends.nxp.backend.neutron_target_spec import NeutronTargetSpec
    from executorch.backends.nxp.quantizer.neutron_quantizer import NeutronQuantizer

    return NeutronQuantizer(NeutronTargetSpec(CHIP))


def lower(folder: ModelFolder, file: Path) -> dict[str, float]:
    """The time leaves out the imports, and loading the archive."""
    quantizer = nxp_quantizer()
    import torch
    from executorch.backends.nxp import nxp_backend
    from executorch.backends.nxp.edge_passes.neutron_edge_pass_manager import NeutronEdgePassManager
    from executorch.backends.nxp.neutron_partitioner import NeutronPartitioner
    from executorch.backends.nxp.quantizer.utils import calibrate_and_quantize
    from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower

    def keep(_: object, model: bytes, *_settings: object, **_options: object) -> bytes:
        file.write_bytes(model)
        return model

    torch.set_num_threads(1)
    inputs, archive = tuple(map(torch.from_numpy, folder.inputs())), torch.export.load(folder.archive)
    start = time.process_time()
    module = calibrate_and_quantize(archive, [inputs], quantizer)
    specs = nxp_backend.generate_neutron_compile_spec(CHIP)
    partitioner = NeutronPartitioner(specs, quantizer.neutron_target_spec, None, module.state_dict())
    with (
        mock.patch.object(nxp_backend.NeutronCompilerManager, "compile", keep),
        mock.patch.object(nxp_backend.PayloadComposer, "get_binary_payload", lambda _, _formats, model: model),
    ):
        to_edge_transform_and_lower(
            torch.export.export(module, inputs),
            transform_passes=NeutronEdgePassManager(),
            partitioner=[partitioner],
            compile_config=EdgeCompileConfig(_check_ir_validity=False),
        )
    return {"seconds": time.process_time() - start}


def judge(folder: ModelFolder, file: Path) -> dict[str, float]:
    """Of a file that is the whole model, with one input and one output."""
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(file))
    interpreter.allocate_tensors()
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    scale, zero_point = source["quantization"]
    integers = np.clip(np.round(folder.inputs()[0] / scale) + zero_point, -128, 127)
    interpreter.set_tensor(source["index"], integers.astype(np.int8))
    interpreter.invoke()
    scale, zero_point = result["quantization"]
    output = (interpreter.get_tensor(result["index"]).astype(np.float32) - zero_point) * scale
    operators = schema.Model.GetRootAs(file.read_bytes()).Subgraphs(0).OperatorsLength()
    return {"error": folder.error_of([output]), "operators": operators, "bytes": file.stat().st_size}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=["lower", "judge"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    print(json.dumps((lower if args.action == "lower" else judge)(ModelFolder(args.folder), args.file)))
