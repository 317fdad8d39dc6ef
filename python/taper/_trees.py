"""How arguments and results nest, from the descriptions that PyTorch's pytree writes.

A file only names a class. Nothing is imported for it: the class is used if PyTorch is loaded and has it registered.
"""

import collections
import functools
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._arrays import describe
from ._errors import UsageError

_NAMED_TUPLE = "collections.namedtuple"
_SEQUENCES: dict[str, Any] = {
    "builtins.tuple": tuple,
    "builtins.list": list,
    "collections.deque": collections.deque,
    "torch.fx.immutable_collections.immutable_list": list,
}
_MAPPINGS: dict[str, Any] = {
    "builtins.dict": dict,
    "collections.OrderedDict": collections.OrderedDict,
    "collections.defaultdict": dict,
    "torch.fx.immutable_collections.immutable_dict": dict,
}


class Record(dict[str, Any]):
    """Stands for a dataclass or a ModelOutput whose class this process lacks. Its keys are also its attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True)
class Tree:
    """A container, or with no `kind` a leaf."""

    kind: str | None = None
    children: tuple["Tree", ...] = ()
    context: Any = None
    keys: tuple[Any, ...] | None = None
    """The children's keys or field names, if they have any."""
    empty_fields: tuple[str, ...] = ()
    """Those of a dataclass that are None."""

    @staticmethod
    def parse(text: str, tuple_fields: Mapping[str, Sequence[str]]) -> "Tree":
        _protocol, root = json.loads(text)
        return _parse(root, tuple_fields)

    @staticmethod
    def tuple_of(count: int) -> "Tree":
        return Tree("builtins.tuple", (Tree(),) * count)

    def leaf_count(self) -> int:
        return 1 if self.kind is None else sum(child.leaf_count() for child in self.children)

    def flatten(self, value: Any, name: str) -> Iterator[tuple[str, Any]]:
        """The leaves of a value of this form, each with an expression for it that starts with `name`."""
        if self.kind is None:
            yield name, value
            return
        items = self._items_of(value)
        if items is None or len(items) != len(self.children):
            wanted = f"a tuple or list of {len(self.children)}" if self.keys is None else f"the keys {list(self.keys)}"
            found = f"the keys {list(value)}" if isinstance(value, Mapping) else describe(value)
            raise UsageError(f"input '{name}': expected {wanted}, found {found}")
        for key, child, item in zip(self.keys or range(len(items)), self.children, items, strict=True):
            yield from child.flatten(item, f"{name}[{key!r}]")

    def build(self, leaves: Iterator[Any]) -> Any:
        """A value of this form."""
        if self.kind is None:
            return next(leaves)
        items = [child.build(leaves) for child in self.children]
        if self.kind in _SEQUENCES:
            return _SEQUENCES[self.kind](items)
        if self.kind == _NAMED_TUPLE:
            return tuple(items) if self.keys is None else _named_tuple(self.context, self.keys)(*items)
        if self.kind not in _MAPPINGS and (registered := _registered(self.kind)):
            return _unflatten(registered, items, self.context)
        if self.keys is None:
            return tuple(items)
        members = dict(zip(self.keys, items, strict=True)) | dict.fromkeys(self.empty_fields)
        return _MAPPINGS.get(self.kind, Record)(members)

    def _items_of(self, value: Any) -> Sequence[Any] | None:
        if self.keys is not None and isinstance(value, Mapping):
            return [value[key] for key in self.keys] if set(value) == set(self.keys) else None
        if self.keys and self.kind not in _MAPPINGS and all(hasattr(value, str(key)) for key in self.keys):
            return [getattr(value, key) for key in self.keys]
        if type(value) is _registered(str(self.kind)):
            return list(_pytree().SUPPORTED_NODES[type(value)].flatten_fn(value)[0])
        is_sequence = isinstance(value, tuple | list | collections.deque)
        return value if is_sequence and self.kind not in _MAPPINGS else None


def _parse(node: Mapping[str, Any], tuple_fields: Mapping[str, Sequence[str]]) -> Tree:
    kind, context = node["type"], node["context"]
    if kind is None:
        return Tree()
    children = tuple(_parse(child, tuple_fields) for child in node["children_spec"])
    keys: Any = tuple_fields.get(context) if kind == _NAMED_TUPLE else _decoded(context)
    empty_fields = []
    if kind == "collections.defaultdict":
        keys = keys["dict_context"]
    elif kind not in _MAPPINGS and isinstance(keys, list) and [type(names) for names in keys] == [list, list]:
        keys, empty_fields = keys
    has_keys = isinstance(keys, list) and len(keys) == len(children)
    named = tuple(map(_key, keys)) if has_keys else None
    return Tree(str(kind), children, context, named, tuple(map(str, empty_fields)))


def _decoded(context: Any) -> Any:
    """A class that has its own way to write its context may not have used JSON."""
    try:
        return json.loads(context)
    except (TypeError, ValueError):
        return context


def _key(key: Any) -> Any:
    """JSON made a list of a tuple, and an object of a member of an enum. The member's name stands for it."""
    if isinstance(key, list):
        return tuple(map(_key, key))
    return str(key.get("name")) if isinstance(key, dict) else key


def _pytree() -> Any:
    return sys.modules.get("torch.utils._pytree")


def _registered(name: str) -> Any:
    return _pytree() and _pytree().SERIALIZED_TYPE_TO_PYTHON_TYPE.get(name)


def _unflatten(cls: type, items: list[Any], context: Any) -> Any:
    decode = _pytree().SUPPORTED_SERIALIZED_TYPES[cls].from_dumpable_context or json.loads
    return _pytree().SUPPORTED_NODES[cls].unflatten_fn(items, decode(context))


def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    registered = _registered(name)
    return registered if getattr(registered, "_fields", None) == fields else _new_named_tuple(name, fields)


@functools.cache
def _new_named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    cls = collections.namedtuple("Output", fields, rename=True)  # type: ignore[misc]
    cls.__name__ = cls.__qualname__ = name.rpartition(".")[2]
    return cls
