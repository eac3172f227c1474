"""Matching a data set's classes to a model's."""

import json
import os
import shutil
import struct
import unicodedata

import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from pictures import assert_refused, json_lines, train_arguments, write_classes

COMPOSED = "émeu"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)
ANIMALS = ["dog", "cat", COMPOSED, "Sea lion"]
IMAGENET = None


def write_model(folder, labels):
    """Its logits are 0, -1, -2... over 128, whatever the image: so a loss gives away a label."""
    count = len(labels) if labels else 1000
    network = timm.create_model("resnet18", layers=(1,) * 4, channels=(4,) * 4, num_classes=count)
    tensors = network.state_dict()
    tensors["fc.weight"].zero_()
    tensors["fc.bias"] = -torch.arange(count) / 128
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"label_names": labels}))
    return tensors["fc.bias"].double().logsumexp(0).item()


@pytest.fixture
def score(ommat, tmp_path):
    """Gives the result, and the sum of the indices that the samples were taken to have."""

    def run(labels, data, *flags):
        shutil.rmtree(tmp_path / "model", ignore_errors=True)
        offset = write_model(tmp_path / "model", labels)
        result = ommat("eval", tmp_path / "model", "--data", data, "--size", 8, "--json", *flags)
        if result.returncode:
            return result, None
        (scores,) = json_lines(result)
        return result, round((scores["loss"] - offset) * 128 * scores["count"])

    return run


@pytest.mark.parametrize(
    ("labels", "indices"),
    [
        (ANIMALS, {"cat": 1, "dog": 0, COMPOSED: 2, "Sea lion": 3}),
        (ANIMALS, {"cat": 1, "Sea lion": 3}),
        (ANIMALS, {DECOMPOSED: 2, "sea_lion": 3, "unknown but empty": None}),
        ([DECOMPOSED, "cat"], {"cat": 1, COMPOSED: 0}),
        (ANIMALS, {"0": 0, "2": 2}),
        (ANIMALS, {"001": 0, "004": 3}),
        (ANIMALS, {"0": None, "1": 1, "2": 2}),
        (ANIMALS, {"1": 0, "2": 1, "4": None}),
        (["1", "10", "2"], {"02": 2, "10": 1}),
        (IMAGENET, {"0": 0, "10": 10, "2": 2, "999": 999}),
        (IMAGENET, {"1": 0, "10": 9, "1000": 999}),
        (IMAGENET, {"n02012849": 134, "n03126707": 517, "n02085620-Chihuahua": 151}),
        (IMAGENET, {"goldfish": 1, "great_white_shark": 2, "cardigan": 474, "bee": 309}),
    ],
    ids=lambda value: "imagenet" if value is None else ",".join(value),
)
def test_folders_get_the_models_indices(score, tmp_path, labels, indices):
    counts = {name: 0 if indices[name] is None else 2**i for i, name in enumerate(indices)}
    result, total = score(labels, write_classes(tmp_path / "data", counts, size=(8, 8)))
    assert total == sum(counts[name] * (index or 0) for name, index in indices.items()), result


@pytest.mark.parametrize(
    ("labels", "folders", "words"),
    [
        (ANIMALS, ["cat", "cow"], '"cow" is not among the model\'s 4'),
        (ANIMALS, [COMPOSED, DECOMPOSED], "spelt in two ways"),
        (ANIMALS, ["1", "2"], "add an empty folder"),
        (ANIMALS, ["0", "4"], "run from 0 to 4"),
        (ANIMALS, ["cat", os.fsdecode(b"\xe9meu")], "not UTF-8"),
        (["0", "1"], ["cat", "dog"], "--labels"),
        (["1", "2", "3"], ["0", "1", "2"], '"0" is not among'),
        (["cat", "cat"], ["cat"], "class 0 or its class 1"),
        (IMAGENET, ["bee", "crane"], "n02012849 (crane) or its n03126707 (crane)"),
        (IMAGENET, ["n01440764", "n09999999"], "n09999999"),
    ],
)
def test_doubtful_folders_are_refused(score, tmp_path, labels, folders, words):
    data = write_classes(tmp_path / "data", dict.fromkeys(folders, 1), size=(8, 8))
    assert_refused(score(labels, data)[0], str(data), words)


def test_a_lists_numbers_count_from_zero_unless_named(score, tmp_path):
    write_classes(tmp_path, {"images": 2}, size=(8, 8))
    (tmp_path / "list.txt").write_text("images/0.png 1\nimages/1.png 2\n")
    result, total = score(ANIMALS, tmp_path / "list.txt")
    assert total == 1 + 2
    assert 'from 0 for "dog"' in result.stderr
    (tmp_path / "names.txt").write_text("cat\nSea lion\ndog\n")
    assert score(ANIMALS, tmp_path / "list.txt", "--classes", tmp_path / "names.txt")[1] == 3 + 0


def write_imagenet_records(path, image, classes):
    """tf.Examples with ImageNet's keys, for pairs of a label below 16,384 and a WordNet id."""

    def varint(number):
        return bytes([number & 127 | 128, number >> 7] if number > 127 else [number])

    def field(number, content):
        return varint(number << 3 | 2) + varint(len(content)) + content

    def feature(key, kind, value):
        return field(1, field(1, key) + field(2, field(kind, field(1, value))))

    def checked(content):
        crc = 0xFFFFFFFF
        for byte in content:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        crc ^= 0xFFFFFFFF
        return content + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    with path.open("wb") as file:
        for label, wordnet_id in classes:
            features = feature(b"image/encoded", 1, image)
            features += feature(b"image/class/label", 3, varint(label))
            features += feature(b"image/class/synset", 1, wordnet_id.encode())
            example = field(1, features)
            file.write(checked(struct.pack("<Q", len(example))) + checked(example))


@pytest.mark.parametrize(
    ("classes", "total"),
    [
        ([(135, "n02012849"), (518, "n03126707")], 134 + 517),
        ([(135, ""), (1000, "")], 134 + 999),
        ([(0, ""), (135, "")], 135),
        ([(135, ""), (518, "")], None),
    ],
    ids=["by-id", "from-1", "from-0", "doubtful"],
)
def test_imagenets_records(score, tmp_path, classes, total):
    image = (write_classes(tmp_path, {"images": 1}, size=(8, 8)) / "images" / "0.png").read_bytes()
    write_imagenet_records(tmp_path / "records", image, classes)
    result, found = score(IMAGENET, tmp_path / "records")
    assert found == total
    assert total or "may count from 1 or from 0" in result.stderr


def test_imagenets_layout_with_other_classes_goes_by_their_names(score, shared_data):
    records = shared_data / "records" / "tfrecord" / "validation-00000-of-00002"
    assert_refused(score(IMAGENET, records)[0], "is not among the model's 1000", "--classes")
    names = ["nine", "eight", "seven", "six", "five", "four", "three", "two", "one", "0"]
    assert score(names, records)[1] == sum(9 - i % 10 for i in range(64))


def trained(ommat, tmp_path, labels, counts, *flags):
    write_model(tmp_path / "model", labels)
    data = write_classes(tmp_path / "data", counts, size=(8, 8))
    flags = ["--size", 8, "--epochs", 1, "--lr", 1e-30, *flags]
    return ommat(*train_arguments(tmp_path / "model", data, tmp_path / "out", *flags))


@pytest.mark.parametrize(
    ("folders", "names", "kept"),
    [
        (["Sea lion", "cat", "dog", DECOMPOSED], ANIMALS, True),
        (["cat", "dog"], ["cat", "dog"], False),
        (["cat", "cow", "dog", "fox"], ["cat", "cow", "dog", "fox"], False),
        (["0", "1", "2", "3"], ["0", "1", "2", "3"], False),
        (["10", "2", "1"], ["1", "2", "10"], False),
    ],
)
def test_the_head_is_kept_only_for_the_same_classes(ommat, tmp_path, folders, names, kept):
    json_lines(trained(ommat, tmp_path, ANIMALS, dict.fromkeys(folders, 2)))
    config = json.loads((tmp_path / "out" / "config.json").read_text())
    assert config["label_names"] == names
    assert (load_file(tmp_path / "out" / "model.safetensors")["fc.bias"][1] < -1e-3) == kept


def test_a_thousand_numbers_are_not_imagenets_classes(ommat, tmp_path):
    write_classes(tmp_path, {"images": 1}, size=(8, 8))
    (tmp_path / "list.txt").write_text("".join(f"images/0.png {i}\n" for i in range(1000)))
    out, flags = tmp_path / "out", ["--size", 8, "--epochs", 1, "--batch", 500]
    json_lines(ommat(*train_arguments("resnet10_mini", tmp_path / "list.txt", out, *flags)))
    assert json.loads((out / "config.json").read_text())["label_names"][309] == "309"


def test_an_empty_folder_keeps_its_place_with_a_warning(ommat, tmp_path):
    result = trained(ommat, tmp_path, ANIMALS, {"ant": 2, "bee": 0, "cow": 2})
    json_lines(result)
    assert '"bee" has no training samples' in result.stderr
    config = json.loads((tmp_path / "out" / "config.json").read_text())
    assert config["label_names"] == ["ant", "bee", "cow"]


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ({"ant": 2, "bee": 0}, "only one class"),
        ({COMPOSED: 2, DECOMPOSED: 2}, "spelt in two ways"),
        ({"ant": 2, "bee": 2}, '"cow" is not among'),
    ],
)
def test_unfit_classes_are_refused_before_training(ommat, tmp_path, counts, words):
    val = write_classes(tmp_path / "val", {"ant": 1, "cow": 1}, size=(8, 8))
    assert_refused(trained(ommat, tmp_path, ANIMALS, counts, "--val", val), words)
    assert not (tmp_path / "out").exists()


def test_twin_spellings_that_a_classes_file_lists(ommat, score, tmp_path):
    names = tmp_path / "names.txt"
    names.write_text("Cat\ncat\n")
    data = write_classes(tmp_path / "cats", {"cat": 1, "Cat": 2}, size=(8, 8))
    assert score(["cat", "Cat"], data, "--classes", names)[1] == 2

    names.write_text(f"{COMPOSED}\n{DECOMPOSED}\n")
    counts = {COMPOSED: 2, DECOMPOSED: 2}
    data = write_classes(tmp_path / "emus", counts, size=(8, 8))
    assert_refused(score(ANIMALS, data, "--classes", names)[0], "are both the model's")
    shutil.rmtree(tmp_path / "model")
    assert_refused(trained(ommat, tmp_path, ANIMALS, counts, "--classes", names), "the same name")
