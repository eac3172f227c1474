"""RecordIO files, written and read by MXNet."""

import struct

import numpy as np
import pytest
from frameworks import mx

from data_sets import encode, noise, pack, read_records, write_folder

MAGIC = struct.pack("<I", 0xCED7230A)


def write(path, records):
    """With keys in falling order, as after shuffling."""
    writer = mx.recordio.MXIndexedRecordIO(str(path.with_suffix(".idx")), str(path), "w")
    for i, record in enumerate(records):
        writer.write_idx(len(records) - i, record)
    writer.close()
    return path


def read(path):
    return list(iter(mx.recordio.MXRecordIO(str(path), "r").read, None))


@pytest.mark.parametrize("indexed", [False, True])
def test_parts_are_joined(lib, tmp_path, indexed):
    rng = np.random.default_rng(2)
    pieces = [MAGIC, MAGIC, MAGIC[:3], b"a", b"four", b"\0" * 8]
    written = [MAGIC, MAGIC * 3, b"", b"x" + MAGIC]
    written += [b"".join(pieces[i] for i in rng.integers(6, size=n)) for n in range(1, 120)]
    path = write(tmp_path / "x.rec", written)
    records = read_records(lib, path, index=path.with_suffix(".idx") if indexed else None)
    assert [record.bytes for record in records] == written


def test_labels_and_images(lib, tmp_path):
    (magic_float,) = struct.unpack("<f", MAGIC)
    labels = [3.0, [7.0], [1.5, magic_float, -2.0], 0.25, magic_float]
    images = [*(encode(noise(i)) for i in range(4)), b""]
    written = [
        mx.recordio.pack(mx.recordio.IRHeader(0, label, i, 0), images[i])
        for i, label in enumerate(labels)
    ]
    records = read_records(lib, write(tmp_path / "x.rec", written))
    assert [record.image for record in records] == images
    assert [record.labels for record in records] == [np.ravel(each).tolist() for each in labels]
    assert [record.label for record in records[:4]] == [3, 7, -1, -1]


@pytest.mark.parametrize("name", ["letters.rec", "cars.rec"])
def test_real_files(lib, shared_data, name):
    path = shared_data / "records/recordio" / name
    for ours, theirs in zip(read_records(lib, path), read(path), strict=True):
        header, image = mx.recordio.unpack(theirs)
        assert (ours.bytes, ours.image) == (theirs, image)
        assert ours.labels == np.ravel(header.label).tolist()


def test_we_pack_what_mxnet_would(ommat, tmp_path):
    samples = write_folder(tmp_path / "d", kind="JPEG")
    tail = b"".join(MAGIC * 2 + b"x" for _ in range(4))  # At each alignment.
    samples[0] = (samples[0][0] + tail, 0)
    (tmp_path / "d/ant/0000.JPEG").write_bytes(samples[0][0])
    ours = pack(ommat, tmp_path / "d", "recordio", tmp_path / "x.rec")
    expected = [
        mx.recordio.pack(mx.recordio.IRHeader(0, label, i, 0), image)
        for i, (image, label) in enumerate(samples)
    ]
    assert ours.read_bytes() == write(tmp_path / "y.rec", expected).read_bytes()
    reader = mx.recordio.MXIndexedRecordIO(str(tmp_path / "x.idx"), str(ours), "r")
    assert [reader.read_idx(i) for i in (5, 0, 11)] == [expected[i] for i in (5, 0, 11)]
