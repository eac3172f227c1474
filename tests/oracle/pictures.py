"""Small labelled pictures, and the commands that learn from them."""

import json

import numpy as np
from PIL import Image

TINTS = [(200, 60, 60), (60, 200, 60), (60, 60, 200), (200, 200, 60), (60, 200, 200), (90, 90, 90)]


def write_classes(root, counts, seed=0, size=(32, 32)):
    """Makes a folder of noisy PNGs for each name in counts, with a tint that goes by its place."""
    random = np.random.default_rng(seed)
    for place, (name, count) in enumerate(counts.items()):
        (root / name).mkdir(parents=True)
        for index in range(count):
            pixels = random.normal(TINTS[place % len(TINTS)], 50, (size[1], size[0], 3))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(root / name / f"{index}.png")
    return root


def train_arguments(model, data, out, *flags):
    return ["train", "--model", model, "--data", data, "--out", out, "--json", *flags]


def json_lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def assert_refused(result, *words, status=1):
    assert result.returncode == status, result.stderr
    for word in words:
        assert word in result.stderr
