"""Writes one file of each stored format, and their answers: make_files.py NEW_FOLDER

Run it when a format gets a new version, with tests/support and build/python on PYTHONPATH. The
folders of earlier versions never change.
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

import ommat as om
import tiny
from built import ommat

LABELS = ["ant", "bee", "émeu"]
RECORDS = {"tfrecord": "photos.tfrecord", "recordio": "photos.rec", "lmdb": "photos.lmdb"}
MODELS = ["model", "model_for_timm", "int8.safetensors", "model.onnx", "int8.onnx"]


def learner():
    """A network, its optimizer, and a function that takes a step and gives its loss."""
    net = om.nn.Sequential(om.nn.Linear(4, 3), om.nn.BatchNorm(3), om.nn.Dropout(0.25))
    optimizer = om.optim.AdamW(net, lr=0.1)
    x, labels = np.sin(np.arange(24, dtype=np.float32)).reshape(6, 4), np.arange(6) % 3
    return net, optimizer, lambda: float(optimizer.step(lambda: om.cross_entropy(net(x), labels)))


def probabilities(model, image):
    top = json.loads(ommat("classify", model, image, "--json"))["top"]
    return {each["label"]: each["probability"] for each in top}


def write_checkpoint(out, scratch):
    """Stops a run after the first of its three epochs. Gives the losses of an unbroken one."""

    def train(folder, **more):
        model, data = om.load(out / "model"), out / "photos.rec"
        return om.train(model, data, folder, epochs=3, batch=4, lr=0.02, holdout=0.25, **more)

    def stop(epoch):
        raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        train(scratch / "stopped", on_epoch=stop)
    (out / "checkpoint.safetensors").write_bytes(
        (scratch / "stopped/checkpoint.safetensors").read_bytes()
    )
    return [epoch.loss for epoch in train(scratch / "unbroken")]


def write(out, scratch):
    out.mkdir()
    photos = tiny.write_classes(scratch / "photos", LABELS, 4, "png", side=8)
    image = tiny.write_image(out / "image.png", side=40)
    for kind, name in RECORDS.items():
        ommat("data", "pack", photos, "--format", kind, "--out", out / name)
    om.load(tiny.write_model(scratch / "model", LABELS)).save(out / "model")
    # Only a stem of 64 channels is saved in timm's form; any other is in that of transformers.
    om.load(tiny.write_model(scratch / "timm", LABELS, stem=64)).save(out / "model_for_timm")
    for name in "int8.safetensors", "int8.onnx":
        ommat("quantize", out / "model", "--calibrate", photos, "--out", out / name)
    ommat("export", out / "model", "--out", out / "model.onnx")
    net, optimizer, step = learner()
    step()
    net.save(out / "state.safetensors", optimizer)
    answers = {name: probabilities(out / name, image) for name in MODELS} | {
        "checkpoint.safetensors": write_checkpoint(out, scratch),
        "state.safetensors": [step() for _ in range(3)],
        "photos": json.loads(ommat("eval", out / "model", "--data", photos, "--json")),
    }
    (out / "answers.json").write_text(json.dumps(answers, indent=2) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(Path(sys.argv[1]), Path(folder))
