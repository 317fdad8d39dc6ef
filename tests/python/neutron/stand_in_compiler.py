"""A stand-in for NXP's compiler, which is not public. It has that program's command line and the form of its result,
as far as those are known, and compiles nothing. The variable STAND_IN picks a payload version or a fault."""

import argparse
import os
import signal
import struct
import sys
import time
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

WEIGHTS, KERNELS = b"the weights of a stand-in", b"its kernels"


def add_tensor(model, data=None):
    tensor = schema.TensorT()
    tensor.type, tensor.shape, tensor.buffer = schema.TensorType.UINT8, [len(data or b"")], len(model.buffers)
    model.buffers.append(schema.BufferT())
    model.buffers[-1].data = data and list(data)
    model.subgraphs[0].tensors.append(tensor)
    return len(model.subgraphs[0].tensors) - 1


def microcode(behaviour, inputs, outputs):
    words = [0] * 17
    words[0] = 0 if behaviour == "wrong magic" else 0x64434D6E
    words[6], words[7], words[9] = 4 * len(words), 1 if behaviour == "wrong size" else len(WEIGHTS), 100
    first = 11 if behaviour == "version 0" else 13
    words[first : first + 2] = inputs + (behaviour == "wrong count"), outputs
    return struct.pack(f"<{len(words)}I", *words)


def converted(file, behaviour):
    model = schema.ModelT.InitFromPackedBuf(file, 0)
    (graph,) = model.subgraphs
    code, operator = schema.OperatorCodeT(), schema.OperatorT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
    code.customCode = "NeutronGraph"
    operator.opcodeIndex = len(model.operatorCodes)
    model.operatorCodes.append(code)
    parts = microcode(behaviour, len(graph.inputs), len(graph.outputs)), WEIGHTS, KERNELS
    # Reversed, so that the payload's maps have something to say.
    operator.inputs = [*graph.inputs[::-1], *(add_tensor(model, part) for part in parts)]
    operator.outputs = [*graph.outputs[::-1], *(add_tensor(model) for _ in range(1 if behaviour == "version 0" else 3))]
    graph.operators = [operator, *(graph.operators[:1] if behaviour == "leave one" else [])]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--input", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--target", choices=["imxrt700"], required=True)
    args, behaviour = parser.parse_args(), os.environ["STAND_IN"]
    if behaviour == "fail":
        sys.exit("no room for the weights")
    if behaviour == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if behaviour == "hang":
        time.sleep(600)
    if behaviour != "write nothing":
        result = converted(args.input.read_bytes(), behaviour)
        args.output.write_bytes(result[:40] if behaviour == "truncate" else result)


if __name__ == "__main__":
    main()
