"""Draws steps at random, and keeps each one that PyTorch accepts."""

import random

import torch

from random_graphs.graph import Graph
from random_graphs.steps import STEPS

SIZES = (1, 1, 2, 3, 3, 4, 5, 7, 8, 9, 12, 16, 17, 24, 33)
MAX_ELEMENTS = 40_000
MAX_MAGNITUDE = 1e3


class Generator(random.Random):
    """What a step draws its attributes, weights and second operands from."""

    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = torch.Generator().manual_seed(seed)
        self.graph = Graph(seed)
        self.values = {}
        self.pool = []  # The inputs and the steps' results.

    def size(self):
        return self.choice(SIZES)

    def maybe(self):
        return self.random() < 0.5

    def axis(self, tensor):
        return self.randrange(-tensor.dim(), tensor.dim())

    def _add(self, table, prefix, tensor):
        name = f"{prefix}{len(table)}"
        table[name] = self.values[name] = tensor
        return name

    def constant(self, tensor):
        return self._add(self.graph.weights, "w", tensor)

    def weight(self, *shape, scale=1.0, positive=False):
        tensor = torch.randn(shape, generator=self.numbers) * scale
        return self.constant(tensor.abs() + 0.5 if positive else tensor)

    def optional_weight(self, *shape):
        return self.weight(*shape) if self.random() < 0.7 else None

    def input(self, *shape):
        self.pool.append(self._add(self.graph.inputs, "x", torch.randn(shape, generator=self.numbers)))
        return self.pool[-1]

    def broadcastable(self, shape):
        return [size if self.random() < 0.6 else 1 for size in shape[self.randint(0, len(shape)) :]]

    def partner(self, tensor):
        """A second operand: an earlier value, which then has several users, or a new input, weight or number."""
        alike = [name for name in self.pool if self.values[name].shape == tensor.shape]
        kind = self.random()
        if kind < 0.45:
            return self.choice(alike)
        if kind < 0.9:
            return (self.input if kind < 0.6 else self.weight)(*self.broadcastable(tensor.shape))
        return f"torch.tensor({self.choice((0.0, 1.0, -1.0, 0.5, 3.0))})"

    def mask(self, *shape):
        """It compares an input or a weight, so no rounding can flip it."""
        return f"({(self.input if self.maybe() else self.weight)(*shape)} > {self.choice((-0.8, 0, 0.8))})"

    def try_step(self):
        x = self.pool[-1] if self.random() < 0.75 else self.choice(self.pool)
        pool = list(self.pool)
        step = self.choices(list(STEPS), list(STEPS.values()))[0]
        try:
            expression = step(self, x, self.values[x])
            result = Graph(0, steps={"result": expression}).values(self.values)["result"] if expression else None
        except (RuntimeError, ValueError, IndexError):
            result = None
        if result is None or not 0 < result.numel() <= MAX_ELEMENTS or not result.abs().max() < MAX_MAGNITUDE:
            self.pool = pool
            return
        name = f"t{len(self.graph.steps)}"
        self.graph.steps[name], self.values[name] = expression, result
        self.pool.append(name)


def generate(seed):
    draw = Generator(seed)
    rank = draw.choice((1, 2, 3, 3, 4, 4, 4, 4, 4))
    draw.input(*(draw.choice((1, 1, 2, 3)) if axis == 0 and rank > 2 else draw.size() for axis in range(rank)))
    length = draw.randint(2, 7)
    while len(draw.graph.steps) < length:
        draw.try_step()
    names = list(draw.graph.steps)
    draw.graph.outputs = [names[-1], *(name for name in names if draw.random() < 0.15)]
    return draw.graph.pruned()
