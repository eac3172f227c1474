"""Stored int8 models. The file of version 1 has every kind of layer, and must always open."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from binding.model import Model
from int8_file import Int8File
from test_cli import assert_refused, lines

VERSION_1 = Path(__file__).parents[1] / "compatibility/version_1/every_layer_int8.safetensors"


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("shape", [(1, 3, 24, 24), (5, 3, 17, 38)])
def test_version_1_computes_what_the_manual_says(lib, device, shape):
    images = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    file = Int8File(VERSION_1)
    step = file.layers[-2]["scale"] * file.weight(len(file.layers) - 1).abs().max()
    logits = Model(lib, VERSION_1, device=device).run(images.numpy())
    # A value at a tie may round either way, and so move a logit by one step.
    np.testing.assert_allclose(logits, file.outputs(images)[-1], rtol=0, atol=float(step))


@pytest.mark.parametrize(
    ("index", "key", "value", "words"),
    [
        (1, "scale", 0, "stem"),
        (1, "scale", -1, "stem"),
        (1, "scale", 1e39, "stem"),
        (1, "scale", 1e-40, "stem"),
        (1, "scale", 1e-13, "1e-12"),
        (1, "scale", 1e13, "1e+12"),
        (1, "scale", None, "no scale"),
        (6, "zero_point", 3, "no scale"),
        (1, "zero_point", 256, "stem"),
        (1, "name", "x" * 48, "layer 1"),
        (1, "op", "input", "first layer"),
        (1, "op", "attention", "attention"),
        (1, "activation", "mish", "mish"),
        (1, "from_the_future", 1, "from_the_future"),
        (0, "activation", "relu", "input has no setting"),
        (1, "window", [3, 3], "conv2d has no setting"),
        (1, "rounding", "ceil", "conv2d has no setting"),
        (2, "count_padding", 1, "max_pool2d has no setting"),
        (2, "groups", 2, "max_pool2d has no setting"),
        (6, "stride", [1, 1], "dense has no setting"),
        (10, "axis", 1, "add has no setting"),
        (1, "padding_mode", 2, "padding_mode"),
        (1, "padding_mode", "reflect", "reflect"),
        (2, "rounding", 1, "rounding"),
        (1, "stride", [2, -1], "stride"),
        (1, "stride", [2], "stride"),
        (1, "int8", False, "1.weight"),
        (3, "inputs", [3], "earlier"),
        (3, "inputs", [-1], "earlier"),
        (3, "inputs", [], "inputs"),
        (3, "groups", 3, "depthwise"),
        (3, "padding", [2**31 - 1] * 4, "padding"),
        (12, "axis", 7, "join"),
        (12, "axis", 0, "join: concat: its axis is the batch's"),
        (8, "inputs", [4, 5], "differ in rank"),
        (17, "op", "activate", "mix"),
    ],
)
def test_damaged_layer(ommat, tmp_path, index, key, value, words):
    file = Int8File(VERSION_1)
    file.layers[index][key] = value
    path = file.save(tmp_path / "damaged.safetensors")
    assert_refused(ommat("info", path), 1, path, words)


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("1.weight_scale", torch.zeros(8)),
        ("1.weight_scale", torch.full([8], torch.nan)),
        ("1.weight_scale", torch.full([8], 1e-14)),
        ("1.weight_scale", torch.full([8], 1e13)),
        ("1.weight_scale", torch.ones(7)),
        ("1.bias", torch.full([8], torch.inf)),
        ("1.weight", torch.zeros(8, 3, 3, 3, dtype=torch.uint8)),
        ("1.weight", torch.zeros(8, 27, dtype=torch.int8)),
        ("1.weight", torch.zeros(8, 4, 3, 3, dtype=torch.int8)),
        ("1.bias", None),
    ],
)
def test_damaged_tensor(ommat, tmp_path, name, tensor):
    file = Int8File(VERSION_1)
    file.tensors = {k: v for k, v in (file.tensors | {name: tensor}).items() if v is not None}
    assert_refused(ommat("info", file.save(tmp_path / "damaged.safetensors")), 1, "stem")


@pytest.mark.parametrize("name", ["extra", "2.weight", "6.weight_scale", "01.bias", "99.bias"])
def test_extra_tensor(ommat, tmp_path, name):
    file = Int8File(VERSION_1)
    file.tensors[name] = torch.ones(8)
    assert_refused(ommat("info", file.save(tmp_path / "extra.safetensors")), 1, name, "no layer")


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("layers", [], "0 layers"),
        ("layers", [{}] * 4097, "4096"),
        ("layers", Int8File(VERSION_1).layers[:3], "logits"),
        ("pretrained_cfg", {"input_size": [2, 24, 24]}, "input_size"),
        ("pretrained_cfg", {"input_size": [3, 24, 24], "gamma": 2}, "gamma"),
        ("from_the_future", 1, "from_the_future"),
        ("label_names", ["one"], "3 classes"),
        ("architecture", None, "architecture"),
    ],
)
def test_damaged_config(ommat, tmp_path, key, value, words):
    file = Int8File(VERSION_1)
    file.config[key] = value
    assert_refused(ommat("info", file.save(tmp_path / "damaged.safetensors")), 1, words)


def test_later_version(ommat, tmp_path):
    file = Int8File(VERSION_1)
    file.version = "2"
    assert_refused(ommat("info", file.save(tmp_path / "later.safetensors")), 1, "version 1")


def chain(*layers, side=24):
    """The input, and then layers that each read the one before, and are named by their place."""
    file = Int8File(VERSION_1)
    file.config["pretrained_cfg"]["input_size"] = [3, side, side]
    file.layers[1:] = [{"name": f"#{i + 1}", "inputs": [i]} | each for i, each in enumerate(layers)]
    file.tensors = {}
    return file


def test_a_size_that_changes_the_number_of_logits(ommat, tmp_path):
    path = chain({"op": "flatten"}, side=1).save(tmp_path / "flat.safetensors")
    Image.new("RGB", (9, 9)).save(tmp_path / "a.png")
    (tmp_path / "list.txt").write_text(f"{tmp_path / 'a.png'} ant")
    assert ommat("classify", path, tmp_path / "a.png").returncode == 0
    for command in (
        ["classify", path, tmp_path / "a.png"],
        ["eval", path, "--data", tmp_path / "list.txt"],
    ):
        assert_refused(ommat(*command, "--size", 8), 1, "[1, 192], not [1, 3]")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"window": [1, 1], "padding": [30000] * 4}, "reach of 1"),
        ({"window": [3, 2], "dilation": [2, 2], "padding": [4, 0, 4, 3]}, "reach of 3"),
        ({"window": [65536] * 2, "padding_mode": "same"}, "2^30"),
        ({"window": [3, 3], "dilation": [30000] * 2, "padding": [30000] * 4}, "2^30"),
        ({"window": [1000] * 2, "padding": [999] * 4}, "2^39"),
    ],
)
def test_a_window_that_asks_for_too_much(ommat, tmp_path, settings, words):
    pool = {"op": "max_pool2d", "stride": [1, 1]} | settings
    file = chain(pool, {"op": "max_pool2d"}, {"op": "flatten"})
    assert_refused(ommat("info", file.save(tmp_path / "greedy.safetensors")), 1, "#1", words)


def test_layers_that_together_ask_for_too_much(ommat, tmp_path):
    doublings = [{"op": "concat", "axis": 1, "inputs": [i, i]} for i in range(20)]
    file = chain(*doublings, {"op": "max_pool2d"}, {"op": "flatten"})
    assert_refused(ommat("info", file.save(tmp_path / "greedy.safetensors")), 1, "#19", "2^30")


def test_sums_that_could_overflow(ommat, tmp_path):
    flatten = {"op": "flatten", "int8": True, "scale": 1}
    file = chain(flatten, {"name": "head", "op": "dense", "int8": True}, side=160)
    weight = torch.full((3, 3 * 160 * 160), 127, dtype=torch.int8)
    file.tensors = {"2.weight": weight, "2.weight_scale": torch.ones(3), "2.bias": torch.ones(3)}
    assert_refused(ommat("bench", file.save(tmp_path / "wide.safetensors")), 1, "head", "overflow")


def test_a_config_beside_it_is_not_its_own(ommat, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": "other"}}))
    path = Int8File(VERSION_1).save(tmp_path / "int8.safetensors")
    assert lines(ommat("info", path, "--json"))[0]["outputs"][0]["shape"] == [None, 3]
