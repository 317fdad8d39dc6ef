"""Photographs and text, from packages that ship them."""

import re
from importlib import metadata

import numpy as np
from PIL import Image
from transformers import AutoTokenizer

from benchmarks.commands import output_of
from benchmarks.folder import Arrays

PHOTOGRAPHS = {
    ("scikit-image", "skimage/data"): (
        "astronaut.png",
        "chelsea.png",
        "coffee.png",
        "motorcycle_left.png",
        "rocket.jpg",
    ),
    ("scikit-learn", "sklearn/datasets/images"): ("china.jpg", "flower.jpg"),
}
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def crops(count: int, size: int) -> list[Arrays]:
    """Squares at seeded places, from each photograph in turn, prepared as for ImageNet."""
    photographs = [
        Image.open(str(metadata.distribution(package).locate_file(f"{folder}/{name}"))).convert("RGB")
        for (package, folder), names in PHOTOGRAPHS.items()
        for name in names
    ]
    random = np.random.default_rng(0)
    samples = []
    for index in range(count):
        photograph = photographs[index % len(photographs)]
        side = min(photograph.size) * random.uniform(0.5, 1)
        left, top = (random.uniform(0, length - side) for length in photograph.size)
        pixels = np.asarray(photograph.resize((size, size), box=(left, top, left + side, top + side))) / 255
        normalized = ((pixels - IMAGENET_MEAN) / IMAGENET_DEVIATION).transpose(2, 0, 1)
        samples.append([np.ascontiguousarray(normalized[None], np.float32)])
    return samples


def verses() -> list[str]:
    """The Book of Ruth in the King James Version, which is in the public domain, from Debian's bible-kjv."""
    return re.findall(r"^ +\d+ (.*)$", output_of("bible", "-l0", "ruth1:1-4:22"), re.MULTILINE)


def sentences(count: int, model: str, tokens: int) -> list[Arrays]:
    """The ids and the mask of one verse each."""
    encode = AutoTokenizer.from_pretrained(model)
    encoded = (
        encode(verse, padding="max_length", truncation=True, max_length=tokens, return_tensors="np")
        for verse in verses()[:count]
    )
    return [[each["input_ids"], each["attention_mask"]] for each in encoded]


def passages(count: int, model: str, tokens: int) -> list[Arrays]:
    """The ids of consecutive pieces of the text."""
    ids = AutoTokenizer.from_pretrained(model)(" ".join(verses()), return_tensors="np")["input_ids"]
    return [[ids[:, index * tokens : (index + 1) * tokens]] for index in range(count)]
