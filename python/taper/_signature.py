"""How a method's source was called: from Python's arguments to the program's inputs, and back from its outputs."""

import json
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Tensor, describe, is_array, to_native, to_numpy, to_torch
from ._errors import Error, UsageError
from ._trees import Tree


@dataclass(frozen=True)
class Port:
    """One tensor that a method takes or returns. A number is a tensor of rank 0."""

    name: str
    dtype: str
    """PyTorch's name for it, such as "float32"."""
    shape: tuple[int, ...]
    """A shape that the method accepts. It is the only one unless the port is `dynamic`."""
    dynamic: bool
    type: str
    """For people: "float32[s0, 3]"."""


@dataclass(frozen=True)
class _Fixed:
    """A leaf that the export fixed. It is no input or output of the program."""

    value: object

    def admits(self, given: object) -> bool:
        if isinstance(self.value, numbers.Real) and isinstance(given, numbers.Real | np.bool_):
            return bool(given == self.value or (given != given and self.value != self.value))
        return not is_array(given) and given == self.value


_Leaf = _Fixed | str
"""Or else "tensor" or "number"."""


class Signature:
    """One item of what src/taper/commands/signatures.h describes."""

    def __init__(self, method: Mapping[str, Any]) -> None:
        self.name: str = method["name"]
        self.inputs = tuple(map(_port, method["inputs"]))
        # Only ExecuTorch's files have an output for None.
        self._is_returned = [port["type"] != "None" for port in method["outputs"]]
        self.outputs = tuple(_port(port) for port in method["outputs"] if port["type"] != "None")
        self.updated: list[int] = method["updated"]

        leaves = json.loads(method["leaves"])
        fields = leaves.get("fields", {})
        self._input_leaves = _leaves(leaves["inputs"], self.inputs)
        self._output_leaves = _leaves(leaves["outputs"], self.outputs)
        count = len(self._output_leaves)
        self._result = _tree(method["output_tree"], fields, count) or (Tree() if count == 1 else Tree.tuple_of(count))
        count = len(self._input_leaves)
        call = _tree(method["input_tree"], fields, count)
        args, kwargs = call.children if call else (Tree.tuple_of(count), Tree())
        names = leaves.get("arguments") or [f"input_{i}" for i in range(len(args.children))] + list(kwargs.keys or ())
        self._parameters: dict[str, Tree] = dict(zip(names, args.children + kwargs.children, strict=True))

    @staticmethod
    def parse_all(text: str) -> dict[str, "Signature"]:
        try:
            return {method["name"]: Signature(method) for method in json.loads(text)}
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise Error(f"the file is damaged: its description of a method's arguments is wrong ({error})") from None

    def __str__(self) -> str:
        inputs = ", ".join(f"{port.name}: {port.type}" for port in self.inputs)
        return f"{self.name}({inputs}) -> {', '.join(port.type for port in self.outputs) or None}"

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        """A value for each input. The arguments are those of the source, or else just those values."""
        try:
            return self._bind_as_source(args, kwargs)
        except UsageError:
            names = [port.name for port in self.inputs[len(args) :]]
            if len(args) > len(self.inputs) or set(names) != set(kwargs):
                raise
            values = [*args, *(kwargs[name] for name in names)]
            kinds = [leaf for leaf in self._input_leaves if not isinstance(leaf, _Fixed)]
            if not all(is_array(value) or kind == "number" for value, kind in zip(values, kinds, strict=True)):
                raise
            return values

    def convert(self, values: Sequence[Any]) -> list[Tensor]:
        tensors = []
        for value, port in zip(values, self.inputs, strict=True):
            if (tensor := to_native(value)) is None:
                raise Error(f"input '{port.name}': expected {port.type}, found {describe(value)}")
            tensors.append(tensor)
        return tensors

    def result(self, outputs: Sequence[Tensor], as_torch: bool) -> Any:
        """The outputs in the source's own structure."""
        returned = (output for output, is_returned in zip(outputs, self._is_returned, strict=True) if is_returned)

        def value_of(leaf: _Leaf) -> Any:
            if isinstance(leaf, _Fixed):
                return leaf.value
            if leaf == "number":
                return to_numpy(next(returned)).item()
            return to_torch(next(returned)) if as_torch else to_numpy(next(returned))

        return self._result.build(map(value_of, self._output_leaves))

    def _bind_as_source(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        if len(args) > len(self._parameters):
            raise self._misuse(f"was given {len(args)} by position")
        given = dict(zip(self._parameters, args, strict=False))
        for name, value in kwargs.items():
            if name in given or name not in self._parameters:
                raise self._misuse(f"was given '{name}' twice" if name in given else f"has no argument '{name}'")
            given[name] = value

        values = []
        leaves = iter(self._input_leaves)
        for name, tree in self._parameters.items():
            if name not in given:
                if not all(isinstance(next(leaves), _Fixed) for _ in range(tree.leaf_count())):
                    raise self._misuse(f"was not given '{name}'")
                continue
            for path, value in tree.flatten(given[name], name):
                if not isinstance(leaf := next(leaves), _Fixed):
                    values.append(value)
                elif not leaf.admits(value):
                    found = describe(value) if is_array(value) else repr(value)
                    raise UsageError(f"input '{path}': the export fixed it to {leaf.value!r}, found {found}")
        return values

    def _misuse(self, problem: str) -> UsageError:
        return UsageError(f"{self.name} takes ({', '.join(self._parameters)}), and {problem}")


def _port(port: Mapping[str, Any]) -> Port:
    return Port(port["name"], port["dtype"], tuple(port["shape"]), port["dynamic"], port["type"])


def _leaves(described: Sequence[Any], ports: Sequence[Port]) -> list[_Leaf]:
    leaves = [leaf if isinstance(leaf, str) else _fixed(*leaf) for leaf in described]
    if sum(isinstance(leaf, str) for leaf in leaves) != len(ports):
        raise ValueError("it counts other tensors than the method has")
    return leaves


def _fixed(value: Any) -> _Fixed:
    """JSON has no NaN or infinity, so those are written as {"float": "inf"}."""
    return _Fixed(float(value["float"]) if isinstance(value, dict) else value)


def _tree(text: str, fields: Mapping[str, Sequence[str]], leaf_count: int) -> Tree | None:
    """None if the file's writer left no description that fits."""
    tree = Tree.parse(text, fields) if text.startswith("[") else None
    return tree if tree and tree.leaf_count() == leaf_count else None
