"""A call of each ATen operator that Taper lists, with arguments of the right types and no regard for their sense."""

import re

import torch
from archives import Archive, argument, tensor_meta

from helpers import taper

DTYPES = (7, 7, 7, 7, 7, 7, 5, 5, 12, 6)  # float32, int64, bool and float16.
WORDS = ("none", "mean", "sum", "reflect", "constant", "floor", "linear", "ij", "ij,jk->ik", "same", "ortho", "fro")


def schemas():
    page = taper("operators").stdout.split("## ATen operators")[1].split("\n## ")[0]
    for name in dict.fromkeys(re.findall(r"`(\w+)`", page)):
        packet = getattr(torch.ops.aten, name, None)
        for overload in packet.overloads() if packet else ():
            schema = getattr(packet, overload)._schema
            types = {str(item.type) for item in (*schema.arguments, *schema.returns)}
            if not any(item.is_out for item in schema.arguments) and types & {"Tensor", "List[Tensor]"}:
                yield f"aten.{name}.{overload}", schema


def any_sizes(name, rank):
    """Import takes a symbol that it has not met for whatever size it infers."""
    return [{"as_expr": {"expr_str": f"{name}_{axis}"}} for axis in range(rank)]


def call_of(operator, schema, random, integers=(1, 1, 2), sizes=(2, 3)):
    archive = Archive([random.choice(sizes) for _ in range(random.choice((0, 1, 2, 2, 3, 3, 4, 4, 5)))])
    tensors = []

    def tensor():
        shape = archive.shape if random.random() < 0.6 else [random.choice(sizes) for _ in range(random.randrange(5))]
        tensors.append(archive.input(shape, random.choice(DTYPES)) if tensors else "x")
        return tensors[-1]

    def several(make):
        return [make() for _ in range(random.choice((0, 1, 2, 2, 2, 3)))]

    makers = {
        "Tensor": tensor,
        "int": lambda: random.choice(integers),
        "number": lambda: random.choice((0.5, *integers)),
        "float": lambda: float(random.choice((0.5, *integers))),
        "bool": lambda: {"as_bool": random.random() < 0.5},
        "str": lambda: {"as_string": random.choice(WORDS)},
        "List[int]": lambda: {"as_ints": several(makers["int"])},
        "List[float]": lambda: {"as_floats": several(makers["float"])},
        "List[Tensor]": lambda: {"as_tensors": several(lambda: {"name": tensor()})},
    }
    inputs = []
    for item in schema.arguments:
        make = makers.get(re.sub(r"Optional\[(.*)\]", r"\1", str(item.type)).replace("Optional[Tensor]", "Tensor"))
        if make and not (item.has_default_value() and random.random() < 0.3) and item.name != "dtype":
            inputs.append({"name": item.name, "arg": argument(make())})
    rank = len(archive.shape)
    results = [archive.define(tensor_meta(any_sizes(f"u{k}", rank), [1] * rank)) for k in range(len(schema.returns))]
    archive.nodes = [{"target": f"torch.ops.{operator}", "inputs": inputs, "outputs": [argument(x) for x in results]}]
    return archive, results
