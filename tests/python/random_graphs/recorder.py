"""A stand-in for torch.export and torch.export.save that is ten times as quick, for long runs.

It writes the ATen calls of one eager run as an archive. Under inference mode those calls are not decomposed, so they
are the operators that a default export holds.
"""

import json
import math
import zipfile

import torch
from torch._export.serde.serialize import _TORCH_TO_SERIALIZE_DTYPE as DTYPE_NUMBERS
from torch.utils._python_dispatch import TorchDispatchMode

STORAGE_ARGUMENTS = (torch.device, torch.layout, torch.memory_format)
STRIDED = 7


def description(tensor):
    return {
        "dtype": DTYPE_NUMBERS[tensor.dtype],
        "sizes": [{"as_int": size} for size in tensor.shape],
        "strides": [{"as_int": stride} for stride in tensor.stride()],
        "storage_offset": {"as_int": tensor.storage_offset()},
        "layout": STRIDED,
    }


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.nodes, self.tensors, self.constants = [], {}, {}
        self.names = {}  # By id, with the tensor, which keeps that id from being used again.

    def define(self, tensor):
        name = f"v{len(self.tensors)}"
        self.names[id(tensor)], self.tensors[name] = (name, tensor), description(tensor)
        return {"name": name}

    def reference(self, tensor):
        if id(tensor) not in self.names:
            self.constants[self.define(tensor)["name"]] = tensor
        return {"name": self.names[id(tensor)][0]}

    def argument(self, value, tensor_name):
        if isinstance(value, torch.Tensor):
            return {"as_tensor": tensor_name(value)}
        if isinstance(value, list | tuple):
            if value and isinstance(value[0], torch.Tensor):
                return {"as_tensors": [tensor_name(item) for item in value]}
            return {"as_floats" if value and isinstance(value[0], float) else "as_ints": list(value)}
        if isinstance(value, torch.dtype):
            return {"as_scalar_type": DTYPE_NUMBERS[value]}
        if value is None or isinstance(value, STORAGE_ARGUMENTS):
            return {"as_none": True}
        if isinstance(value, float) and math.isinf(value):
            return {"as_float": json.dumps(value)}
        return {{bool: "as_bool", int: "as_int", float: "as_float", str: "as_string"}[type(value)]: value}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        given = dict(zip((parameter.name for parameter in op._schema.arguments), args, strict=False)) | (kwargs or {})
        inputs = [{"name": name, "arg": self.argument(value, self.reference)} for name, value in given.items()]
        result = op(*args, **(kwargs or {}))
        outputs = [self.argument(item, self.define) for item in (result if isinstance(result, tuple) else [result])]
        self.nodes.append({"target": f"torch.ops.{op}", "inputs": inputs, "outputs": outputs})
        return result


def record(path, module, inputs):
    recorder = Recorder()
    names = [recorder.define(tensor)["name"] for tensor in inputs]
    with torch.inference_mode(), recorder:
        outputs = [recorder.argument(output, recorder.reference) for output in module(*inputs)]
    constants = recorder.constants

    graph = {
        "inputs": [{"as_tensor": {"name": name}} for name in (*constants, *names)],
        "outputs": outputs,
        "nodes": recorder.nodes,
        "tensor_values": recorder.tensors,
    }
    signature = {
        "input_specs": [{"tensor_constant": {"tensor_constant_name": name}} for name in constants]
        + [{"user_input": {}}] * len(names),
        "output_specs": [{"user_output": {}}] * len(outputs),
    }
    program = {
        "graph_module": {"graph": graph, "signature": signature, "module_call_graph": []},
        "schema_version": {"major": 8},
        "range_constraints": {},
    }
    stored = {
        name: {"path_name": f"tensor_{name}", "use_pickle": False, "tensor_meta": description(tensor)}
        for name, tensor in constants.items()
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model/archive_format", "pt2")
        archive.writestr("model/archive_version", "0")
        archive.writestr("model/models/model.json", json.dumps(program))
        archive.writestr("model/data/weights/model_weights_config.json", json.dumps({"config": {}}))
        archive.writestr("model/data/constants/model_constants_config.json", json.dumps({"config": stored}))
        for name, tensor in constants.items():
            archive.writestr(f"model/data/constants/tensor_{name}", tensor.numpy().tobytes())
