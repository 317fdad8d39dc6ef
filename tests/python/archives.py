"""Archives written directly, for graphs that are too large or too strange for torch.export."""

import json
import zipfile

FLOAT32, STRIDED = 7, 7


def tensor_meta(shape, strides=None, offset=0, dtype=FLOAT32):
    if strides is None:
        strides = [1] * len(shape)
        for axis in range(len(shape) - 1, 0, -1):
            strides[axis - 1] = strides[axis] * shape[axis]
    return {
        "dtype": dtype,
        "sizes": [size if isinstance(size, dict) else {"as_int": size} for size in shape],
        "strides": [{"as_int": stride} for stride in strides],
        "storage_offset": {"as_int": offset},
        "layout": STRIDED,
    }


def argument(value):
    """A string names a tensor. A dict is an argument already."""
    if isinstance(value, str):
        return {"as_tensor": {"name": value}}
    if isinstance(value, list):
        return {"as_tensors": [{"name": name} for name in value]} if isinstance(value[0], str) else {"as_ints": value}
    return value if isinstance(value, dict) else {"as_int" if isinstance(value, int) else "as_float": value}


class Archive:
    """A graph whose first input is `x`."""

    def __init__(self, shape=(4,), strides=None):
        self.shape = shape
        self.nodes, self.weights, self.inputs = [], {}, ["x"]
        self.tensors = {"x": tensor_meta(shape, strides)}
        self.entries = {}
        """By name: bytes, or chunks of them."""

    def define(self, meta):
        self.tensors[name := f"t{len(self.tensors)}"] = meta
        return name

    def input(self, shape, dtype):
        self.inputs.append(self.define(tensor_meta(shape, dtype=dtype)))
        return self.inputs[-1]

    def weight(self, shape, storage, **layout):
        name = self.define(tensor_meta(shape, **layout))
        self.weights[name] = {"path_name": storage, "use_pickle": False, "tensor_meta": self.tensors[name]}
        return name

    def call(self, operator, shape=None, /, **arguments):
        """The result has the input's shape, unless another is given."""
        name = self.define(self.tensors["x"] if shape is None else tensor_meta(shape))
        inputs = [{"name": key, "arg": argument(value)} for key, value in arguments.items()]
        self.nodes.append({"target": f"torch.ops.{operator}", "inputs": inputs, "outputs": [argument(name)]})
        return name

    def graph(self, outputs):
        return {
            "inputs": [argument(name) for name in (*self.weights, *self.inputs)],
            "outputs": [argument(name) for name in outputs],
            "nodes": self.nodes,
            "tensor_values": self.tensors,
        }

    def save(self, path, outputs):
        signature = {
            "input_specs": [{"parameter": {"parameter_name": name}} for name in self.weights]
            + [{"user_input": {}}] * len(self.inputs),
            "output_specs": [{"user_output": {}}] * len(outputs),
        }
        program = {
            "graph_module": {"graph": self.graph(outputs), "signature": signature, "module_call_graph": []},
            "schema_version": {"major": 8},
            "range_constraints": {},
        }
        entries = {
            "archive_format": b"pt2",
            "models/model.json": json.dumps(program).encode(),
            "data/weights/model_weights_config.json": json.dumps({"config": self.weights}).encode(),
            "data/constants/model_constants_config.json": b'{"config": {}}',
        }
        with zipfile.ZipFile(path, "w") as archive:
            for name, contents in (entries | self.entries).items():
                with archive.open(f"model/{name}", "w") as entry:
                    for chunk in [contents] if isinstance(contents, bytes) else contents:
                        entry.write(chunk)
        return path
