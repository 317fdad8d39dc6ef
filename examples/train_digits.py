"""Trains a small convolutional network on scikit-learn's 8x8 digits, and saves it as examples/digits.pt2.

    $(tools/environment test) examples/train_digits.py

The archive's sample input is a digit that training never saw. The outputs are the ten digits' probabilities.
"""

import re
from pathlib import Path

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

FOLDER = Path(__file__).resolve().parent


def block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class Digits(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(block(1, 16), block(16, 32), nn.MaxPool2d(2))
        self.classifier = nn.Linear(32 * 4 * 4, 10)

    def forward(self, image: Tensor) -> Tensor:
        return self.classifier(self.features(image).flatten(1)).softmax(1)


def split_digits() -> list[Tensor]:
    """Training images, test images, training labels, test labels. Pixels run from 0 to 1."""
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype("float32")
    return [torch.from_numpy(part) for part in train_test_split(images, digits.target, test_size=0.2, random_state=0)]


def train(images: Tensor, labels: Tensor) -> Digits:
    torch.manual_seed(0)
    model = Digits()
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    for _ in range(15):
        for batch in torch.randperm(len(images)).split(32):
            optimizer.zero_grad()
            nn.functional.nll_loss(model(images[batch]).log(), labels[batch]).backward()
            optimizer.step()
    model.eval()
    return model


def make_paths_relative(program: torch.export.ExportedProgram) -> None:
    """An archive records the source line of each node, with the absolute path that it has on this machine."""
    prefixes = "|".join(re.escape(f"{folder}/") for folder in (FOLDER.parent, Path(torch.__file__).parents[1]))
    for node in program.graph.nodes:
        if trace := node.meta.get("stack_trace"):
            node.meta["stack_trace"] = re.sub(prefixes, "", trace)


def main() -> None:
    train_images, test_images, train_labels, test_labels = split_digits()
    model = train(train_images, train_labels)
    accuracy = (model(test_images).argmax(1) == test_labels).float().mean()
    # A slice would be saved with its whole storage.
    program = torch.export.export(model, (test_images[:1].clone(),))
    make_paths_relative(program)
    torch.export.save(program, FOLDER / "digits.pt2")
    print(f"accuracy on {len(test_labels)} held-out digits: {accuracy:.1%}; the sample is a {test_labels[0]}")


if __name__ == "__main__":
    main()
