"""Tiny files under the names that the manual uses. A folder comes before a hub id or an
architecture of the same name, so commands run as they are written."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import tiny
from built import BUILD, ROOT, ommat, run

CLASSES = ["ant", "bee"]
CACHES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TENSORFLOW_PYTHON = CACHES / "ommat/records-venv/bin/python"


def tensorflow_python():
    if not any(TENSORFLOW_PYTHON.parents[1].glob("lib/*/site-packages/tensorflow")):
        pytest.skip("needs TensorFlow, which scripts/test records installs")
    return TENSORFLOW_PYTHON


def model(path):
    tiny.write_model(path, [*CLASSES, "cat", "dog", "fox"])


def photos(path):
    tiny.write_classes(path, CLASSES, 10)


def split_photos(path):
    for split in "train", "val":
        photos(path / split)


def records(path):
    split_photos(path.with_name("unpacked"))
    ommat("data", "pack", path.with_name("unpacked"), "--format", "tfrecord", "--out", path)


def imagenet(path):
    records(path)
    for split, name in ("train", "train"), ("val", "validation"):
        (path / f"{split}.tfrecord").rename(path / f"{name}-00000-of-00001")
        for side_file in path.glob(f"{split}.tfrecord.*"):
            side_file.unlink()


def exported(path):
    model(path.with_name("exported"))
    ommat("export", path.with_name("exported"), "--out", path)


def image_to_image(path):
    graph = """
        <ir_version: 8, opset_import: ["": 17]>
        smooth (float[N, 3, H, W] image) => (float[N, 3, H, W] mask) {
            near = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (image)
            mask = Sigmoid (near)
        }"""
    onnx.save(onnx.parser.parse_model(graph), path)


def unsupported(path):
    graph = """
        <ir_version: 8, opset_import: ["": 17]>
        refused (float[1, 1, 2, 2] x, float[1, 2, 2, 2] grid, int64[1, 1] at) => (string[1] z) {
            y = GridSample (x, grid)
            sum = ScatterND <reduction = "add"> (y, at, x)
            z = Constant <value = string[1] {"text"}> ()
        }"""
    onnx.save(onnx.parser.parse_model(graph), path)


def array(path):
    np.save(path, np.random.default_rng(0).random((1, 3, 40, 40), np.float32))


def keras_model(path):
    """One process makes them all, since TensorFlow is slow to start."""
    folder = path.parents[1] / "keras"
    if not folder.exists():
        run(tensorflow_python(), Path(__file__).with_name("keras_stand_ins.py"), folder)
    shutil.copy(folder / path.name, path)


def installed(path):
    run("cmake", "--install", BUILD, "--prefix", path)


MAKERS = {
    model: "microsoft/resnet-50 timm/resnet18.a1_in1k resnet18 resnet50 my-model",
    photos: "photos more-photos photos/train photos/val",
    split_photos: "hymenoptera_data",
    records: "shards",
    imagenet: "imagenet imagenet/",
    exported: "model.onnx my-model.onnx",
    image_to_image: "unet.onnx",
    unsupported: "refused.onnx",
    array: "x.npy",
    keras_model: "model.keras model.h5 refused.h5",
    installed: "DIR/",
    tiny.write_image: "photo.jpg cat.jpg new.jpg",
    (lambda path: [tiny.write_image(path / f"{i}.png", i) for i in range(2)]): "more/ Pictures",
    (lambda path: shutil.copy(ROOT / "examples/classify.c", path)): "app.c classify.c",
}


class StandIns:
    """Makes each one once, in store."""

    def __init__(self, store):
        self.store = store
        self.makers = {name: make for make, names in MAKERS.items() for name in names.split()}

    def get(self, name):
        path = self.store / name.replace("/", "_") / Path(name).name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            self.makers[name](path)
        return path

    def provide(self, text, folder):
        """Copies in those that text names, unless it first names them as what it writes."""
        for name in self.makers:
            end = "" if name.endswith("/") else r"(?![\w./-])"
            first = re.search(rf"(--out )?(?<![\w./-]){re.escape(name)}{end}", text)
            if first and not first[1] and not (folder / name).exists():
                (folder / name).parent.mkdir(exist_ok=True)
                source = self.get(name)
                (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)
