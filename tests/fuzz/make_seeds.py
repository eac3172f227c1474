"""Usage: make_seeds.py OMMAT FOLDER. Writes a folder of first inputs for each fuzzer."""

import gzip
import io
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import keras_seeds
import onnx_seeds

SEPARATOR = b"<next>"
TFRECORD, MENDED_TFRECORD, RECORDIO, LMDB, IDX = (bytes([row]) for row in range(5))


def npy_seeds() -> Iterator[bytes]:
    for index, dtype in enumerate(["<f4", ">f2", "<f8", ">i8", "u1", "<i2", "<u8", "?"]):
        array = np.arange(6).reshape(1, 2, 3).astype(dtype, order="F" if index % 2 else "C")
        stream = io.BytesIO()
        np.lib.format.write_array(stream, array, (1 + index % 3, 0))
        yield stream.getvalue()


def record_seeds(ommat: str) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index in range(3):
            (folder / "pictures" / "ab"[index % 2]).mkdir(parents=True, exist_ok=True)
            picture = Image.new("RGB", (2, 2), (index, 0, 0))
            picture.save(folder / "pictures" / "ab"[index % 2] / f"{index}.png")
        for form, out in (("tfrecord", "t.tfrecord"), ("recordio", "r.rec"), ("lmdb", "l")):
            command = [ommat, "data", "pack", "pictures", "--format", form, "--out", out]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        for kind, stem in ((TFRECORD, "t"), (MENDED_TFRECORD, "t"), (RECORDIO, "r")):
            records = (folder / ("r.rec" if kind == RECORDIO else "t.tfrecord")).read_bytes()
            yield kind + records
            yield kind + records + SEPARATOR + next(folder.glob(f"{stem}.*idx")).read_bytes()
        yield TFRECORD + gzip.compress((folder / "t.tfrecord").read_bytes(), mtime=0)
        yield LMDB + (folder / "l" / "data.mdb").read_bytes() + SEPARATOR + b"a\nb\n"
    images = struct.pack(">4I", 0x803, 2, 2, 3) + bytes(12)
    labels = struct.pack(">2I", 0x801, 2) + bytes([0, 1])
    yield IDX + images + SEPARATOR + labels
    yield IDX + gzip.compress(images, mtime=0) + SEPARATOR + gzip.compress(labels, mtime=0)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    ommat, parent = str(Path(sys.argv[1]).resolve()), Path(sys.argv[2])
    every = {
        "keras": keras_seeds.seeds(),
        "npy": npy_seeds(),
        "onnx": onnx_seeds.seeds(),
        "records": record_seeds(ommat),
    }
    for name, seeds in every.items():
        (parent / name).mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds):
            (parent / name / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main()
