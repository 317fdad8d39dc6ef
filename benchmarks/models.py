"""The models, each exported the way a user would. `python -m benchmarks.models FOLDER` writes the one of that name."""

import io
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from benchmarks.folder import ModelFolder, write_whole

Case = tuple[nn.Module, tuple[Tensor, ...]]

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Field(nn.Module):
    """Calls a model, and returns one field of its result."""

    def __init__(self, model: nn.Module, field: str, **fixed: object) -> None:
        super().__init__()
        self.model, self.field, self.fixed = model, field, fixed

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(*inputs, **self.fixed)[self.field]


def with_statistics(model: nn.Module, size: int) -> nn.Module:
    """Gives a model with random weights real batch-norm statistics. Without them its activations fade to zero."""
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_running_stats()
            layer.momentum = None
    with torch.no_grad():
        model.train()(torch.randn(4, 3, size, size))
    return model


def from_torchvision(name: str, size: int = 224, field: str | None = None, **options: object) -> Case:
    import torchvision

    model = with_statistics(torchvision.models.get_model(name, weights=None, **options), size)
    return (Field(model, field) if field else model), (torch.randn(1, 3, size, size),)


def from_timm(name: str, pretrained: bool) -> Case:
    import timm

    model = timm.create_model(name, pretrained=pretrained)
    return (model if pretrained else with_statistics(model, 224)), (torch.randn(1, 3, 224, 224),)


def text_encoder(name: str, tokens: int) -> Case:
    from transformers import AutoModel

    model = Field(AutoModel.from_pretrained(name), "last_hidden_state")
    mask = torch.ones(1, tokens, dtype=torch.int64)
    mask[:, -tokens // 8 :] = 0
    return model, (torch.randint(1000, 20000, (1, tokens)), mask)


def language_model(name: str, tokens: int) -> Case:
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    return Field(model, "logits", use_cache=False), (torch.randint(1000, 20000, (1, tokens)),)


def whisper_encoder(name: str) -> Case:
    from transformers import AutoModel

    return Field(AutoModel.from_pretrained(name).encoder, "last_hidden_state"), (torch.randn(1, 80, 3000),)


class Link(nn.Module):
    """Five nodes, with something to fuse and something that XNNPACK lacks, so that partitions grow in number too."""

    NODES = 5

    def __init__(self) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(16, 16), nn.LayerNorm(16)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x + self.linear(x).relu().cumsum(1))


def chain(nodes: int) -> Case:
    return nn.Sequential(*(Link() for _ in range(nodes // Link.NODES))), (torch.randn(4, 16),)


MODELS: dict[str, Callable[[], Case]] = {
    "mobilenet_v2": partial(from_torchvision, "mobilenet_v2"),
    "mobilenet_v3_small": partial(from_torchvision, "mobilenet_v3_small"),
    "efficientnet_b0": partial(from_torchvision, "efficientnet_b0"),
    "resnet18": partial(from_timm, "resnet18.a1_in1k", pretrained=True),
    "resnet50": partial(from_timm, "resnet50.a1_in1k", pretrained=True),
    "lraspp": partial(from_torchvision, "lraspp_mobilenet_v3_large", 320, "out", weights_backbone=None),
    "deit_tiny": partial(from_timm, "deit_tiny_patch16_224", pretrained=False),
    "minilm": partial(text_encoder, MINILM, 128),
    "whisper_tiny_encoder": partial(whisper_encoder, "openai/whisper-tiny"),
    "smollm2_prefill": partial(language_model, SMOLLM2, 64),
}
UNSEEN: dict[str, Callable[[], Case]] = {
    "mobilenet_v3_large": partial(from_torchvision, "mobilenet_v3_large"),
    "mnasnet1_0": partial(from_torchvision, "mnasnet1_0"),
    "resnet34": partial(from_torchvision, "resnet34"),
    "vit_small_patch32": partial(from_timm, "vit_small_patch32_224", pretrained=False),
    "distilbert": partial(text_encoder, "distilbert/distilbert-base-uncased", 64),
}
"""Of the same families. Keep them out of any tuning."""
CHAINS: dict[str, Callable[[], Case]] = {f"chain_{nodes}": partial(chain, nodes) for nodes in (1000, 10000)}
DYNAMIC = "_dynamic"
"""A model's name with this ending is that model, exported with axis 1 of each input dynamic."""


def export(folder: ModelFolder, build: Callable[[], Case]) -> None:
    torch.manual_seed(0)
    model, inputs = build()
    model.eval()
    folder.path.mkdir(parents=True, exist_ok=True)
    with torch.no_grad():
        outputs = tree_leaves(model(*inputs))
    for kind, tensors in (("input", inputs), ("expected", outputs)):
        for index, tensor in enumerate(tensors):
            np.save(folder.path / f"{kind}_{index}.npy", tensor.numpy())
    archive = io.BytesIO()
    shapes = torch.export.ShapesCollection()
    for tensor in inputs if folder.name.endswith(DYNAMIC) else ():
        shapes[tensor] = {1: torch.export.Dim.DYNAMIC}
    torch.export.save(torch.export.export(model, inputs, dynamic_shapes=shapes), archive)
    write_whole(folder.archive, archive.getvalue())


if __name__ == "__main__":
    export(ModelFolder(Path(sys.argv[1])), (MODELS | UNSEEN | CHAINS)[Path(sys.argv[1]).name.removesuffix(DYNAMIC)])
