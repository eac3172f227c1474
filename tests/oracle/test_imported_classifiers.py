"""classify, eval, train, curvature and quantize on ONNX models."""

import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from pictures import assert_refused, json_lines, train_arguments, write_classes
from small_graphs import (
    CLASSIFIERS,
    SIDE,
    Graph,
    channels_last,
    decibels,
    detector,
    in_ommat,
    in_onnx_runtime,
    plain,
    shuffled,
    single,
    squeezed,
    steps_of,
    unet,
)

PETS = {"cat": 12, "dog": 12, "fox": 12}
each_classifier = pytest.mark.parametrize("write", CLASSIFIERS)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"), PETS, size=(SIDE, SIDE))


def inputs_for(write, files):
    """With the preprocessing of a small model that states none."""
    pixels = np.stack([Image.open(file) for file in files]) / 255
    images = ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype("f4")
    return images if write is channels_last else images.transpose(0, 3, 1, 2)


def probabilities(write, path, files):
    """From ONNX Runtime."""
    images = inputs_for(write, files)
    rows = np.stack([in_onnx_runtime(path, image[None])[0].ravel() for image in images])
    has_softmax = write in (channels_last, squeezed)
    return rows if has_softmax else np.exp(rows) / np.exp(rows).sum(1, keepdims=True)


def weights_of(path):
    return {one.name: onnx.numpy_helper.to_array(one) for one in onnx.load(path).graph.initializer}


@each_classifier
def test_classify_and_eval(ommat, tmp_path, write):
    data = write_classes(tmp_path / "data", dict.fromkeys("01234", 1), size=(SIDE, SIDE))
    files, path = sorted(data.glob("*/*")), write(tmp_path / "m.onnx")
    expected = probabilities(write, path, files)
    for line, row in zip(
        json_lines(ommat("classify", path, *files, "--json")), expected, strict=True
    ):
        got = {one["index"]: one["probability"] for one in line["top"]}
        assert got == pytest.approx(dict(enumerate(row)), abs=1e-5)
    (scores,) = json_lines(ommat("eval", path, "--data", data, "--json"))
    assert scores["loss"] == pytest.approx(-np.log(expected.diagonal()).mean(), abs=1e-5)


@each_classifier
def test_training_gives_a_model_that_others_run(ommat, data, tmp_path, write):
    path, out = write(tmp_path / "m.onnx"), tmp_path / "out"
    epochs = json_lines(ommat(*train_arguments(path, data, out, "--epochs", 6, "--batch", 8)))
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 2
    saved = out / "model.onnx"
    onnx.checker.check_model(saved, full_check=True)
    files = [data / name / "0.png" for name in PETS]
    expected = probabilities(write, saved, files)
    lines = json_lines(ommat("classify", out, *files, "--json"))
    assert [line["top"][0]["label"] for line in lines] == list(PETS)
    got = [line["top"][0]["probability"] for line in lines]
    assert got == pytest.approx(expected.diagonal(), abs=1e-5)
    assert not np.array_equal(*(weights_of(one)[first_filter(path)] for one in (path, saved)))
    if write is not single:
        assert len(in_onnx_runtime(saved, inputs_for(write, files))[0]) == len(files)


def first_filter(path):
    return next(name for name, weight in weights_of(path).items() if weight.ndim == 4)


@pytest.mark.parametrize("classes", [3, 5], ids=["own head", "new head"])
def test_freezing(ommat, data, tmp_path, classes):
    path = plain(tmp_path / "m.onnx", classes)
    (tmp_path / "labels.txt").write_text("\n".join([*PETS, "gnu", "owl"][:classes]))

    def train(out, part):
        flags = ["--epochs", 2, "--freeze", part, "--labels", tmp_path / "labels.txt"]
        return ommat(*train_arguments(path, data, tmp_path / out, *flags))

    def changed(out):
        before, after = weights_of(path), weights_of(tmp_path / out / "model.onnx")
        names = [name for name, weight in before.items() if weight.dtype == np.float32]
        return {
            name.split(".")[0]
            for name in names
            if not np.array_equal(before[name], after.get(name))
        }

    json_lines(train("head", "backbone"))
    assert changed("head") == {"gemm9"}
    json_lines(train("most", "conv0.*"))
    assert changed("most") == {"batchnormalization1", "conv4", "gemm9"}
    assert_refused(train("none", "layer1"), "no parameter matches layer1", "backbone", status=2)


def test_resuming(ommat, data, tmp_path):
    path, out = plain(tmp_path / "m.onnx"), tmp_path / "out"
    arguments = train_arguments(path, data, out, "--epochs", 2, "--batch", 8, "--lr", 0.01)
    json_lines(ommat(*arguments))
    first = shutil.move(out / "model.onnx", tmp_path / "first.onnx")
    assert json_lines(ommat(*arguments, "--resume")) == []
    assert (out / "model.onnx").read_bytes() == first.read_bytes()
    statistics = [weights_of(one)["batchnormalization1.3"] for one in (path, first)]
    assert not np.array_equal(*statistics)
    assert_refused(ommat(*train_arguments(out, data, out, "--overwrite")), "starts from")


def test_curvature_is_that_of_the_built_in_model(ommat, data, tmp_path):
    """Batch norm is folded in an export, so only the head's parameters are the same in both."""
    json_lines(ommat(*train_arguments("resnet10_mini", data, tmp_path / "own", "--epochs", 1)))
    json_lines(ommat("export", tmp_path / "own", "--out", tmp_path / "m.onnx", "--json"))
    flags = ["--data", data, "--top", 2, "--probes", 2, "--json", "--parameters"]
    (own,) = json_lines(ommat("curvature", tmp_path / "own", *flags, "fc.*"))
    (imported,) = json_lines(ommat("curvature", tmp_path / "m.onnx", *flags, "last_layer.*"))
    assert imported["eigenvalues"] == pytest.approx(own["eigenvalues"], rel=1e-2)


def quantize(ommat, path, data, out, *flags):
    return ommat("quantize", path, "--calibrate", data, "--out", out, "--json", *flags)


@pytest.mark.parametrize("write", [*CLASSIFIERS, unet, detector])
def test_quantizing_keeps_the_inputs_and_outputs(ommat, data, tmp_path, write):
    path, size = write(tmp_path / "m.onnx"), f"--size={SIDE}"
    (report,) = json_lines(quantize(ommat, path, data, tmp_path / "int8", size))
    assert report["file"] == str(tmp_path / "int8" / "model.onnx")
    assert report["agreement"]["snr"] > 25
    assert (report["agreement"]["top1"] is None) == (write not in CLASSIFIERS)
    before, after = onnx.load(path).graph, onnx.load(report["file"])
    onnx.checker.check_model(after, full_check=True)
    for ports in ("input", "output"):
        names = [[port.name for port in getattr(graph, ports)] for graph in (before, after.graph)]
        assert names[0] == names[1]
    products = sum(node.op_type in ("Conv", "Gemm", "MatMul") for node in before.node)
    assert sum("qconv" in op for op in steps_of(ommat, report["file"])) == products

    image = inputs_for(write, [data / "dog" / "0.png"])
    exact = in_onnx_runtime(path, image)[-1]
    ours = in_ommat(ommat, tmp_path, tmp_path / "int8", image)[-1]
    assert ours.shape == exact.shape
    assert decibels(exact, ours) > 25
    assert decibels(ours, in_onnx_runtime(report["file"], image)[-1]) > 30


def test_layers_of_a_graph_stay_in_float(ommat, data, tmp_path):
    path, out = shuffled(tmp_path / "m.onnx"), tmp_path / "int8.onnx"

    def floats(*flags):
        (report,) = json_lines(quantize(ommat, path, data, out, *flags))
        names = [row["name"] for row in report["layers"] if row["precision"] == "f32"]
        return names, report["agreement"]["snr"]

    names, snr = floats()
    assert names == []
    assert floats("--keep-float", "conv0")[0] == ["conv0"]
    names, better = floats("--min-snr", snr + 2)
    assert 0 < len(names) < 4
    assert better > snr + 1
    assert_refused(quantize(ommat, out, data, tmp_path / "twice.onnx"), "quantized again")
    assert_refused(ommat(*train_arguments(out, data, tmp_path / "out")), "cannot be trained")
    assert_refused(quantize(ommat, path, data, path), "own file")
    assert_refused(quantize(ommat, path, data, tmp_path / "m.safetensors"), "ends in .onnx")


def test_a_plain_graph_can_become_a_list_of_layers(ommat, data, tmp_path):
    out, image = tmp_path / "m.safetensors", data / "cat" / "0.png"
    path = plain(tmp_path / "m.onnx")
    json_lines(quantize(ommat, path, data, out))
    (logits,) = in_ommat(ommat, tmp_path, out, inputs_for(plain, [image]))
    assert decibels(in_onnx_runtime(path, inputs_for(plain, [image]))[0], logits) > 25


def regrouped(g, x):
    """The first axis of what the second Reshape takes is not the batch."""
    x = g.Reshape(g.Relu(g.Reshape(x, np.array([-1, SIDE * SIDE]))), np.array([1, -1]))
    x = g.Reshape(g.LpNormalization(x, axis=1), np.array([1, 5, SIDE * SIDE]))
    return g.ReduceSum(x, np.array([2]), keepdims=0, out="scores")


def centred(g, x):
    return g.Flatten(g.GlobalMaxPool(g.Sub(x, g.ReduceMean(x, axes=[0, 2, 3]))), out="scores")


@pytest.mark.parametrize("tail", [regrouped, centred])
def test_a_batch_that_cannot_be_freed_stays(ommat, tmp_path, tail):
    g = Graph()
    tail(g, g.conv(g.input("image", [1, 3, SIDE, SIDE]), 3, 5))
    path, copy = g.save(tmp_path / "m.onnx", {"scores": [1, 5]}), tmp_path / "copy.onnx"
    x = g.normal(1, 3, SIDE, SIDE, std=1)
    assert ommat("export", path, "--out", copy).returncode == 0
    assert onnx.load(copy).graph.input[0].type.tensor_type.shape.dim[0].dim_value == 1
    for got in (in_ommat(ommat, tmp_path, path, x), in_onnx_runtime(copy, x)):
        np.testing.assert_allclose(got[0], in_onnx_runtime(path, x)[0], atol=1e-4)


@pytest.mark.parametrize(
    "scale",
    [
        lambda g, x: g.Mul(x, np.float32(1 / 255)),
        lambda g, x: g.Div(g.Sub(x, np.float32(127.5)), np.float32(127.5)),
    ],
    ids=["times", "over"],
)
def test_a_model_that_scales_its_own_pixels(ommat, tmp_path, data, scale):
    g = Graph()
    x = g.conv(scale(g, g.input("image", [1, 3, SIDE, SIDE])), 3, 5)
    g.Softmax(g.Flatten(g.GlobalAveragePool(x)), out="scores")
    path, file = g.save(tmp_path / "m.onnx", {"scores": [1, 5]}), min(data.glob("*/*"))
    (line,) = json_lines(ommat("classify", path, file, "--top", 1, "--json"))
    pixels = np.float32(Image.open(file)).transpose(2, 0, 1)[None]
    expected = in_onnx_runtime(path, pixels)[0].max()
    assert line["top"][0]["probability"] == pytest.approx(expected, abs=1e-4)


def test_external_data_counts_as_weights(ommat, tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(onnx.load(plain(path)), path, save_as_external_data=True, location="m.data")
    (info,) = json_lines(ommat("info", path, "--json"))
    assert info["weights_bytes"] == sum(file.stat().st_size for file in tmp_path.iterdir())
