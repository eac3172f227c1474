"""`ommat data inspect` and `pack`, on real files and at size. records/ has the other frameworks."""

import gzip
import json
import os
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from data_sets import decode, inspect, pack, read_records, write_folder

FORMATS = ("tfrecord", "recordio", "lmdb")
FASHION = Path("/usr/share/datasets/fashion-mnist")


def counts(report):
    return tuple(report[key] for key in ("format", "samples", "classes", "bad"))


def limit(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


@pytest.mark.parametrize(
    ("path", "expected", "first_labels"),
    [
        ("photos.txt", ("list", 200, 200, 0), [2, 7, 12]),
        ("ants-bees", ("folder", 397, 2, 0), [0]),
        ("odd-images", ("folder", 30, 0, 0), [-1]),
        ("records/tfrecord/mnist_train.tfrecord", ("tfrecord", 20, 10, 0), [5, 0, 4, 1, 9, 2]),
        ("records/tfrecord/validation-*", ("tfrecord", 64, 10, 0), [*range(10), 0]),
        ("records/recordio/letters.rec", ("recordio", 392, 20, 0), [23, 14, 8, 23, 23]),
        ("records/recordio/cars.rec", ("recordio", 12, 0, 0), [-1]),
        ("records/lmdb/cats-cars", ("lmdb", 8, 2, 0), [0, 0, 0, 0, 1, 1, 1, 1]),
        ("records/lmdb/characters", ("lmdb", 1000, 32, 0), [4, 18, 4]),
    ],
)
def test_real_data(ommat, lib, shared_data, path, expected, first_labels):
    assert counts(inspect(ommat, shared_data / path)) == expected
    labels = [record.label for record in read_records(lib, shared_data / path)]
    assert labels[: len(first_labels)] == first_labels
    assert not list(shared_data.glob("records/lmdb/*/lock.mdb"))


@pytest.mark.parametrize("kind", ["recordio", "tfrecord"])
def test_label_arrays(ommat, lib, shared_data, tmp_path, kind):
    cars = shared_data / "records/recordio/cars.rec"
    lines = cars.with_suffix(".lst").read_text().splitlines()
    expected = [np.float32(line.split("\t")[1:-1]).tolist() for line in lines]
    records = read_records(lib, cars, index=cars.with_suffix(".idx"))
    assert [record.labels for record in records] == expected
    packed = read_records(lib, pack(ommat, cars, kind, tmp_path / "out"))
    assert [(r.image, r.labels) for r in packed] == [(r.image, r.labels) for r in records]


def test_folders_are_read_as_torchvision_does(lib, shared_data):
    from torchvision.datasets import ImageFolder

    folder = shared_data / "ants-bees/train"
    found = [(record.name, record.label) for record in read_records(lib, folder)]
    assert found == ImageFolder(folder).samples


@pytest.mark.skipif(not FASHION.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_fashion_mnist(ommat, lib, tmp_path):
    names = ("t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")
    images, labels = (gzip.decompress((FASHION / f"{name}.gz").read_bytes()) for name in names)
    for name, contents in zip(names, (images, labels), strict=True):
        (tmp_path / name).write_bytes(contents)
        (tmp_path / f"{name}.gz").symlink_to(FASHION / f"{name}.gz")
    for path in (FASHION / f"{names[0]}.gz", tmp_path):
        records = read_records(lib, path, step=101)
        pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28, 1)
        assert np.array_equal([record.pixels() for record in records], pixels[::101])
        assert bytes(record.label for record in records) == labels[8::101]
    report = inspect(ommat, FASHION, "--split", "val")
    assert counts(report) == ("idx", 10000, 10, 0)
    assert report["per_class"][9] == {"label": 9, "name": "Ankle boot", "samples": 1000}


def test_pixels_are_packed_without_loss(ommat, lib, shared_data, tmp_path):
    database = shared_data / "records/lmdb/cats-cars"
    packed = read_records(lib, pack(ommat, database, "recordio", tmp_path / "x.rec"))
    for ours, raw in zip(packed, read_records(lib, database), strict=True):
        assert np.array_equal(decode(ours.image), raw.pixels())


def test_shuffling_is_seeded(ommat, lib, tmp_path):
    samples = write_folder(tmp_path / "d")
    orders = []
    for flags in (["--threads", 1], ["--threads", 3], ["--seed", 1]):
        out = pack(ommat, tmp_path / "d", "recordio", tmp_path / "x.rec", "--shuffle", *flags)
        orders.append([(record.image, record.label) for record in read_records(lib, out)])
        assert Counter(orders[-1]) == Counter(samples)
    assert samples != orders[0] == orders[1] != orders[2]


def test_bad_records_are_named_and_counted(ommat, tmp_path):
    write_folder(tmp_path / "d")
    path = pack(ommat, tmp_path / "d", "tfrecord", tmp_path / "x.tfrecord")
    offsets = [int(line.split()[0]) for line in Path(f"{path}.idx").read_text().splitlines()]
    contents = bytearray(path.read_bytes())
    contents[offsets[3] + 1] ^= 1
    contents[offsets[7] + 40] ^= 1
    path.write_bytes(contents)
    for flags, status in (([], 1), (["--skip-bad"], 0)):
        result = ommat("data", "inspect", path, "--json", *flags)
        assert (result.returncode, json.loads(result.stdout)["bad"]) == (status, 2)
        for line, record in zip(result.stderr.splitlines(), (3, 7), strict=True):
            assert f"{path}: offset {offsets[record]}: " in line

    arguments = ("data", "pack", path, "--format", "lmdb", "--out", tmp_path / "db")
    stopped = ommat(*arguments)
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert f"offset {offsets[3]}" in stopped.stderr and "--skip-bad" in stopped.stderr
    assert "skipped 2 bad samples" in ommat(*arguments, "--skip-bad").stderr
    assert counts(inspect(ommat, tmp_path / "db")) == ("lmdb", 10, 3, 0)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_shards_outnumber_descriptors(ommat, tmp_path, compress):
    write_folder(tmp_path / "d", each=1)
    shard = compress(pack(ommat, tmp_path / "d", "tfrecord", tmp_path / "x").read_bytes())
    (tmp_path / "shards").mkdir()
    for name, count in (("train", 1500), ("validation", 20)):
        for i in range(count):
            (tmp_path / f"shards/{name}-{i:05}-of-{count:05}").write_bytes(shard)
    few = limit(resource.RLIMIT_NOFILE, 64)
    for arguments, records in (
        ([tmp_path / "shards"], 4560),
        ([tmp_path / "shards", "--split", "val"], 60),
        ([tmp_path / "shards/train-000*", "--split", "val"], 300),
        ([*(tmp_path / "shards").iterdir(), "--split", "train"], 4500),
    ):
        report = inspect(ommat, *arguments, "--threads", 2, **few)
        assert counts(report) == ("tfrecord", records, 3, 0)


def peak_megabytes(build_dir, *arguments):
    """From a small process: a child's peak starts at its parent's."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", script, build_dir / "ommat", "data", *arguments]
    return int(subprocess.check_output([*command, "--threads", "2"])) / 1024


@pytest.mark.parametrize("kind", FORMATS)
def test_memory_is_flat(build_dir, tmp_path, kind):
    write_folder(tmp_path, classes=("a",), each=1, size=(200, 200), kind="BMP")
    peaks = []
    for count in (150, 900):
        (tmp_path / "list").write_text("a/0000.BMP 0\n" * count)
        flags = ("--format", kind, "--out", tmp_path / "out")
        packing = peak_megabytes(build_dir, "pack", tmp_path / "list", *flags)
        peaks.append((packing, peak_megabytes(build_dir, "inspect", tmp_path / "out")))
    assert np.all(np.subtract(peaks[1], peaks[0]) < 5), peaks  # The data grew by 90.


def test_a_list_of_imagenets_length(lib, tmp_path):
    write_folder(tmp_path, classes=("n01440764",), each=1)
    lines = (f"n01440764/0000.PNG {i % 1000}\r\n" for i in range(1281167))
    (tmp_path / "train.txt").write_text("".join(lines))
    records = read_records(lib, tmp_path / "train.txt", step=1281166)
    assert [record.label for record in records] == [0, 166]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_full_disk_keeps_the_old_output(ommat, tmp_path, kind):
    write_folder(tmp_path / "small", each=1)
    write_folder(tmp_path / "large", size=(100, 100))
    out = pack(ommat, tmp_path / "small", kind, tmp_path / "out/x")
    before = sorted(out.parent.rglob("*"))
    arguments = ("data", "pack", tmp_path / "large", "--format", kind, "--out", out)
    result = ommat(*arguments, **limit(resource.RLIMIT_FSIZE, 100_000))
    assert result.returncode == 1 and f"cannot write {out}" in result.stderr
    assert sorted(out.parent.rglob("*")) == before
    assert counts(inspect(ommat, out)) == (kind, 3, 3, 0)


def test_an_interruption_leaves_nothing(build_dir, tmp_path):
    write_folder(tmp_path, classes=("a",), each=1)
    (tmp_path / "list").write_text("a/0000.PNG 0\n" * 1_000_000)
    out = tmp_path / "out"
    out.mkdir()
    command = [build_dir / "ommat", "data", "pack", tmp_path / "list", "--format", "recordio"]
    with subprocess.Popen([*command, "--out", out / "x.rec"], stderr=subprocess.DEVNULL) as process:
        while not os.listdir(out) and process.poll() is None:
            time.sleep(0.002)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not os.listdir(out)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("data", 2, "data inspect"),
        ("data --help", 0, "data pack"),
        ("help data pack", 0, "--format"),
        ("data inspect --help", 0, "--skip-bad"),
        ("data look", 2, "'data look' is not a command"),
        ("data inspect", 2, "too few"),
        ("data pack x --out y", 2, "--format is missing"),
        ("data pack x --out y --format zip", 2, "tfrecord, recordio, lmdb"),
        ("data inspect no-such-data", 1, "no-such-data: No such file"),
    ],
)
def test_usage(ommat, arguments, status, words):
    result = ommat(*arguments.split())
    assert result.returncode == status
    assert words in (result.stderr if status else result.stdout)
