"""Compiles to TFLite, and runs the result in the real LiteRT."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

OPERATOR_NAMES = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}


class Partition:
    """One .tflite file, on LiteRT's reference kernels."""

    def __init__(self, path):
        self.model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
        (self.graph,) = self.model.subgraphs
        self.interpreter = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        self.interpreter.allocate_tensors()
        self.inputs, self.outputs = self.interpreter.get_input_details(), self.interpreter.get_output_details()

    def operators(self):
        return [OPERATOR_NAMES[self.model.operatorCodes[op.opcodeIndex].builtinCode] for op in self.graph.operators]

    def dead_tensors(self):
        read = {index for op in self.graph.operators for index in op.inputs}
        return set(range(len(self.graph.tensors))) - read - set(self.graph.outputs)

    def run(self, reals):
        """The int8 outputs for float inputs."""
        for port, real in zip(self.inputs, reals, strict=True):
            self.interpreter.set_tensor(port["index"], quantize(real, port).numpy())
        self.interpreter.invoke()
        return [torch.from_numpy(np.array(self.interpreter.get_tensor(port["index"]))) for port in self.outputs]

    def run_in_float(self, reals):
        return [dequantize(found, port) for found, port in zip(self.run(reals), self.outputs, strict=True)]


def quantize(real, port):
    scale, zero_point = port["quantization"]
    return ((real * (1 / torch.tensor(scale))).round() + zero_point).clamp(-128, 127).to(torch.int8)


def dequantize(integers, port):
    scale, zero_point = port["quantization"]
    return (integers.float() - zero_point) * scale


def steps_between(integers, real, port):
    assert integers.shape == real.shape
    return (integers.int() - quantize(real, port)).abs().max().item()


def to_tflite(model, *flags):
    """The Program for the host, and its Partitions."""
    folder = Path(tempfile.mkdtemp(dir=model.path.parent))
    program = model.compile("--neutron-compiler", "none", "--artifacts", folder, *flags, target="neutron")
    count = len(program.report["partitions"])
    return program, [Partition(folder / f"partition_{index}.tflite") for index in range(count)]
