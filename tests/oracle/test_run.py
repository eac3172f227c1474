"""ommat run and its .npy files; info, bench and profile on models that are no classifiers."""

import shutil

import numpy as np
import pytest
from onnx import TensorProto, helper

from pictures import assert_refused, json_lines, write_classes
from small_graphs import SIDE, Graph, detector, in_ommat, in_onnx_runtime, plain, steps_of, unet

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


def identity(path, dtype="f4"):
    g, kind = Graph(), helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    g.Identity(g.input("x", None, kind), out="y")
    return g.save(path, {"y": (kind, None)})


@pytest.fixture
def pair(tmp_path):
    """Two inputs, and outputs whose names become one file's."""
    g = Graph()
    a, b = g.input("a", ["N", 3]), g.input("b=c", ["N", 3])
    g.Sub(a, b, out="head/y:0")
    g.Greater(a, b, out="head/y/0")
    g.Cast(g.ArgMax(a, axis=1, keepdims=0), to=TensorProto.INT32, out="../up")
    outputs = {
        "head/y:0": ["N", 3],
        "head/y/0": (TensorProto.BOOL, ["N", 3]),
        "../up": (TensorProto.INT32, ["N"]),
    }
    np.save(tmp_path / "a.npy", np.float32([[1, 5, 3], [9, 0, 2]]))
    np.save(tmp_path / "b.npy", np.full((2, 3), 2.0))
    return g.save(tmp_path / "pair.onnx", outputs)


@pytest.mark.parametrize(
    "inputs",
    [
        ["--input", "a.npy", "--input", "b.npy"],
        ["--input", "b=c=b.npy", "--input", "a=a.npy"],
        ["--input", "b.npy", "a=a.npy"],
    ],
)
def test_inputs_go_by_name_or_in_order(ommat, pair, tmp_path, inputs):
    (report,) = json_lines(
        ommat("run", pair, *inputs, "--output-dir", "new/out", "--json", cwd=tmp_path)
    )
    assert report["outputs"] == [
        {"name": "head/y:0", "file": "new/out/head_y_0.npy", "shape": [2, 3]},
        {"name": "head/y/0", "file": "new/out/head_y_0_2.npy", "shape": [2, 3]},
        {"name": "../up", "file": "new/out/.._up.npy", "shape": [2]},
    ]
    a = np.load(tmp_path / "a.npy")
    for output, expected in zip(report["outputs"], (a - 2, a > 2, np.int32([1, 0])), strict=True):
        np.testing.assert_array_equal(np.load(tmp_path / output["file"]), expected, strict=True)


def test_wrong_inputs(ommat, pair, tmp_path):
    def run(*files, out="out"):
        inputs = [word for file in files for word in ("--input", file)]
        return ommat("run", pair, *inputs, "--output-dir", out, cwd=tmp_path)

    assert_refused(run("a.npy"), "b=c: its --input is missing", "a, b=c", status=2)
    assert_refused(run("a.npy", "b.npy", "b.npy"), "too many", status=2)
    assert_refused(run("a=a.npy", "a=b.npy"), "twice", status=2)
    mixed = ["--input", "a.npy", "b.npy", "--input", "c.npy", "--output-dir", "out"]
    assert_refused(ommat("run", pair, *mixed), "put --input before b.npy", status=2)
    assert_refused(run("a.npy", "z=b.npy"), "z=b.npy", status=2)
    assert_refused(run("a.npy", "absent.npy"), "absent.npy: No such file")
    np.save(tmp_path / "wide.npy", np.zeros((2, 4)))
    assert_refused(run("a.npy", "wide.npy"), "b=c must be f32 [-1, 3], not f32 [2, 4]")
    assert not (tmp_path / "out").exists()
    assert_refused(run("a.npy", "b.npy", out="a.npy"), "a.npy/head_y_0.npy")
    shutil.copy(tmp_path / "b.npy", tmp_path / "head_y_0.npy")
    assert_refused(run("a.npy", "head_y_0.npy", out="."), "is an input")


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_is_read_and_written(ommat, tmp_path, dtype):
    numbers = np.arange(-12 if dtype[0] in "fi" else 0, 24)[:24].reshape(2, 3, 4)
    array = (numbers / 8 if dtype[0] == "f" else numbers).astype(dtype)
    (same,) = in_ommat(ommat, tmp_path, identity(tmp_path / "same.onnx", dtype), array)
    np.testing.assert_array_equal(same, array, strict=True)
    foreign = np.asfortranarray(array.astype(array.dtype.newbyteorder(">")))
    (floats,) = in_ommat(ommat, tmp_path, identity(tmp_path / "floats.onnx"), foreign)
    np.testing.assert_array_equal(floats, array.astype("f4"), strict=True)


def test_halves_round_as_numpy_does(ommat, tmp_path):
    halves = np.arange(1 << 16, dtype="u2").view("f2").astype("f4")
    with np.errstate(all="ignore"):
        numbers = np.concatenate([halves, (halves[1:] + halves[:-1]) / 2, np.float32([65520])])
        expected = numbers.astype("f2")
    (got,) = in_ommat(ommat, tmp_path, identity(tmp_path / "m.onnx", "f2"), numbers)
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(("version", "shape"), [((1, 0), ()), ((2, 0), (3,)), ((3, 0), (2, 0, 3))])
def test_versions_and_shapes(ommat, tmp_path, version, shape):
    array = np.full(shape, 1.5, "f4")
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    model = identity(tmp_path / "m.onnx")
    json_lines(ommat("run", model, "--input=x.npy", "--output-dir=.", "--json", cwd=tmp_path))
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), array, strict=True)


def edited(old, new):
    def write(path):
        np.save(path, np.zeros((2, 3), "i8"))
        path.write_bytes(path.read_bytes().replace(old, new))

    return write


BAD_ARRAYS = {
    "pickled": lambda path: np.save(path, np.array([{}])),
    "'<c16'": lambda path: np.save(path, np.array([1j])),
    "records": lambda path: np.save(path, np.zeros(2, [("a", "f4")])),
    "0.5, which i64 cannot hold": lambda path: np.save(path, np.array([1, 0.5])),
    "which i64 cannot hold": lambda path: np.save(path, np.uint64([1 << 63])),
    "not a .npy file": lambda path: path.touch(),
    "needs 72 bytes": edited(b"(2, 3)", b"(3, 3)"),
    "'shape'": edited(b"(2, 3)", b"(2, x)"),
    "'fortran_order'": edited(b"False", b"Maybe"),
    "version 9": edited(b"NUMPY\x01", b"NUMPY\x09"),
    "cut short": edited(b"NUMPY\x01", b"NUMPY\x02"),
}


@pytest.mark.parametrize("cause", BAD_ARRAYS)
def test_bad_arrays(ommat, tmp_path, cause):
    BAD_ARRAYS[cause](tmp_path / "x.npy")
    model = identity(tmp_path / "m.onnx", "i8")
    result = ommat("run", model, "--input=x.npy", "--output-dir=out", cwd=tmp_path)
    assert_refused(result, "x.npy: ", cause)


@pytest.mark.parametrize("write", [unet, detector])
def test_a_model_is_found_by_its_contents_or_its_folder(ommat, tmp_path, write):
    (tmp_path / "folder").mkdir()
    path = write(tmp_path / "folder" / "any.onnx")
    image = np.random.default_rng(0).normal(size=(1, 3, SIDE, SIDE)).astype("f4")
    for model in (path.parent, shutil.copy(path, tmp_path / "weights")):
        got = in_ommat(ommat, tmp_path, model, image)
        for ours, theirs in zip(got, in_onnx_runtime(path, image), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)
    plain(path.parent / "other.onnx")
    assert_refused(ommat("info", path.parent), "2 ONNX or Keras files")


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (b"\x89PNG", "not a Keras model, but a PNG image"),
        (b"PK\x03\x04", "damaged or truncated zip archive"),
        (b"\x89HDF", "damaged or truncated HDF5 file"),
    ],
)
def test_a_keras_name_is_not_taken_on_trust(ommat, tmp_path, start, words):
    (tmp_path / "model.keras").write_bytes(start + b"x" * 40)
    assert_refused(ommat("info", tmp_path / "model.keras"), words)


def test_info(ommat, pair):
    (info,) = json_lines(ommat("info", pair, "--json"))
    assert info["inputs"][1] == {"name": "b=c", "type": "f32", "shape": [None, 3]}
    assert [port["type"] for port in info["outputs"]] == ["f32", "bool", "i32"]
    assert (info["preprocessing"], info["weights_bytes"]) == (None, pair.stat().st_size)
    assert "../up, i32 [N]" in ommat("info", pair).stdout


def test_bench_and_profile(ommat, pair, tmp_path):
    def bench(model, *flags):
        return ommat("bench", model, "--runs", 1, *flags)

    segmenter, boxes = unet(tmp_path / "unet.onnx"), detector(tmp_path / "detector.onnx")
    assert "input [4, 3] and others" in bench(pair, "--batch", 4).stdout
    assert "input [2, 3, 8, 8]" in bench(segmenter, "--batch", 2, "--size", 8, "--eager").stdout
    assert json_lines(bench(boxes, "--json"))[0]["median_ms"] > 0
    assert sum("conv" in op for op in steps_of(ommat, boxes)) == 3
    assert_refused(bench(boxes, "--batch", 2), "batch is fixed at 1")
    assert_refused(bench(boxes, "--size", 32), "cannot be 32x32")
    assert_refused(bench(identity(tmp_path / "m.onnx")), "declares no shape")


def test_what_needs_a_classifier_refuses_other_models(ommat, pair, tmp_path):
    data = write_classes(tmp_path / "data", {"a": 2, "b": 2})
    causes = {
        pair: "one batch of float images",
        unet(tmp_path / "unet.onnx"): "[1, 2, 224, 224]",
        detector(tmp_path / "detector.onnx"): "2 outputs",
    }
    for model, cause in causes.items():
        for words in (
            ["classify", model, data / "a" / "0.png"],
            ["eval", model, "--data", data],
            ["train", "--model", model, "--data", data, "--out", tmp_path / "out"],
            ["curvature", model, "--data", data],
            ["bench", model, "--mode", "train"],
        ):
            assert_refused(ommat(*words), f"{model} is not an image classifier", cause)
    result = ommat("quantize", pair, "--calibrate", data, "--out", tmp_path / "m.onnx")
    assert_refused(result, causes[pair])
