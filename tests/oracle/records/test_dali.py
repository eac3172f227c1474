"""DALI's readers, on what we pack."""

import runpy
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from nvidia.dali import fn, pipeline_def, tfrecord

from data_sets import pack, write_folder


def read_tfrecord(path):
    features = {
        "image/encoded": tfrecord.FixedLenFeature((), tfrecord.string, ""),
        "image/class/label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
    }
    found = fn.readers.tfrecord(path=path, index_path=f"{path}.idx", features=features)
    return tuple(found[key] for key in features)


READERS = {
    "tfrecord": read_tfrecord,
    "recordio": lambda path: fn.readers.mxnet(path=path, index_path=f"{path}.idx"),
    "lmdb": lambda path: fn.readers.caffe(path=path),
}


@pytest.mark.parametrize("kind", READERS)
def test_dali_reads_what_we_pack(ommat, tmp_path, kind):
    samples = write_folder(tmp_path / "d", kind="JPEG")
    path = pack(ommat, tmp_path / "d", kind, tmp_path / "out")

    @pipeline_def(batch_size=len(samples), num_threads=1, device_id=None)
    def pipeline():
        images, labels = READERS[kind](str(path))
        return images, labels, fn.decoders.image(images)

    images, labels, pixels = pipeline().run()
    found = [
        (np.array(images[i]).tobytes(), np.array(labels[i]).item()) for i in range(len(images))
    ]
    assert found == samples
    assert pixels.as_array().shape == (len(samples), 12, 9, 3)


def test_our_index_is_dalis(ommat, tmp_path, monkeypatch):
    write_folder(tmp_path / "d")
    path = pack(ommat, tmp_path / "d", "tfrecord", tmp_path / "x")
    script = Path(sys.executable).with_name("tfrecord2idx")
    monkeypatch.setattr(sys, "argv", [str(each) for each in (script, path, tmp_path / "theirs")])
    with suppress(SystemExit):
        runpy.run_path(str(script), run_name="__main__")
    assert (tmp_path / "theirs").read_text() == (tmp_path / "x.idx").read_text()
    assert ommat("data", "inspect", path, "--index", tmp_path / "theirs").returncode == 0
