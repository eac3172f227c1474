"""ommat train and ommat eval, against PyTorch and as a user meets them."""

import json
import math
import os
import pty
import subprocess

import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file

import tiny
from pictures import assert_refused, json_lines, train_arguments, write_classes

MINI = "resnet10_mini"
PETS = {"cat": 6, "dog": 6, "fox": 6}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"), PETS)


@pytest.fixture(scope="module")
def six_classes(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("six"), dict.fromkeys("abcdef", 4), seed=1)


@pytest.fixture(scope="module")
def model(ommat, six_classes, tmp_path_factory):
    """Half trained, so that it makes mistakes."""
    out = tmp_path_factory.mktemp("model")
    json_lines(ommat(*train_arguments(MINI, six_classes, out, "--epochs", 3)))
    return out


def load(folder, data):
    """The network in float64, and the data as it wants them."""
    network = timm.create_model(f"local-dir:{folder}", pretrained=True).double()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    files = sorted(data.glob("*/*.png"))
    images = torch.stack([transform(Image.open(file)) for file in files]).double()
    return network, images, [file.parent.name for file in files]


@pytest.mark.parametrize("batch", [1, 5, 1000])
def test_eval_agrees_with_pytorch(ommat, model, tmp_path, batch):
    # Tints go by place, so these are partly mislabelled; and "b" is missing.
    data = write_classes(tmp_path, dict.fromkeys("afcde", 7), seed=2, size=(47, 38))
    network, images, names = load(model, data)
    labels = torch.tensor(["abcdef".index(name) for name in names])
    logits = network.eval()(images)
    hits = logits.topk(5).indices == labels[:, None]
    expected = {
        "count": 35,
        "top1": hits[:, 0].double().mean().item(),
        "top5": hits.any(1).double().mean().item(),
        "loss": torch.nn.functional.cross_entropy(logits, labels).item(),
    }
    assert 0 < expected["top1"] < expected["top5"]
    scores = json_lines(ommat("eval", model, "--data", data, "--batch", batch, "--json"))
    assert scores == [pytest.approx(expected, rel=1e-5)]


@pytest.mark.parametrize(("names", "rows"), [("abcde", []), ("abcdef", ["top-5"])])
def test_eval_shows_top_5_only_for_more_than_five_classes(ommat, tmp_path, names, rows):
    tiny.write_model(tmp_path / "model", list(names))
    data = write_classes(tmp_path / "data", dict.fromkeys(names, 1))
    lines = ommat("eval", tmp_path / "model", "--data", data).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["images", "top-1", *rows, "loss"]


STEPS, WARMUP, DECAY = 12, 2, 0.5


def follow_recipe(model, data, dtype, optimizer, rate, head_rate, updates_statistics):
    """Gives each step's loss and rate, and the last tensors."""
    network, images, names = load(model, data)
    labels = torch.tensor([list(PETS).index(name) for name in names])
    network.fc = torch.nn.Linear(network.num_features, len(PETS))
    for tensor in network.fc.parameters():
        torch.nn.init.zeros_(tensor)
    network.to(dtype).train(updates_statistics)
    groups = [
        {
            "params": [tensor],
            "lr": head_rate if name.startswith("fc.") else rate,
            "weight_decay": DECAY * (tensor.ndim > 1),
        }
        for name, tensor in network.named_parameters()
        if not name.startswith(("conv1.", "bn1.", "layer1."))
    ]
    if optimizer == "sgd":
        stepper = torch.optim.SGD(groups, momentum=0.9, nesterov=True)
    else:
        stepper = torch.optim.AdamW(groups)
    phases = [
        torch.optim.lr_scheduler.LambdaLR(stepper, lambda step: (step + 1) / WARMUP),
        torch.optim.lr_scheduler.CosineAnnealingLR(stepper, STEPS - WARMUP),
    ]
    schedule = torch.optim.lr_scheduler.SequentialLR(stepper, phases, [WARMUP])
    losses, rates = [], []
    for _ in range(STEPS):
        stepper.zero_grad()
        logits = network(images.to(dtype))
        loss = torch.nn.functional.cross_entropy(logits, labels, label_smoothing=0.1)
        loss.backward()
        losses.append(loss.item())
        rates.append(schedule.get_last_lr()[0])
        stepper.step()
        schedule.step()
    return network.state_dict() | {"losses": torch.tensor(losses), "rates": torch.tensor(rates)}


@pytest.mark.parametrize("recipe", [("adamw", 2.5e-5, 0.02, False), ("sgd", 2e-3, 0.1, True)])
def test_the_recipe_is_the_documented_one(ommat, model, data, tmp_path, recipe):
    """All the data make one batch, unaugmented, so PyTorch can take the same steps."""
    flags = ["--epochs", STEPS, "--holdout", 0, "--batch", 64, "--min-crop", 1, "--mirror", "off"]
    flags += ["--optimizer", recipe[0], "--weight-decay", DECAY, "--label-smoothing", 0.1]
    flags += ["--freeze", "stem", "--freeze", "layer1"]
    flags += ["--lr", recipe[1]] if recipe[0] == "sgd" else []
    lines = json_lines(ommat(*train_arguments(model, data, tmp_path, *flags)))
    assert lines[-1]["val_top1"] is None
    ours = load_file(tmp_path / "model.safetensors")
    ours["losses"] = torch.tensor([line["loss"] for line in lines])
    ours["rates"] = torch.tensor([line["rate"] for line in lines])

    # Steps amplify rounding, so the yardstick is the error of PyTorch's own float32.
    exact, rounded = (follow_recipe(model, data, t, *recipe) for t in (torch.double, torch.float))
    for name in ("losses", "rates", "fc.weight", "layer3.0.conv1.weight", "bn1.running_var"):
        allowed = 10 * (rounded[name] - exact[name]).norm() + 1e-5 * exact[name].norm()
        assert (ours[name] - exact[name]).norm() <= allowed, name
    assert torch.equal(ours["layer1.0.conv1.weight"], rounded["layer1.0.conv1.weight"])


def test_defaults_learn_and_the_reported_score_is_the_saved_models(ommat, tmp_path):
    write_classes(tmp_path / "data" / "train", PETS)
    write_classes(tmp_path / "data" / "val", PETS, seed=1)
    out = tmp_path / "new" / "out"
    result = ommat(*train_arguments(MINI, tmp_path / "data", out))
    lines = json_lines(result)
    assert [line["epoch"] for line in lines] == list(range(1, 31))
    assert lines[0]["loss"] == pytest.approx(math.log(3))
    assert lines[-1]["val_top1"] == 1
    assert "\r" not in result.stderr

    (scores,) = json_lines(ommat("eval", out, "--data", tmp_path / "data", "--json"))
    assert (scores["count"], scores["loss"]) == (18, lines[-1]["val_loss"])
    assert [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()] == lines
    assert "fox" in (out / "report.html").read_text()


def test_mixed_targets_train(ommat, data, tmp_path):
    flags = ["--mixup", 0.4, "--cutmix", 1, "--erase", 0.5, "--rotate", 10, "--epochs", 20]
    lines = json_lines(ommat(*train_arguments(MINI, data, tmp_path, *flags)))
    assert lines[-1]["loss"] < lines[0]["loss"]


def test_a_bad_image_stops_the_run_or_is_skipped(ommat, tmp_path):
    data = write_classes(tmp_path / "data", PETS)
    bad = data / "dog" / "2.png"
    bad.write_bytes(bad.read_bytes()[:200])
    arguments = train_arguments(MINI, data, tmp_path / "out", "--epochs", 2, "--batch", 18)
    assert_refused(ommat(*arguments, "--holdout", 0), str(bad), "--skip-bad")
    result = ommat(*arguments, "--holdout", 0, "--skip-bad")
    assert len(json_lines(result)) == 2
    assert result.stderr.count(str(bad)) == 1

    arguments = ["eval", tmp_path / "out", "--data", data, "--json"]
    assert_refused(ommat(*arguments), str(bad))
    assert json_lines(ommat(*arguments, "--skip-bad"))[0]["count"] == 17


def test_doubtful_data_gets_warnings(ommat, tmp_path):
    data = write_classes(tmp_path / "data", PETS)
    for image in (data / "dog").iterdir():
        image.write_bytes(image.read_bytes()[:200])
    flags = ["--epochs", 1, "--batch", 18, "--val", data, "--skip-bad"]
    result = ommat(*train_arguments(MINI, data, tmp_path / "out", *flags))
    json_lines(result)
    for words in ('"cat", "dog", "fox"', "is the training data", '"dog" has no training samples'):
        assert words in result.stderr
    assert "6 of them skipped" in (tmp_path / "out" / "report.html").read_text()


def test_a_folder_that_holds_something_is_not_overwritten_unasked(ommat, data, tmp_path):
    (tmp_path / "config.json").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    arguments = train_arguments(MINI, data, tmp_path, "--epochs", 1)
    assert_refused(ommat(*arguments), "--overwrite")
    assert_refused(ommat(*arguments, "--resume"), "config.json, but no checkpoint")
    assert_refused(ommat(*arguments, "--overwrite", "--val", tmp_path / "absent"), "absent")
    assert (tmp_path / "config.json").read_text() == "mine"

    json_lines(ommat(*arguments, "--overwrite"))
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert_refused(ommat(*arguments), "earlier run", "--resume")
    assert_refused(ommat(*train_arguments(tmp_path, data, tmp_path, "--overwrite")), "starts from")
    assert_refused(ommat(*train_arguments(MINI, data, tmp_path / "notes.txt")), "Not a directory")


@pytest.mark.parametrize(
    ("flags", "words", "status"),
    [
        (["--lr", "0"], "above 0", 2),
        (["--lr", "nan"], "takes a number", 2),
        (["--holdout", "1"], "0 to 0.99", 2),
        (["--holdout", "0.2", "--val", "x"], "not both", 2),
        (["--resume", "--overwrite"], "not both", 2),
        (["--optimizer", "lion"], "adamw, sgd", 2),
        (["--freeze", "layer5"], "the parts are", 2),
        (["--freeze", "fc"], "new head", 1),
        (["--batch", "1"], "two or more", 1),
    ],
)
def test_wrong_flags_leave_nothing_behind(ommat, data, tmp_path, flags, words, status):
    out = tmp_path / "out"
    assert_refused(ommat(*train_arguments(MINI, data, out, *flags)), words, status=status)
    assert not out.exists()


def test_a_terminal_gets_a_bar(build_dir, data, tmp_path):
    ours, theirs = pty.openpty()
    command = [build_dir / "ommat", *train_arguments(MINI, data, tmp_path, "--epochs", "2")]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert b"\r" not in result.stdout
    for words in ("\repoch 1/2 [#", "images/s", " left", "% waiting for data"):
        assert words in shown
