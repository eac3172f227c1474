"""Ten times the usual image, batch and data set, under a cap on the address space."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pictures import write_classes

sys.path.append(str(Path(__file__).parents[1] / "fuzz"))
import onnx_seeds

MIB = 1 << 20
CAP = 256 * MIB
THREADS = ("--threads", 2)


def capped(most):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (most, most))}


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def ran_out(result):
    """Whether it failed, which one line must explain. Only train says something before that."""
    if result.returncode == 0:
        return False
    *notes, error = result.stderr.splitlines()
    assert result.returncode == 1, result.stderr
    assert "memory" in error.rpartition("/")[2], result.stderr
    assert not notes or "train" in result.args, result.stderr
    assert all(note.startswith("ommat: ") for note in notes)
    return True


@pytest.fixture(scope="module")
def home(ommat, tmp_path_factory):
    """Has a few pictures, and a small model that was trained on them."""
    folder = tmp_path_factory.mktemp("limits")
    write_classes(folder / "few", {"ant": 8, "bee": 8})
    flags = ("--data", "few", "--out", "model", "--epochs", 1, "--size", 32)
    result = ommat("train", "--model", "resnet10_mini", *flags, cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def huge(home):
    """120 million pixels, which are more than the cap when decoded."""
    picture = Image.new("RGB", (12_000, 10_000), (200, 60, 60))
    picture.save(home / "huge.jpg")
    picture.save(home / "huge.png", compress_level=1)
    return home


@pytest.mark.parametrize("name", ["huge.jpg", "huge.png"])
def test_a_huge_image_fails_alone(ommat, huge, name):
    arguments = ("classify", "model", name, "few/ant/0.png", "--json", *THREADS)
    result = ommat(*arguments, cwd=huge, **capped(CAP))
    failed = ran_out(result)
    assert not failed or name in result.stderr
    answered = [json.loads(line)["file"] for line in result.stdout.splitlines()]
    assert answered == ([] if failed else [name]) + ["few/ant/0.png"]
    assert not ran_out(ommat(*arguments, cwd=huge, **capped(4 * CAP)))


@pytest.mark.parametrize("command", ["eval", "train", "quantize"])
def test_a_huge_sample_is_not_skipped_as_bad(ommat, huge, tmp_path, command):
    samples = [f"{path} {path.parent.name}" for path in sorted(huge.glob("few/*/*"))]
    (tmp_path / "list.txt").write_text("\n".join([*samples, f"{huge / 'huge.png'} ant"]))
    arguments = commands(huge / "model", "list.txt")[command]
    assert ran_out(ommat(*arguments, "--skip-bad", cwd=tmp_path, **capped(CAP)))
    assert files_in(tmp_path) == {"list.txt"}


def commands(model, data):
    return {
        "eval": ["eval", model, "--data", data, *THREADS],
        "train": [
            *("train", "--model", model, "--data", data, "--out", "out"),
            *("--epochs", 1, "--holdout", 0, *THREADS),
        ],
        "quantize": ["quantize", model, "--calibrate", data, "--out", "out", *THREADS],
    }


@pytest.mark.parametrize(
    "flags",
    [
        ("bench", "resnet18", "--batch", 640),
        ("bench", "resnet18", "--size", 2240, "--batch", 2),
        ("bench", "resnet18", "--batch", 320, "--mode", "train"),
        ("bench", "resnet18", "--batch", 320, "--mode", "train", "--eager"),
        ("bench", "resnet18", "--batch", 320, "--mode", "hvp"),
    ],
    ids=lambda flags: " ".join(map(str, flags[2:])),
)
def test_a_huge_step_is_refused(ommat, flags):
    assert ran_out(ommat(*flags, "--runs", 1, *THREADS, **capped(CAP)))


@pytest.mark.parametrize("command", ["eval", "train", "quantize"])
def test_a_huge_input_leaves_no_file(ommat, home, tmp_path, command):
    arguments = commands(home / "model", home / "few")[command]
    batch = () if command == "quantize" else ("--batch", 16)
    assert ran_out(ommat(*arguments, "--size", 2240, *batch, cwd=tmp_path, **capped(CAP)))
    assert not files_in(tmp_path)


def test_curvature_names_the_flag_that_makes_it_fit(ommat, home):
    arguments = ("curvature", "model", "--data", "few", "--size", 448, "--batch", 1, *THREADS)
    arguments += ("--samples", 16, "--top", 1, "--max-steps", 3, "--probes", 2)
    result = ommat(*arguments, cwd=home, **capped(CAP))
    assert ran_out(result)
    assert "--memory" in result.stderr
    assert not ran_out(ommat(*arguments, "--memory", 40, cwd=home, **capped(CAP)))


def test_a_huge_array_leaves_no_file(ommat, home, tmp_path):
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", "f4", (1, 3, 2240, 2240)).flush()
    arguments = ("run", home / "model", "--input", "x.npy", "--output-dir", "out", *THREADS)
    assert ran_out(ommat(*arguments, cwd=tmp_path, **capped(CAP)))
    assert files_in(tmp_path) == {"x.npy"}


@pytest.mark.parametrize("command", ["eval", "train", "quantize"])
def test_every_cap_gives_the_result_or_an_error(ommat, home, tmp_path, command):
    """The cap rises from where the program can just start, so each phase in turn runs out."""
    arguments = commands(home / "model", home / "few")[command]
    caps = iter(range(16 * MIB, CAP, 2 * MIB))
    next(c for c in caps if ommat("--version", **capped(c)).returncode == 0)
    for failures, cap in enumerate(caps):
        folder = tmp_path / str(cap)
        folder.mkdir()
        if not ran_out(ommat(*arguments, cwd=folder, **capped(cap))):
            assert failures > 0 or command == "eval"
            return
        assert not [name for name in files_in(folder) if ".part" in name]
        assert command == "train" or not files_in(folder)
    pytest.fail("it never had enough")


def peak_memory(build_dir, arguments, folder):
    command = [build_dir / "ommat", *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, **capped(CAP)) as child:
        peak = 0
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0]) if "VmHWM" in status else peak
            try:
                child.wait(0.01)
            except subprocess.TimeoutExpired:
                continue
    assert child.returncode == 0
    return peak * 1024


@pytest.mark.parametrize("command", ["eval", "train", "quantize"])
@pytest.mark.parametrize("form", ["folder", "tfrecord"])
def test_data_streams_in_flat_memory(ommat, build_dir, home, tmp_path, form, command):
    """The larger set has 70 MB more of files."""
    Image.open(home / "few/ant/0.png").resize((128, 128)).save(tmp_path / "picture.bmp")
    peaks = []
    for count in (80, 800):
        folder = tmp_path / str(count)
        for name in ("ant", "bee"):
            (folder / "folder" / name).mkdir(parents=True)
            for index in range(count):
                os.link(tmp_path / "picture.bmp", folder / "folder" / name / f"{index}.bmp")
        if form != "folder":
            packing = ("data", "pack", "folder", "--format", form, "--out", form)
            assert not ran_out(ommat(*packing, cwd=folder, **capped(CAP)))
        more = ("--samples", 2 * count) if command == "quantize" else ("--batch", 16)
        arguments = [*commands(home / "model", form)[command], *more]
        peaks.append(peak_memory(build_dir, arguments, folder))
        if form != "folder":
            (folder / form).unlink()
    assert 0 < peaks[1] < peaks[0] + 8 * MIB


def test_onnx_ops_survive_any_failed_allocation(build_dir, tmp_path):
    names = []
    for index, seed in enumerate(onnx_seeds.seeds()):
        names.append(f"{index}.onnx")
        (tmp_path / names[-1]).write_bytes(seed)
    driver = build_dir / "tests" / "tasks" / "out_of_memory_driver"
    subprocess.run([driver, *names], cwd=tmp_path, check=True)
