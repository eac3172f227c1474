"""Several ranks against one process, and how a job ends when something is wrong."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file

from launchers import Launcher, finish, two_hosts
from pictures import assert_refused, json_lines, train_arguments, write_classes

MINI = "resnet10_mini"
# AdamW would turn the rounding of a gradient that is nearly 0 into a whole step.
RECIPE = "--optimizer", "sgd", "--lr", 0.01, "--threads", 1
# Now and then the CPU's kernels round an activation to the other side of a ReLU, which moves a few
# gradients by a thousandth. This device rounds too little for that.
EXACT = "--device", "reference", "--size", 20


@pytest.fixture(scope="module")
def mpirun(build_dir):
    if not (build_dir / "libommat-mpi.so").exists():
        pytest.skip("needs a build with MPI")
    return Launcher(build_dir)


@pytest.fixture(scope="module")
def hosts(mpirun, build_dir, tmp_path_factory):
    with ExitStack() as stack:
        try:
            made = stack.enter_context(two_hosts(build_dir, tmp_path_factory.mktemp("hosts")))
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"needs the right to make network namespaces: {error}")
        yield made


@pytest.fixture(params=["shared-memory", "tcp"])
def either_way(request):
    tcp = request.param == "tcp"
    return request.getfixturevalue("hosts")[0] if tcp else request.getfixturevalue("mpirun")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Neither split fills its last batch, or divides evenly among ranks."""
    root = tmp_path_factory.mktemp("data")
    write_classes(root / "train", {"cat": 25, "dog": 25, "fox": 27})
    write_classes(root / "val", {"cat": 4, "dog": 4, "fox": 5}, seed=1)
    return root


def training(data, out, *flags, epochs=2):
    return train_arguments(MINI, data, out, "--epochs", epochs, *RECIPE, *flags)


@pytest.fixture(scope="module")
def alone(ommat, data, tmp_path_factory):
    """Maps flags to the folder of one process's run."""
    runs = {}

    def run(*flags):
        if flags not in runs:
            runs[flags] = tmp_path_factory.mktemp("alone")
            json_lines(ommat(*training(data, runs[flags], *flags)))
        return runs[flags]

    return run


def distances(first, second):
    """Between two runs' tensors, momenta too, as shares of their sizes."""
    ours, theirs = (load_file(folder / "checkpoint.safetensors") for folder in (first, second))
    assert ours.keys() == theirs.keys()
    return [np.linalg.norm(ours[k] - theirs[k]) / (np.linalg.norm(theirs[k]) or 1) for k in ours]


def metrics(folder):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [each[key] for each in lines for key in ("loss", "top1", "val_loss", "val_top1", "rate")]


def assert_follows(folder, expected):
    assert max(distances(folder, expected)) < 1e-5
    assert metrics(folder) == pytest.approx(metrics(expected), rel=1e-5)


def succeeded(result):
    assert "round differently" not in result.stderr  # That would mean unlike weights.
    return json_lines(result)


def test_two_ranks_follow_one_process(either_way, alone, data, tmp_path):
    result = either_way(2, *training(data, tmp_path, "--batch", 16, "--sync-batch-norm", *EXACT))
    assert [line["epoch"] for line in succeeded(result)] == [1, 2]
    assert result.stderr.count("holds the model") == 1
    assert_follows(tmp_path, alone("--batch", 32, *EXACT))


def test_they_do_on_the_fast_kernels(either_way, alone, data, tmp_path):
    succeeded(either_way(2, *training(data, tmp_path, "--batch", 16, "--sync-batch-norm")))
    apart = distances(tmp_path, alone("--batch", 32))
    assert np.median(apart) < 1e-3
    assert max(apart) < 2e-2
    assert metrics(tmp_path) == pytest.approx(metrics(alone("--batch", 32)), rel=1e-3)


@pytest.mark.parametrize(
    ("ranks", "each", "whole"),
    [
        (3, ("--batch", 64, "--sync-batch-norm"), ("--batch", 192)),  # 77 samples, so uneven.
        (3, ("--batch", 5, "--sync-batch-norm", "--mixup", 1), ("--batch", 15, "--mixup", 1)),
        (
            2,
            ("--batch", 8, "--accumulate", 2, "--batch-norm=keep"),
            ("--batch", 32, "--batch-norm=keep"),
        ),
    ],
    ids=["uneven", "mixup", "accumulate"],
)
def test_other_cuts_of_a_batch_do_too(mpirun, alone, data, tmp_path, ranks, each, whole):
    succeeded(mpirun(ranks, *training(data, tmp_path, *each, *EXACT)))
    assert_follows(tmp_path, alone(*whole, *EXACT))


def test_unsynchronized_ranks_learn_as_accumulation_does(mpirun, alone, data, tmp_path):
    succeeded(mpirun(2, *training(data, tmp_path, "--batch", 16, *EXACT)))
    accumulated = alone("--batch", 16, "--accumulate", 2, *EXACT)
    ours, theirs = (load_file(each / "model.safetensors") for each in (tmp_path, accumulated))
    for name in (name for name in ours if "running" not in name):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-4, atol=1e-6, err_msg=name)
    assert max(distances(tmp_path, alone("--batch", 32, *EXACT))) > 1e-2


def test_bf16_halves_what_is_sent(hosts, data, tmp_path):
    launch, bytes_sent = hosts
    sent = {}
    for wire in "f32", "bf16":
        before = bytes_sent()
        succeeded(launch(2, *training(data, tmp_path / wire, "--batch", 64, "--wire", wire)))
        sent[wire] = bytes_sent() - before
    weights = sum(
        each.nbytes for each in load_file(tmp_path / "f32" / "model.safetensors").values()
    )
    assert sent["f32"] - sent["bf16"] == pytest.approx(2 * weights / 2, rel=0.1)  # In two steps.
    moved = [each for each in distances(tmp_path / "bf16", tmp_path / "f32") if each]
    assert 1e-5 < np.median(moved) < 2**-7


def position_in(folder):
    try:
        with safe_open(folder / "checkpoint.safetensors", "numpy") as file:
            return json.loads(file.metadata()["ommat_run"])["position"]
    except FileNotFoundError:
        return {"epoch": 0, "batch": 0}


LONG = "--batch", 2, "--sync-batch-norm", "--checkpoint-every", 1e-6


def signal_mid_epoch(launch, arguments, out, rank, number):

    note_pid = "sh", "-c", f'echo $$ >"{out}.$OMPI_COMM_WORLD_RANK"; exec "$@"', "sh"
    job = launch.start([arguments] * 2, note_pid)
    while job.poll() is None and not 0 < position_in(out)["batch"] < 9:
        time.sleep(0.001)
    os.kill(int(out.with_suffix(f".{rank}").read_text()), number)
    return finish(job)


@pytest.fixture(scope="module")
def unbroken(mpirun, data, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    succeeded(mpirun(2, *training(data, out, *LONG)))
    return (out / "model.safetensors").read_bytes()


@pytest.mark.parametrize("rank", [0, 1])
def test_a_killed_rank_ends_the_job_and_it_resumes(either_way, unbroken, data, tmp_path, rank):
    out = tmp_path / "out"
    arguments = training(data, out, *LONG)
    result = signal_mid_epoch(either_way, arguments, out, rank, signal.SIGKILL)
    assert result.returncode
    assert not (out / "model.safetensors").exists()
    resumed = either_way(2, *arguments, "--resume")
    succeeded(resumed)
    assert "resuming epoch" in resumed.stderr
    assert (out / "model.safetensors").read_bytes() == unbroken


def test_a_signal_to_any_rank_saves_and_stops_all(mpirun, unbroken, data, tmp_path):
    out = tmp_path / "out"
    result = signal_mid_epoch(mpirun, training(data, out, *LONG), out, 1, signal.SIGTERM)
    assert result.returncode
    assert result.stderr.count("request, and saved") == 1
    succeeded(mpirun(2, *training(data, out, *LONG, "--resume")))
    assert (out / "model.safetensors").read_bytes() == unbroken


def failure_of(result):
    assert result.returncode
    assert not result.stdout.startswith('{"count')
    return "\n".join(line for line in result.stderr.splitlines() if line.startswith("ommat:"))


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ((2, "--batch", 16), (1,)),
        ((2, "--batch", 16), (3, "--batch", 16)),
        ((1, "--batch", 32), (2,)),
    ],
    ids=["2-to-1", "2-to-3", "1-to-2"],
)
def test_a_checkpoint_resumes_on_other_ranks(mpirun, alone, data, tmp_path, first, then):
    out, broken = tmp_path / "out", shutil.copytree(data, tmp_path / "data")
    photo = min((broken / "val" / "fox").iterdir())
    whole = photo.read_bytes()
    photo.write_bytes(whole[:60])  # So the first epoch's end stops the run, and saves it.
    stopped = mpirun(first[0], *training(broken, out, "--sync-batch-norm", *EXACT, *first[1:]))
    assert photo.name in failure_of(stopped)
    photo.write_bytes(whole)
    succeeded(mpirun(then[0], *training(broken, out, "--resume", *EXACT, *then[1:])))
    assert_follows(out, alone("--batch", 32, *EXACT))


def test_a_resumed_run_keeps_its_whole_batch(mpirun, alone, data):
    result = mpirun(2, *training(data, alone("--batch", 32), "--resume", "--batch", 8))
    assert "ranks and passes is 16, but the run began with 32" in failure_of(result)


def test_synchronizing_can_be_turned_off_on_resuming(mpirun, data, tmp_path):
    succeeded(mpirun(2, *training(data, tmp_path, "--sync-batch-norm", epochs=1)))
    for flags, synchronized in ((), True), (("--no-sync-batch-norm",), False):
        result = mpirun(2, *training(data, tmp_path, "--resume", *flags, epochs=1))
        assert result.returncode == 0
        assert ("synchronized" in result.stderr) == synchronized


@pytest.mark.parametrize("flags", [["--accumulate", 3], ["--sync-batch-norm"]], ids=["3", "1"])
def test_mixing_needs_a_pair_for_each_piece(mpirun, data, tmp_path, flags):
    result = mpirun(2, *training(data, tmp_path, "--batch", 1, "--mixup", 0.4, *flags))
    assert "take samples in pairs" in failure_of(result)


def test_ranks_that_disagree_stop_at_the_start(mpirun, alone, data, tmp_path):
    fewer, other = (shutil.copytree(data, tmp_path / name) for name in ("fewer", "other"))
    min((fewer / "train" / "cat").iterdir()).unlink()
    shutil.rmtree(other / "train" / "cat")
    write_classes(other / "train", {"cat": 25}, seed=5)
    out = tmp_path / "out"
    differences = {
        "settings.rate is 0.5, but rank 0's is 0.01": training(data, out, "--lr", 0.5),
        "step.batch is 4, but rank 0's is nothing": training(data, out, "--batch", 4),
        'model.architecture is "resnet18"': [*training(data, out), "--model", "resnet18"],
        "training.samples is 76, but rank 0's is 77": training(fewer, out),
        "training.image_hashes differ": training(other, out),
        'command is "eval"': ["eval", alone("--batch", 32), "--data", data],
    }
    for message, arguments in differences.items():
        assert f"rank 1: its {message}" in failure_of(
            mpirun.run_each(training(data, out), arguments)
        )
        assert not out.exists()


@pytest.mark.parametrize("rank", [0, 1])
def test_one_ranks_mistake_is_said_once(mpirun, data, tmp_path, rank):
    for mistake in ["--epochs", 0], ["--model", tmp_path / "absent.onnx"]:
        each = [training(data, tmp_path / "out") for _ in range(2)]
        each[rank] = [*each[rank], *mistake]
        (line,) = failure_of(mpirun.run_each(*each)).splitlines()
        assert str(mistake[0 if mistake[1] == 0 else 1]) in line
        assert ("rank 1" in line) == (rank == 1)


@pytest.fixture(scope="module")
def damaged(data, tmp_path_factory):
    root = shutil.copytree(data, tmp_path_factory.mktemp("damaged") / "data")
    for split in "train", "val":
        photo = max((root / split / "fox").iterdir())
        photo.write_bytes(photo.read_bytes()[:60])
    return root


def test_a_bad_record_ends_the_job_or_is_skipped(mpirun, ommat, damaged, tmp_path):
    said = failure_of(mpirun(2, *training(damaged, tmp_path / "a", "--batch", 64)))
    assert "train/fox" in said
    assert said.count("--skip-bad would") == 1
    json_lines(ommat(*training(damaged, tmp_path / "b", "--batch", 32, "--skip-bad", *EXACT)))
    flags = "--batch", 16, "--sync-batch-norm", "--skip-bad", *EXACT
    result = mpirun(2, *training(damaged, tmp_path / "c", *flags))
    succeeded(result)
    assert result.stderr.count("skipped /") == 2
    assert "skipped 2 bad samples" in result.stderr
    assert_follows(tmp_path / "c", tmp_path / "b")
    assert (tmp_path / "c" / "report.html").read_text().count("1 of them skipped as bad") == 2


@pytest.mark.parametrize("command", ["train", "eval"])
@pytest.mark.parametrize("rank", [0, 1])
def test_any_ranks_bad_record_gets_the_hint(mpirun, alone, tmp_path, command, rank):
    """Each rank scores one class of val."""
    root = tmp_path / "data"
    for split in "train", "val":
        write_classes(root / split, {"cat": 2, "fox": 2})
    photo = max((root / "val" / ("cat", "fox")[rank]).iterdir())
    photo.write_bytes(photo.read_bytes()[:60])
    arguments = {
        "train": training(root, tmp_path / "out", "--batch", 2),
        "eval": ["eval", alone("--batch", 32), "--data", root],
    }[command]
    said = failure_of(mpirun(2, *arguments))
    assert str(photo) in said
    assert ("rank 1" in said) == (rank == 1)
    assert said.count("--skip-bad would") == 1
    assert "skipped" not in said


@pytest.mark.parametrize("ranks", [2, 3])
def test_eval_counts_every_sample_once(mpirun, ommat, alone, data, tmp_path, ranks):
    two = write_classes(tmp_path, {"cat": 1, "fox": 1})  # One of three ranks has none.
    for folder, count in (data, 13), (two, 2):
        arguments = "eval", alone("--batch", 32), "--data", folder, "--batch", 4, "--json"
        (ours,), (expected,) = json_lines(mpirun(ranks, *arguments)), json_lines(ommat(*arguments))
        assert ours == pytest.approx(expected, rel=1e-5)
        assert ours["count"] == count


@pytest.mark.parametrize(("ranks", "statistics"), [(2, "running"), (3, "batch")])
def test_curvature_is_one_processs(mpirun, ommat, alone, data, ranks, statistics):
    flags = "--samples", 13, "--batch", 8, "--top", 2, "--probes", 4, "--batch-norm", statistics
    arguments = "curvature", alone("--batch", 32), "--data", data, *flags, "--json"
    (ours,), (expected,) = json_lines(mpirun(ranks, *arguments)), json_lines(ommat(*arguments))
    for key in "eigenvalues", "trace", "loss", "samples":
        assert ours[key] == pytest.approx(expected[key], rel=2e-3), key


def test_a_gpu_takes_part(mpirun, ommat, alone, data, tmp_path):
    if "vulkan:0" not in ommat("info").stdout:
        pytest.skip("needs a Vulkan device")
    flags = "--freeze", "backbone", "--batch-norm=keep"
    each = [
        training(data, tmp_path, *flags, "--batch", 32, "--device", device)
        for device in ("cpu", "vulkan")
    ]
    json_lines(mpirun.run_each(*each))
    assert max(distances(tmp_path, alone("--batch", 64, *flags))) < 1e-3


def test_the_module_is_needed_only_under_a_launcher(ommat, alone, data):
    arguments = "eval", alone("--batch", 32), "--data", data, "--json"
    without = {"OMMAT_MPI_MODULE": "/no/such/module.so"}
    assert json_lines(ommat(*arguments, env=without))[0]["count"] == 13
    launched = without | {"SLURM_STEP_NUM_TASKS": 4}
    assert_refused(ommat(*arguments, env=launched), "4 ranks without MPI", "OMMAT_MPI=off")
    assert_refused(ommat(*arguments, env={"OMMAT_MPI": 0}), "on or off")
    for able in {"PMIX_RANK": 0}, {"OMMAT_MPI": "on"}:
        assert_refused(ommat(*arguments, env=launched | able), "of 4 ranks", "/no/such/module.so")
    assert json_lines(ommat(*arguments, env=launched | {"OMMAT_MPI": "off"}))[0]["count"] == 13
