"""What ommat export and quantize write as ONNX, run by ONNX Runtime and by ommat."""

import json

import numpy as np
import onnx
import pytest

import small_model
from pictures import assert_refused, json_lines
from small_graphs import decibels, in_ommat, in_onnx_runtime, plain, steps_of
from test_quantize import photos, seeded  # noqa: F401

NETWORKS = {
    "resnet18": {"layers": [1, 1, 1, 1], "channels": [16, 16, 32, 32]},
    "mobilenetv2_035": {},
    "tf_mobilenetv3_small_075": {},
}


@pytest.fixture(scope="module", params=NETWORKS)
def model(request, tmp_path_factory, photos):  # noqa: F811
    return seeded(
        request.param, tmp_path_factory.mktemp("float"), photos, **NETWORKS[request.param]
    )


def export(ommat, model, path, *flags):
    assert json_lines(ommat("export", model, "--out", path, "--json", *flags)) == [
        {"file": str(path)}
    ]
    onnx.checker.check_model(path, full_check=True)
    return path


def test_float(ommat, model, tmp_path):
    path = export(ommat, model.folder, tmp_path / "new" / "m.onnx")
    images, logits = model.images[:3], model.logits[:3]
    assert np.abs(logits[0] - logits[1]).max() > 1e-2
    for (got,) in (
        in_onnx_runtime(path, images),
        in_ommat(ommat, tmp_path, path, images),
        in_ommat(ommat, tmp_path, model.folder, images),
    ):
        np.testing.assert_allclose(got, logits, rtol=0, atol=1e-4)


def test_qdq(ommat, model, photos, tmp_path):  # noqa: F811
    flags = ["--calibrate", photos, "--samples", 4, "--min-snr", 0, "--json"]
    own = tmp_path / "int8.safetensors"
    json_lines(ommat("quantize", model.folder, "--out", own, *flags))
    path = export(ommat, own, tmp_path / "m.onnx")
    (ours,) = in_ommat(ommat, tmp_path, own, model.images)
    (again,) = in_ommat(ommat, tmp_path, path, model.images)
    np.testing.assert_array_equal(again, ours)
    assert sorted(steps_of(ommat, path)) == sorted(steps_of(ommat, own))
    # A byte that rounds the other way grows into noise of its own, but less than quantizing made.
    for optimized in (False, True):
        (theirs,) = in_onnx_runtime(path, model.images, optimized=optimized)
        print(decibels(ours, theirs), decibels(model.logits, ours))
        assert decibels(ours, theirs) > decibels(model.logits, ours)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    small_model.write(folder)
    return folder


def test_quantize_writes_what_export_does(ommat, labelled, photos, tmp_path):  # noqa: F811
    def quantize(out):
        return ommat("quantize", labelled, "--calibrate", photos, "--samples=2", "--out", out)

    direct, own = tmp_path / "direct.onnx", tmp_path / "own.safetensors"
    for out in (direct, direct, own):
        assert quantize(out).returncode == 0
    assert export(ommat, own, tmp_path / "m.onnx").read_bytes() == direct.read_bytes()
    assert json_lines(ommat("info", direct, "--json"))[0]["precision"] == "int8"
    assert_refused(quantize(plain(tmp_path / "float.onnx")), "not an int8 model")


def test_preprocessing_and_labels_travel(ommat, labelled, photos, tmp_path):  # noqa: F811
    def seen(model, *flags):
        (result,) = json_lines(ommat("classify", model, photos / "00.png", "--json", *flags))
        (info,) = json_lines(ommat("info", model, "--json", *flags))
        top = [(one["label"], pytest.approx(one["probability"], abs=1e-5)) for one in result["top"]]
        return top, info["preprocessing"], info["architecture"]

    assert seen(export(ommat, labelled, tmp_path / "own.onnx")) == seen(labelled)

    (tmp_path / "labels.txt").write_text("one\ntwo\nthree\nfour\nfünf\n")
    flags = ["--size=24", "--mean=0.5", "--std=0.1,0.2,0.3", f"--labels={tmp_path}/labels.txt"]
    foreign = plain(tmp_path / "foreign.onnx")
    path = export(ommat, foreign, tmp_path / "told.onnx", *flags)
    assert seen(path) == seen(foreign, *flags) != seen(foreign)
    assert in_onnx_runtime(path, np.zeros((2, 3, 24, 24), "f4"))[0].shape == (2, 5)
    stored = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    assert stored["ommat_metadata"] == "1"
    assert json.loads(stored["ommat_config"]) == {
        "architecture": "ONNX model",
        "pretrained_cfg": {
            "input_size": [3, 24, 24],
            "interpolation": "bilinear",
            "crop_pct": 1.0,
            "crop_mode": "center",
            "mean": [0.5] * 3,
            "std": [0.1, 0.2, 0.3],
        },
        "label_names": ["one", "two", "three", "four", "fünf"],
    }


@pytest.mark.parametrize(
    ("version", "config", "cause"),
    [
        ("2", "{}", "version 2"),
        ("1", "{", "damaged"),
        ("1", "[]", "not a JSON object"),
        ("1", '{"pretrained_cfg": {"input_size": [1, 8, 8]}}', "another number of channels"),
        ("1", '{"label_names": ["a"]}', "label_names"),
    ],
)
def test_bad_metadata(ommat, tmp_path, version, config, cause):
    path = plain(tmp_path / "m.onnx")
    stored = onnx.load(path)
    onnx.helper.set_model_props(stored, {"ommat_metadata": version, "ommat_config": config})
    onnx.save(stored, path)
    assert_refused(ommat("info", path), f"{path}: ", cause)


def test_bad_destinations(ommat, tmp_path):
    path = plain(tmp_path / "m.onnx")
    before = path.read_bytes()
    (tmp_path / "link.onnx").symlink_to(path)
    assert_refused(ommat("export", path), "--out is missing", status=2)
    assert_refused(ommat("export", path, "--out", tmp_path / "link.onnx"), "own file")
    assert_refused(ommat("export", path, "--out", tmp_path / "m.safetensors"), "ends in .onnx")
    assert_refused(ommat("export", path, "--out", path / "below.onnx"), "Not a directory")
    assert path.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2
