"""Models and images that are small enough to make, or to keep, for a test."""

import json

import numpy as np
from PIL import Image
from safetensors.numpy import save_file


def write_image(path, seed=0, side=40):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    Image.fromarray(pixels).resize((side, side), Image.Resampling.BILINEAR).save(path)
    return path


def write_classes(folder, names, count, suffix="jpg", side=40):
    for label, name in enumerate(names):
        for index in range(count):
            write_image(folder / name / f"{index}.{suffix}", label * count + index, side)
    return folder


def resnet_weights(classes, stem, width):
    """One block to a stage, and all stages equally wide."""
    random = np.random.default_rng(0)
    weights = {}

    def add(conv, norm, inputs, side, outputs=width):
        shape = outputs, inputs, side, side
        weights[f"{conv}.weight"] = random.normal(0, (inputs * side * side) ** -0.5, shape)
        for name, low in ("weight", 0.5), ("bias", 0), ("running_mean", -0.5), ("running_var", 0.5):
            weights[f"{norm}.{name}"] = random.uniform(low, low + 1, outputs)

    add("conv1", "bn1", 3, 7, stem)
    for block in "layer1.0", "layer2.0", "layer3.0", "layer4.0":
        inputs = stem if block == "layer1.0" else width
        add(f"{block}.conv1", f"{block}.bn1", inputs, 3)
        add(f"{block}.conv2", f"{block}.bn2", width, 3)
        if block != "layer1.0" or stem != width:
            add(f"{block}.downsample.0", f"{block}.downsample.1", inputs, 1)
    weights["fc.weight"] = random.normal(0, width**-0.5, (classes, width))
    weights["fc.bias"] = np.zeros(classes)
    return {name: each.astype(np.float32) for name, each in weights.items()}


def write_model(folder, labels, stem=4, width=4, side=40):
    """A ResNet, as timm stores one."""
    folder.mkdir(parents=True)
    save_file(resnet_weights(len(labels), stem, width), folder / "model.safetensors")
    preprocessing = {
        "input_size": [3, side, side],
        "interpolation": "bilinear",
        "crop_pct": 1.0,
        "mean": [0.5, 0.4, 0.3],
        "std": [0.25, 0.25, 0.5],
    }
    config = {"label_names": labels, "pretrained_cfg": preprocessing}
    (folder / "config.json").write_text(json.dumps(config))
    return folder
