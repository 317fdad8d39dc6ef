"""Networks of MLPerf Tiny's four shapes, and two of torchvision's. Each function gives one and its input's shape."""

from itertools import pairwise

import torch
from torch import nn


def with_statistics(module, shape):
    """Gives each batch norm those of a random batch. Otherwise the input fades away, and any result looks right."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        module.train()(torch.randn(2 if len(shape) == 4 else 64, *shape[1:]))
    return module.eval()


def conv(inputs, outputs, kernel, stride=1, padding=0, groups=1, activation=nn.ReLU):
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation())


def separable(inputs, outputs, stride=1):
    return nn.Sequential(conv(inputs, inputs, 3, stride, 1, inputs), conv(inputs, outputs, 1))


def classifier(pool, channels, classes):
    return nn.Sequential(nn.AvgPool2d(pool), nn.Flatten(), nn.Linear(channels, classes), nn.Softmax(1))


class Residual(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.body = nn.Sequential(conv(inputs, outputs, 3, stride, 1), conv(outputs, outputs, 3, 1, 1, 1, nn.Identity))
        self.shortcut = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride)

    def forward(self, x):
        return (self.body(x) + self.shortcut(x)).relu()


def keyword_ds_cnn():
    blocks = (separable(64, 64) for _ in range(4))
    return nn.Sequential(conv(1, 64, (10, 4), 2, (5, 1)), *blocks, classifier((25, 5), 64, 12)), (1, 1, 49, 10)


def resnet8():
    blocks = Residual(16, 16, 1), Residual(16, 32, 2), Residual(32, 64, 2)
    return nn.Sequential(conv(3, 16, 3, 1, 1), *blocks, classifier(8, 64, 10)), (1, 3, 32, 32)


def mobilenet_v1_quarter():
    widths = [8, 16, 32, 32, 64, 64, *[128] * 6, 256, 256]
    blocks = (separable(a, b, 2 if 8 < a < b else 1) for a, b in pairwise(widths))
    return nn.Sequential(conv(3, 8, 3, 2, 1), *blocks, classifier(3, 256, 2)), (1, 3, 96, 96)


def dense_autoencoder():
    widths = [640, *[128] * 4, 8, *[128] * 4]
    layers = (nn.Sequential(nn.Linear(a, b), nn.BatchNorm1d(b), nn.ReLU()) for a, b in pairwise(widths))
    return nn.Sequential(*layers, nn.Linear(128, 640)), (1, 640)


def mobilenet_v2():
    import torchvision

    return torchvision.models.mobilenet_v2(), (1, 3, 224, 224)


def resnet18():
    import torchvision

    return torchvision.models.resnet18(), (1, 3, 224, 224)
