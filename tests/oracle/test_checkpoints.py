"""Runs that are stopped, killed or starved of disk, and resumed."""

import json
import random
import resource
import signal
import subprocess

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from pictures import assert_refused, json_lines, train_arguments, write_classes

EPOCHS = 6
CHECKPOINT = "checkpoint.safetensors"
RESULTS = [CHECKPOINT, "config.json", "metrics.jsonl", "model.safetensors", "report.html"]
PETS = {"cat": 15, "dog": 15, "fox": 15}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"), PETS)


def arguments(data, out, *flags):
    recipe = ["--epochs", EPOCHS, "--batch", 8, "--seed", 7, "--mixup", 0.2, "--threads", 2]
    return train_arguments("resnet10_mini", data, out, *recipe, *flags)


@pytest.fixture
def start(build_dir):
    processes = []

    def run(*words):
        command = [build_dir / "ommat", *map(str, words)]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.communicate()


def outcome(folder):
    """All that does not depend on the clock."""
    assert sorted(path.name for path in folder.iterdir()) == RESULTS
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return (
        [(line["epoch"], line["loss"], line["top1"], line["val_loss"]) for line in lines],
        {name: tensor.tobytes() for name, tensor in load_file(folder / CHECKPOINT).items()},
        (folder / "model.safetensors").read_bytes(),
    )


def metadata(folder):
    with safe_open(folder / CHECKPOINT, "numpy") as file:
        return file.metadata()


def position(folder):
    at = json.loads(metadata(folder)["ommat_run"])["position"]
    return at["epoch"], at["batch"]


@pytest.fixture(scope="module")
def unbroken(ommat, data, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    json_lines(ommat(*arguments(data, out)))
    return out


@pytest.mark.parametrize("seed", range(3))
def test_killed_at_random_moments_a_run_ends_with_the_same_bits(
    start, data, unbroken, tmp_path, seed
):
    """With a checkpoint after every step, most kills land in the middle of writing one."""
    moments = random.Random(seed)
    longest = 0.01
    resumed_from = set()
    while True:
        process = start(*arguments(data, tmp_path, "--resume", "--checkpoint-every", 1e-6))
        try:
            _, errors = process.communicate(timeout=moments.uniform(0, longest))
            break
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        reached = position(tmp_path) if (tmp_path / CHECKPOINT).exists() else None
        # Runs get about as long as they need to make some headway, on any machine.
        longest *= 1.3 if reached in resumed_from else 0.8
        resumed_from.add(reached)
    assert process.returncode == 0, errors
    assert len(resumed_from) > 2
    assert outcome(tmp_path) == outcome(unbroken)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_a_checkpoint(ommat, start, data, tmp_path, number):
    endless = arguments(data, tmp_path, "--epochs", 100000)
    process = start(*endless)
    process.stdout.readline()
    assert_refused(ommat(*endless, "--overwrite"), "another run")
    process.send_signal(number)
    lines, errors = process.stdout.read(), process.stderr.read()
    assert process.wait() == -number
    assert "--resume" in errors
    epoch, batch = position(tmp_path)
    assert epoch == 1 + len(lines.splitlines())
    assert batch > 0
    assert_refused(ommat("classify", tmp_path, data / "cat" / "0.png"), "not a model", "--resume")

    # Settings that are left out are the checkpoint's.
    process = start(*train_arguments("resnet10_mini", data, tmp_path, "--resume"))
    assert json.loads(process.stdout.readline())["epoch"] == epoch + 1


def test_a_full_disk_leaves_the_last_checkpoint_whole(ommat, start, data, tmp_path):
    endless = arguments(data, tmp_path, "--epochs", 100000, "--resume")
    process = start(*endless)
    process.stdout.readline()
    process.terminate()
    process.communicate()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def shrink_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert_refused(ommat(*endless, preexec_fn=shrink_the_disk), "cannot write", CHECKPOINT)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_divergence_stops_with_advice_and_a_finite_checkpoint(ommat, data, tmp_path):
    flags = ["--optimizer", "sgd", "--lr", 1e9, "--checkpoint-every", 1e-6]
    assert_refused(ommat(*arguments(data, tmp_path, *flags)), "diverged", "--lr", "is kept")
    assert all(
        abs(tensor).max() < float("inf") for tensor in load_file(tmp_path / CHECKPOINT).values()
    )
    assert not (tmp_path / "model.safetensors").exists()


def test_a_bad_validation_image_costs_no_training(ommat, data, tmp_path):
    val = write_classes(tmp_path / "val", {"cat": 2})
    (val / "cat" / "0.png").write_bytes((val / "cat" / "1.png").read_bytes()[:200])
    command = arguments(data, tmp_path / "out", "--val", val, "--resume")
    assert_refused(ommat(*command), "0.png", "saved a checkpoint")
    assert position(tmp_path / "out") == (0, 5)
    assert len(json_lines(ommat(*command, "--skip-bad"))) == EPOCHS


def test_a_run_goes_on_once_a_bad_image_is_repaired(ommat, data, tmp_path):
    val = write_classes(tmp_path / "val", {"cat": 2})
    whole = (val / "cat" / "0.png").read_bytes()
    (val / "cat" / "0.png").write_bytes(whole[:200])
    command = arguments(data, tmp_path / "out", "--val", val, "--resume")
    assert_refused(ommat(*command), "0.png")
    (val / "cat" / "0.png").write_bytes(whole)
    result = ommat(*command)
    assert len(json_lines(result)) == EPOCHS
    assert "1 image has changed" in result.stderr
    assert f"resuming epoch 1 of {EPOCHS} at its end" in result.stderr


def test_a_folder_inside_the_data_is_no_class(ommat, unbroken, tmp_path):
    data = write_classes(tmp_path, PETS)
    (data / "done").mkdir()
    for _ in range(2):
        json_lines(ommat(*arguments(data, data / "done", "--resume")))
        assert outcome(data / "done") == outcome(unbroken)


def test_an_earlier_run_outlasts_one_that_never_saves(ommat, data, unbroken):
    before = outcome(unbroken)
    flags = ["--overwrite", "--optimizer", "sgd", "--lr", 1e9]
    assert_refused(ommat(*arguments(data, unbroken, *flags)), "diverged")
    assert outcome(unbroken) == before


def test_resuming_a_finished_run_changes_nothing(ommat, data, unbroken):
    before = outcome(unbroken)
    (unbroken / "model.safetensors").unlink()
    assert json_lines(ommat(*arguments(data, unbroken, "--resume"))) == []
    assert outcome(unbroken) == before


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--epochs", 7], "epochs is 7, but the run began with 6"),
        (["--seed", 0], "seed is 0, but the run began with 7"),
        (["--lr", 0.5], "--lr is 0.5"),
        (["--optimizer", "sgd"], "is sgd, but the run began with adamw"),
        (["--holdout", 0.3], "holdout"),
        (["--mixup", 0.3], "mixup is 0.3, but the run began with 0.2"),
        (["--size", 40], "(--size) is [3, 40, 40], but the run began with [3, 32, 32]"),
        (["--mean", 0.1], "--mean is [0.1, 0.1, 0.1]"),
        (["--freeze", "stem"], 'parameter "conv1.weight" is frozen, but was not'),
        (["--no-exif"], "EXIF orientation (--no-exif) is false"),
        (["--rotate", 5], "--rotate is 5"),
        (["--model", "resnet18"], 'architecture (--model) is "resnet18"'),
    ],
)
def test_changed_settings_are_named(ommat, data, unbroken, flags, words):
    assert_refused(ommat(*arguments(data, unbroken, "--resume", *flags)), words)


def test_changed_labels_are_named(ommat, tmp_path):
    files = sorted(write_classes(tmp_path / "data", {"cat": 4, "dog": 4}).glob("*/*"))

    def train(labels):
        (tmp_path / "list").write_text("".join(map("{} {}\n".format, files, labels)))
        return ommat(*arguments(tmp_path / "list", tmp_path / "out", "--resume", "--holdout", 0))

    json_lines(train("00001111"))
    assert_refused(train("11110000"), "training samples' labels are not those")


def test_data_may_move_but_not_change(ommat, unbroken, tmp_path):
    def resume(name, counts, seed=0):
        return ommat(*arguments(write_classes(tmp_path / name, counts, seed), unbroken, "--resume"))

    json_lines(resume("moved", PETS))
    assert_refused(resume("repainted", PETS, seed=1), "39 of the 39 training images")
    assert_refused(resume("grown", PETS | {"fox": 16}), "training samples is 40", "with 39")
    assert_refused(resume("renamed", {"cat": 15, "dog": 15, "gnu": 15}), 'class 2 is "gnu"')


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"ommat_checkpoint": "1"', '"ommat_checkpoint": "2"', "newer ommat"),
        ('"ommat_checkpoint"', '"format"', "not a checkpoint"),
        (r"\"epoch\":6,\"batch\":0", r"\"epoch\":7,\"batch\":0", "position is damaged"),
        (r"\"epoch\":6,\"batch\":0", r"\"epoch\":5,\"batch\":0", "history is damaged"),
        (r"\"batch\":8", r"\"batch\":0", "setting batch"),
        (r"{\"settings", r"[\"settings", "record of the run is damaged"),
    ],
)
def test_an_unfit_checkpoint_is_refused(ommat, data, unbroken, tmp_path, old, new, words):
    text = json.dumps(metadata(unbroken))
    assert old in text
    edited = json.loads(text.replace(old, new))
    save_file(load_file(unbroken / CHECKPOINT), tmp_path / CHECKPOINT, edited)
    assert_refused(ommat(*arguments(data, tmp_path, "--resume")), CHECKPOINT, words)
