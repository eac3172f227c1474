"""Caffe's databases, written and read by py-lmdb and Google's protobuf."""

import lmdb
import numpy as np
import pytest
from frameworks import Datum

from data_sets import encode, noise, pack, read_records, write_folder


def write(path, datums):
    """Out of order and over several transactions, which leaves free pages among the others."""
    with lmdb.open(str(path), map_size=1 << 40, sync=False) as database:
        for start in (2, 0, 1):
            with database.begin(write=True) as transaction:
                for i in range(start, len(datums), 3):
                    transaction.put(b"%08d" % i, datums[i].SerializeToString())
    return path


def read(path):
    with lmdb.open(str(path), readonly=True, lock=False) as database, database.begin() as reading:
        return list(reading.cursor().iternext(keys=False))


def planes(pixels):
    return pixels[:, :, ::-1].transpose(2, 0, 1)


def datum(pixels, **fields):
    height, width, channels = pixels.shape
    return Datum(channels=channels, height=height, width=width, **fields)


def test_every_kind_of_datum(lib, tmp_path):
    images = [noise(i, 3 + i % 50, 17, (3, 1)[i % 7 == 0]) for i in range(2500)]
    kinds = [
        lambda pixels: datum(pixels, data=planes(pixels).tobytes()),
        lambda pixels: datum(pixels, float_data=planes(pixels).ravel().tolist()),
        lambda pixels: Datum(data=encode(pixels), encoded=True),
        lambda pixels: datum(pixels, data=encode(pixels)),
    ]
    datums = [kinds[i % 4](pixels) for i, pixels in enumerate(images)]
    for label, each in enumerate(datums):
        each.label = label
    records = read_records(lib, write(tmp_path / "db", datums))
    assert [record.bytes for record in records] == read(tmp_path / "db")
    for label, (record, pixels) in enumerate(zip(records, images, strict=True)):
        assert record.label == label and np.array_equal(record.pixels(), pixels)


def test_floats_from_0_to_1(lib, tmp_path):
    images = [np.zeros((4, 4, 3), np.uint8), noise(0)]
    datums = [datum(each, float_data=(planes(each).ravel() / 255).tolist()) for each in images]
    for record, pixels in zip(read_records(lib, write(tmp_path, datums)), images, strict=True):
        assert np.array_equal(record.pixels(), pixels)


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (Datum(channels=1, height=1, width=2, float_data=[-104, 3]), "float_data has -104"),
        (Datum(channels=3, height=2, width=2, data=b"short"), "3x2x2, but has 5"),
        (Datum(channels=2, height=1, width=1, data=b"ab"), "2 channels"),
        (Datum(label=1), "no image"),
    ],
)
def test_what_is_no_picture_is_refused(ommat, tmp_path, odd, words):
    result = ommat("data", "inspect", write(tmp_path, [odd]))
    assert result.returncode == 1
    assert words in result.stderr and "key 00000000" in result.stderr


@pytest.mark.parametrize("name", ["cats-cars", "characters"])
def test_real_databases(lib, shared_data, name):
    path = shared_data / "records/lmdb" / name
    for ours, theirs in zip(read_records(lib, path), read(path), strict=True):
        parsed = Datum.FromString(theirs)
        assert (ours.bytes, ours.label) == (theirs, parsed.label)
        assert ours.shape == (parsed.height, parsed.width, parsed.channels)
        assert planes(ours.pixels()).tobytes() == parsed.data


def test_we_pack_encoded_datums(ommat, tmp_path):
    samples = write_folder(
        tmp_path / "d", each=50, size=(220, 220), kind="BMP"
    )  # Two transactions.
    values = read(pack(ommat, tmp_path / "d", "lmdb", tmp_path / "db"))
    expected = [Datum(data=image, label=label, encoded=True) for image, label in samples]
    assert [Datum.FromString(value) for value in values] == expected
