"""Writes the two archives that the tests plant faults in.

$(tools/environment test) -m tests.cpp.inspect.make_networks
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from examples.train_digits import make_paths_relative


class ConvNet(nn.Module):
    """A stem, one MobileNetV3 block with squeeze and excitation, and a head."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.expand = nn.Sequential(
            nn.Conv2d(8, 16, 1), nn.ReLU6(), nn.Conv2d(16, 16, 3, 1, 1, groups=16), nn.Hardswish()
        )
        self.excite = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Sigmoid())
        self.project = nn.Conv2d(16, 8, 1)
        self.head = nn.Sequential(
            nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(8, 8, 3), nn.LeakyReLU(0.1), nn.AvgPool2d(3, 2, 1)
        )
        self.classifier = nn.Linear(8, 10)

    def forward(self, image: Tensor) -> Tensor:
        x = self.stem(image)
        wide = self.expand(x)
        x = x + self.project(wide * self.excite(wide))
        return self.classifier(self.head(x).mean((2, 3)))


class Decoder(nn.Module):
    """One block of a causal language model."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(20, 16)
        self.norm = nn.LayerNorm(16)
        self.query, self.key, self.value, self.out = (nn.Linear(16, 16) for _ in range(4))
        self.mlp = nn.Sequential(nn.RMSNorm(16), nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16))
        self.head = nn.Linear(16, 20)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embed(tokens)
        normed = self.norm(x)
        q, k, v = (part(normed).view(1, -1, 2, 8).transpose(1, 2) for part in (self.query, self.key, self.value))
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return self.head(x + self.mlp(x)).softmax(-1)


def main() -> None:
    torch.manual_seed(0)
    networks = {"convnet": (ConvNet(), torch.randn(1, 3, 16, 16)), "decoder": (Decoder(), torch.randint(20, (1, 6)))}
    for name, (network, sample) in networks.items():
        program = torch.export.export(network.eval(), (sample,))
        make_paths_relative(program)
        torch.export.save(program, Path(__file__).with_name(f"{name}.pt2"))


if __name__ == "__main__":
    main()
