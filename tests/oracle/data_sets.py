"""Data sets through the public C API, and pictures to put in them."""

import ctypes as c
import io
import json
from dataclasses import dataclass

import numpy as np
from PIL import Image

from binding.structs import Options

BYTES, FLOAT, INT64 = 1, 2, 3


class DatasetOptions(Options):
    _fields_ = (
        ("callbacks", c.c_void_p * 3),
        ("index_files", c.POINTER(c.c_char_p)),
        ("image_key", c.c_char_p),
        ("label_key", c.c_char_p),
    )


class DatasetInfo(c.Structure):
    _fields_ = (("format", c.c_char_p), ("name", c.c_char_p), ("samples", c.c_int64))


class ByteString(c.Structure):
    _fields_ = (("bytes", c.c_void_p), ("length", c.c_size_t))

    def copy(self):
        return c.string_at(self.bytes, self.length)


class RecordInfo(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("whole", ByteString),
        ("image", ByteString),
        ("shape", c.c_int32 * 3),
        ("label", c.c_int32),
        ("labels", c.POINTER(c.c_float)),
        ("label_count", c.c_size_t),
    )


class Feature(c.Structure):
    _fields_ = (("key", c.c_char_p), ("kind", c.c_int), ("count", c.c_size_t), ("at", c.c_void_p))

    def values(self):
        kind = {BYTES: ByteString, FLOAT: c.c_float}.get(self.kind, c.c_int64)
        values = c.cast(self.at, c.POINTER(kind))[: self.count]
        return [each.copy() for each in values] if self.kind == BYTES else values


@dataclass
class Record:
    name: str
    bytes: bytes
    image: bytes
    shape: tuple
    label: int
    labels: list
    features: dict

    def pixels(self):
        if self.shape[0]:
            return np.frombuffer(self.image, np.uint8).reshape(self.shape)
        return decode(self.image)


def _read_record(lib, dataset, index):
    record = lib.create("record_read", dataset, c.c_int64(index))
    info = RecordInfo.from_address(lib.handle("record_describe", record).value)
    features = []
    while address := lib.handle("record_feature", record, c.c_size_t(len(features))).value:
        features.append(Feature.from_address(address))
    result = Record(
        info.name.decode(),
        info.whole.copy(),
        info.image.copy(),
        tuple(info.shape),
        info.label,
        info.labels[: info.label_count],
        {feature.key.decode(): feature.values() for feature in features},
    )
    lib.handle("record_destroy", record)
    return result


def read_records(lib, path, index=None, step=1, **keys):
    options = DatasetOptions(**{name: key.encode() for name, key in keys.items()})
    options.index_files = (c.c_char_p * 2)(index and bytes(index), None)
    dataset = lib.create("dataset_open", c.byref(c.c_char_p(bytes(path))), 1, options)
    try:
        count = DatasetInfo.from_address(lib.handle("dataset_describe", dataset).value).samples
        return [_read_record(lib, dataset, i) for i in range(0, count, step)]
    finally:
        lib.handle("dataset_release", dataset)


def inspect(ommat, *arguments, **keywords):
    result = ommat("data", "inspect", *arguments, "--json", **keywords)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def pack(ommat, data, kind, out, *flags):
    result = ommat("data", "pack", data, "--format", kind, "--out", out, *flags)
    assert result.returncode == 0, result.stderr
    return out


def noise(seed, height=12, width=9, channels=3):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def encode(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels.squeeze()).save(file, kind)
    return file.getvalue()


def decode(image):
    return np.atleast_3d(Image.open(io.BytesIO(image)))


def write_folder(root, classes=("ant", "bee", "wasp é"), each=4, size=(12, 9), kind="PNG"):
    """Returns the files' bytes and labels, in order."""
    samples = []
    for label, name in enumerate(classes):
        (root / name).mkdir(parents=True)
        for i in range(each):
            image = encode(noise(len(samples), *size), kind)
            (root / name / f"{i:04}.{kind}").write_bytes(image)
            samples.append((image, label))
    return samples
