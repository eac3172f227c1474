"""Stored files keep opening, and keep their meaning. Never regenerate those in version_1/."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file

from built import ommat
from make_files import LABELS, MODELS, RECORDS, learner, probabilities

FILES = Path(__file__).with_name("version_1")
ANSWERS = json.loads((FILES / "answers.json").read_text())
CHECKPOINT = "checkpoint.safetensors"


def json_lines(*arguments):
    return [json.loads(line) for line in ommat(*arguments, "--json").splitlines()]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_has_its_labels_preprocessing_and_answers(name):
    # In int8, a value at a tie may round either way.
    expected = pytest.approx(ANSWERS[name], abs=2e-3 if "int8" in name else 1e-5)
    assert probabilities(FILES / name, FILES / "image.png") == expected
    (info,) = json_lines("info", FILES / name)
    assert info["precision"] == ("int8" if "int8" in name else "f32")
    assert "mean 0.5 0.4 0.3, std 0.25 0.25 0.5" in info["preprocessing"]


def test_an_int8_model_with_every_kind_of_layer_opens():
    """tests/oracle/test_int8_files.py holds its answers to PyTorch's."""
    model = FILES / "every_layer_int8.safetensors"
    (info,) = json_lines("info", model)
    assert (info["architecture"], info["precision"]) == ("every_layer", "int8")
    assert info["inputs"][0]["shape"] == [None, 3, 24, 24]
    assert "short side to 27 (bilinear)" in info["preprocessing"]
    assert "mean 0.5 0.4 0.3, std 0.25 0.25 0.5" in info["preprocessing"]
    (line,) = json_lines("classify", model, FILES / "image.png", "--top", 100)
    assert {each["index"]: each["label"] for each in line["top"]}[2] == "émeu"


@pytest.mark.parametrize("name", RECORDS.values())
def test_records_have_their_classes_images_and_labels(name):
    (found,) = json_lines("data", "inspect", FILES / name)
    assert [(each["name"], each["samples"]) for each in found["per_class"]] == [
        (label, 4) for label in LABELS
    ]
    (scores,) = json_lines("eval", FILES / "model", "--data", FILES / name)
    assert scores == pytest.approx(ANSWERS["photos"], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "index"), [("photos.rec", "photos.idx"), ("photos.tfrecord", "photos.tfrecord.idx")]
)
def test_records_agree_with_their_indexes(name, index):
    (scores,) = json_lines(
        "eval", FILES / "model", "--data", FILES / name, "--index", FILES / index
    )
    assert scores == pytest.approx(ANSWERS["photos"], abs=1e-4)


def test_a_checkpoint_ends_as_the_unbroken_run_did(tmp_path):
    shutil.copy(FILES / CHECKPOINT, tmp_path)
    command = "train", "--model", FILES / "model", "--data", FILES / "photos.rec"
    epochs = json_lines(*command, "--out", tmp_path, "--resume")
    assert [each["epoch"] for each in epochs] == [2, 3]
    assert [each["loss"] for each in epochs] == pytest.approx(ANSWERS[CHECKPOINT][1:], abs=1e-3)


def test_a_checkpoint_that_lacks_later_keys_resumes(tmp_path):
    """first_run.json is the record that the first release wrote in this run. It lacks the setting
    cutmix and the input apply_exif, as old records will lack new ones."""
    for index in range(12):
        folder = tmp_path / "data" / ("odd" if index % 2 else "even")
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), (index, 0, 0)).save(folder / f"{index}.bmp", dpi=(96, 96))
    out = tmp_path / "out"
    command = "train", "--model", "resnet10_mini", "--data", tmp_path / "data", "--out", out
    json_lines(*command, "--freeze", "stem", "--epochs", 1)
    metadata = {"ommat_checkpoint": "1", "ommat_run": (FILES / "first_run.json").read_text()}
    save_file(load_file(out / CHECKPOINT), out / CHECKPOINT, metadata)
    epochs = json_lines(*command, "--freeze", "stem", "--resume")
    assert [each["epoch"] for each in epochs] == [2, 3]


def test_a_module_and_its_optimizer_go_on_from_their_state():
    net, optimizer, step = learner()
    net.load(FILES / "state.safetensors", optimizer)
    assert [step() for _ in range(3)] == pytest.approx(ANSWERS["state.safetensors"], abs=1e-4)
