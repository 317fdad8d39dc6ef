"""Builds one engine with NVIDIA's bindings: `build_engine.py INPUTS OUTPUTS`, with the two counts.

In its own folder it reads model.onnx and profile.json, and writes model.engine and result.txt. Each line of that has
three fields between tabs: `built`, the flavour and the version; or `refused`, a node's name and the parser's reason.
"""

import importlib
import importlib.util
import json
import re
import sys
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
FLAVOURS = {"tensorrt": "TensorRT", "tensorrt_rtx": "TensorRT-RTX", "tensorrt_rtx_bindings": "TensorRT-RTX"}


def report(*fields: str) -> None:
    with (FOLDER / "result.txt").open("a", encoding="utf-8") as file:
        print("\t".join(" ".join(field.split()) for field in fields), file=file)


def reason_in(description: str) -> str:
    """The first line that explains anything, without the place in NVIDIA's source."""
    lines = [line for line in description.splitlines() if not line.startswith("Invalid Node")]
    reason = re.sub(r"\s+In \w+ at /\S+:\d+", "", lines[0]) if lines else ""
    return "not supported" if reason in ("", "false") else reason


def parsed_network(trt: Any, builder: Any, logger: Any) -> tuple[Any, Any]:
    """The network, and the parser, which owns its weights."""
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(FOLDER / "model.onnx")):
        for error in map(parser.get_error, range(parser.num_errors)):
            report("refused", error.node_name(), f"{error.node_operator()}: {reason_in(error.desc())}")
        sys.exit("the parser refused the model")
    return network, parser


def check_bindings(network: Any, inputs: int, outputs: int) -> None:
    """TensorRT drops and renames tensors without a word, and the runtime binds them by name."""
    found = [network.get_input(index) for index in range(network.num_inputs)]
    if any(tensor.is_shape_tensor for tensor in found):
        sys.exit("an input decides a shape, which the runtime does not allow")
    found += [network.get_output(index) for index in range(network.num_outputs)]
    wanted = [f"input_{index}" for index in range(inputs)] + [f"output_{index}" for index in range(outputs)]
    if [tensor.name for tensor in found] != wanted:
        sys.exit(f"expected the bindings {wanted}, found {[tensor.name for tensor in found]}")


def configuration(builder: Any) -> Any:
    config = builder.create_builder_config()
    ranges = json.loads((FOLDER / "profile.json").read_text())
    if ranges:
        profile = builder.create_optimization_profile()
        for name, shapes in ranges.items():
            profile.set_shape(name, shapes["min"], shapes["opt"], shapes["max"])
        config.add_optimization_profile(profile)
    return config


def main() -> None:
    module = next(filter(importlib.util.find_spec, FLAVOURS), None)
    if module is None:
        sys.exit("this Python has neither tensorrt nor tensorrt_rtx")
    trt = importlib.import_module(module)
    logger = trt.Logger(trt.Logger.ERROR)
    builder = trt.Builder(logger)
    network, _parser = parsed_network(trt, builder, logger)
    check_bindings(network, *map(int, sys.argv[1:]))
    engine = builder.build_serialized_network(network, configuration(builder))
    if engine is None:
        sys.exit(1)
    (FOLDER / "model.engine").write_bytes(engine)
    report("built", FLAVOURS[module], re.sub(r"[^0-9A-Za-z.+]", "_", trt.__version__))


if __name__ == "__main__":
    main()
