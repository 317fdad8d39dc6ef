"""A graph as lines of Python, so that a failure prints as the code that shows it."""

import re
from dataclasses import dataclass, field, replace

import torch
import torch.nn.functional as F

NAME = re.compile(r"\b[xwt]\d+\b")


@dataclass
class Graph:
    seed: int
    inputs: dict = field(default_factory=dict)  # x0, x1, ...
    weights: dict = field(default_factory=dict)  # w0, w1, ...
    steps: dict = field(default_factory=dict)  # t0, t1, ..., each with its expression
    outputs: list = field(default_factory=list)

    def values(self, tensors):
        scope = {"torch": torch, "F": F, "inf": torch.inf, **tensors}
        for name, expression in self.steps.items():
            scope[name] = eval(expression, scope)
        return scope

    def run(self, tensors):
        scope = self.values(tensors)
        return [scope[name] for name in self.outputs]

    def eager(self, dtype=torch.float32):
        tensors = self.inputs | self.weights
        return self.run({name: t.to(dtype, copy=True) if t.is_floating_point() else t for name, t in tensors.items()})

    def eager_in_half(self):
        """With every tensor rounded to float16, as an NPU holds it."""

        def rounded(tensor):
            return tensor.half().float() if tensor.is_floating_point() else tensor

        scope = {"torch": torch, "F": F, "inf": torch.inf}
        scope |= {name: rounded(tensor) for name, tensor in (self.inputs | self.weights).items()}
        for name, expression in self.steps.items():
            scope[name] = result = eval(expression, scope)
            if not torch.equal(result, rounded(result)):
                result.copy_(rounded(result))  # In place, so that its views stay views.
        return [scope[name] for name in self.outputs]

    def pruned(self):
        """Without what the outputs do not need."""
        needed = set(self.outputs)
        for name, expression in reversed(self.steps.items()):
            if name in needed:
                needed.update(NAME.findall(expression))
        parts = {part: getattr(self, part).items() for part in ("inputs", "weights", "steps")}
        return replace(self, **{part: {k: v for k, v in items if k in needed} for part, items in parts.items()})

    def smaller(self):
        """Graphs with one output fewer, with one earlier output, or with one step turned into an input."""
        for name in self.outputs if len(self.outputs) > 1 else ():
            yield replace(self, outputs=[other for other in self.outputs if other != name]).pruned()
        values = self.values({name: t.clone() for name, t in (self.inputs | self.weights).items()})
        for name in self.steps:
            if name not in self.outputs:
                yield replace(self, outputs=[name]).pruned()
                steps = {other: text for other, text in self.steps.items() if other != name}
                yield replace(self, inputs=self.inputs | {name: values[name].contiguous()}, steps=steps).pruned()

    def __str__(self):
        tensors = [f"{name}: {t.dtype}{list(t.shape)}" for name, t in (self.inputs | self.weights).items()]
        lines = [f"{name} = {expression}" for name, expression in self.steps.items()]
        return "\n".join([f"# seed {self.seed}", *tensors, *lines, f"return {', '.join(self.outputs)}"])


class Batch(torch.nn.Module):
    """Several graphs side by side. They share one export, which costs more than anything else."""

    def __init__(self, graphs):
        super().__init__()
        self.graphs = graphs
        for index, graph in enumerate(graphs):
            for name, weight in graph.weights.items():
                self.register_buffer(f"g{index}{name}", weight)

    def inputs(self):
        return [tensor for graph in self.graphs for tensor in graph.inputs.values()]

    def forward(self, *inputs):
        given, outputs = iter(inputs), []
        for index, graph in enumerate(self.graphs):
            weights = {name: getattr(self, f"g{index}{name}") for name in graph.weights}
            outputs += graph.run({name: next(given) for name in graph.inputs} | weights)
        return outputs
