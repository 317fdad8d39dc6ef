import pytest
import torch
from random_graphs.compare import Setup, failures
from random_graphs.generator import generate
from random_graphs.graph import Graph


@pytest.mark.parametrize(
    ("seeds", "setup"),
    [
        (range(25), Setup()),
        *((range(first, first + 50), Setup(record=True)) for first in range(200, 500, 50)),
        (range(150, 175), Setup(decompose=True)),
        (range(175, 185), Setup((("cpu", "taper"),), dynamic=True)),
        (range(50), Setup((("qnn", "taper"),), record=True)),
    ],
    ids=str,
)
def test_random_graphs_match_pytorch(seeds, setup):
    assert failures([generate(seed) for seed in seeds], setup) == []


def test_a_failure_is_found_and_shrunk(monkeypatch):
    steps = {"t0": "x0.relu()", "t1": "t0.sin()", "t2": "t1 + t0"}
    graph = Graph(0, {"x0": torch.randn(8)}, {}, steps, ["t2", "t0"])
    eager = Graph.eager

    def with_another_sine(self, *dtype):
        changed = {name: text.replace("sin", "cos") for name, text in self.steps.items()}
        return eager(Graph(0, self.inputs, self.weights, changed, self.outputs), *dtype)

    monkeypatch.setattr(Graph, "eager", with_another_sine)
    (report,) = failures([graph], Setup((("cpu", "taper"),)))
    assert report.endswith("t0: torch.float32[8]\nt1 = t0.sin()\nreturn t1")
