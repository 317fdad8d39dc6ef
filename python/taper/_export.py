"""From PyTorch's objects to an archive. This module is imported only when a caller brings one."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from ._arrays import to_native, to_torch


def export(model: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any], dynamic_shapes: Any) -> Any:
    """Exports a module or a function."""
    if not isinstance(model, torch.nn.Module):
        model = type("Function", (torch.nn.Module,), {"forward": staticmethod(model)})()
    seen: set[int] = set()

    def example(leaf: Any) -> Any:
        if isinstance(leaf, np.ndarray) and (tensor := to_native(leaf.copy())):
            return to_torch(tensor)
        # One tensor in two places would be traced as one input.
        if isinstance(leaf, torch.Tensor) and id(leaf) in seen:
            return leaf.detach().clone()
        seen.add(id(leaf))
        return leaf

    args, kwargs = pytree.tree_map(example, (args, dict(kwargs)))
    return torch.export.export(model, args, kwargs, dynamic_shapes=dynamic_shapes)


def save(exported: Any, path: Path) -> None:
    """`torch.export.save`, also for containers that it would refuse for want of a name, or fail to pickle."""
    _name_containers(exported.call_spec.in_spec)
    _name_containers(exported.call_spec.out_spec)
    if exported.example_inputs is not None:
        exported = copy.copy(exported)
        exported._example_inputs = (tuple(pytree.tree_leaves(exported.example_inputs)), {})
    torch.export.save(exported, path)


def _name_containers(spec: Any) -> None:
    """The names stay in PyTorch's registry, where a program's results find their classes again."""
    if spec is None or spec.is_leaf():
        return
    is_named_tuple = pytree.is_namedtuple_class(spec.context)
    cls = spec.context if is_named_tuple else spec.type
    name = f"{cls.__module__}.{cls.__qualname__}"
    entry = pytree.SUPPORTED_SERIALIZED_TYPES.get(cls)
    if entry is None and is_named_tuple:
        pytree._register_namedtuple(cls, serialized_type_name=name)
    elif entry is not None and entry.serialized_type_name == pytree.NO_SERIALIZED_TYPE_NAME_FOUND:
        pytree.SUPPORTED_SERIALIZED_TYPES[cls] = entry._replace(serialized_type_name=name)
        pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE[name] = cls
    for child in spec.children() if hasattr(spec, "children") else spec.children_specs:
        _name_containers(child)
