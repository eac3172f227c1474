"""Models and whole jobs give what the ommat command gives."""

import json
import logging
import subprocess

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import ommat as om

SETTINGS = {"epochs": 2, "batch": 8, "seed": 3, "lr": 1e-3, "mixup": 0.2, "weight_decay": 0}


@pytest.fixture(scope="module")
def command(build_dir):
    def run(*arguments):
        words = [build_dir / "ommat", *map(str, arguments), "--json"]
        lines = subprocess.run(words, capture_output=True, text=True, check=True).stdout
        return [json.loads(line) for line in lines.splitlines()]

    return run


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for split, count in ("train", 12), ("val", 4):
        for channel, name in enumerate(["red", "grün"]):
            (root / split / name).mkdir(parents=True)
            for index in range(count):
                pixels = random.integers(0, 128, (40, 40, 3), np.uint8)
                pixels[..., channel] += 127
                Image.fromarray(pixels).save(root / split / name / f"{index}.png")
    return root


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    om.create("resnet18", seed=1, size=32).save(folder)
    return folder


@pytest.fixture(scope="module")
def trained(start, photos, tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("trained"), om.load(start)
    return folder, model, om.train(model, photos, folder, freeze="layer[34].*", **SETTINGS)


def test_train_is_the_commands(trained, start, photos, command, tmp_path):
    folder, model, history = trained
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS.items()]
    lines = command(
        "train",
        "--model",
        start,
        "--data",
        photos,
        "--out",
        tmp_path,
        "--freeze=layer[34].*",
        *flags,
    )
    assert [each.loss for each in history] == pytest.approx(
        [each["loss"] for each in lines], rel=1e-5
    )
    assert (folder / "model.safetensors").read_bytes() == (
        tmp_path / "model.safetensors"
    ).read_bytes()
    assert (model.labels, model.info.classes) == (["grün", "red"], 2)
    assert model.module.parameters()["fc.weight"].shape == (2, 512)
    assert len(model.module.trainable()) == len(model.module.parameters())


def test_classify_and_evaluate_are_the_commands(trained, photos, command):
    folder, model, _ = trained
    photo = photos / "val" / "red" / "0.png"
    found = model.classify(photo)
    expected = command("classify", folder, photo)[0]["top"]
    assert [each.label for each in found] == [each["label"] for each in expected]
    assert found == model.classify(photo.read_bytes())
    probabilities = om.softmax(model(model.preprocess(photo)))[0]
    assert probabilities[found[0].index].item() == pytest.approx(found[0].probability, rel=1e-4)
    scores, (theirs,) = om.evaluate(model, photos), command("eval", folder, "--data", photos)
    assert (scores.count, scores.top1) == (theirs["count"], theirs["top1"])
    assert scores.loss == pytest.approx(theirs["loss"], rel=1e-5)


def test_quantize_is_the_commands(trained, photos, command, tmp_path):
    folder, model, _ = trained
    ours, theirs = tmp_path / "a.safetensors", tmp_path / "b.safetensors"
    int8 = om.quantize(
        model, photos, ours, samples=8, method="min-max", keep_float="conv1", min_snr=0
    )
    flags = "--samples=8", "--method=min-max", "--keep-float=conv1", "--min-snr=0"
    (report,) = command("quantize", folder, "--calibrate", photos, "--out", theirs, *flags)
    assert ours.read_bytes() == theirs.read_bytes()
    assert int8.agreement.snr == pytest.approx(report["agreement"]["snr"], rel=1e-4)
    assert (int8.info.precision, int8.layers[0].name) == ("int8", "conv1")
    assert int8.layers[0].reason
    with pytest.raises(om.Error, match="int8"):
        int8.module.parameters()


def test_curvature_is_the_commands(trained, photos, command, tmp_path):
    folder, model, _ = trained
    ours = om.curvature(model, photos, top=2, parameters="fc.*", probes=4, plot=tmp_path / "a.svg")
    flags = "--top=2", "--parameters=fc.*", "--probes=4", "--plot", tmp_path / "b.svg"
    (theirs,) = command("curvature", folder, "--data", photos, *flags)
    assert ours.eigenvalues.tolist() == pytest.approx(theirs["eigenvalues"], rel=1e-4)
    assert (ours.parameters, ours.trace) == (1026, pytest.approx(theirs["trace"], rel=1e-4))
    assert ours.weights.sum(1) == pytest.approx([1] * 4, rel=1e-4)
    assert "<svg" in (tmp_path / "a.svg").read_text()


def test_an_exception_in_a_callback_leaves_a_run_to_resume(trained, start, photos, tmp_path):
    def stop(progress):
        if progress.epoch == 2:
            raise KeyError("enough")

    arguments = {"freeze": "layer[34].*", **SETTINGS}
    with pytest.raises(KeyError, match="enough"):
        om.train(om.load(start), photos, tmp_path, on_progress=stop, **arguments)
    with pytest.raises(ValueError, match=r'"layer3\S*" is not frozen, but was .*--freeze'):
        om.train(om.load(start), photos, tmp_path, resume=True)
    trained[1].save(other := tmp_path / "other")
    with pytest.raises(ValueError, match=r"weights are not those .* load the starting model"):
        om.train(om.load(other), photos, tmp_path, resume=True, **arguments)
    model = om.load(start)
    assert [each.epoch for each in om.train(model, photos, tmp_path, resume=True, **arguments)] == [
        2
    ]
    images = np.ones((1, 3, 32, 32), np.float32)
    np.testing.assert_array_equal(model(images), trained[1](images))


def test_a_model_cannot_be_used_while_it_trains(start, photos, tmp_path):
    model = om.load(start)
    with pytest.raises(RuntimeError, match="in use"):
        om.train(model, photos, tmp_path, epochs=1, on_progress=lambda _: model.labels)


def test_train_leaves_what_the_module_has_frozen(start, photos, tmp_path):
    model = om.load(start)
    view = model.module.freeze("layer*").parameters()["layer1.0.conv1.weight"].numpy()
    stem = model.module.parameters()["conv1.weight"].numpy()
    before = view.copy(), stem.copy()
    compiled = om.compile(model)
    assert compiled(np.ones((1, 3, 32, 32), np.float32)).shape == (1, 1000)
    om.train(model, photos, tmp_path, epochs=1)
    assert np.array_equal(view, before[0])
    assert not np.array_equal(stem, before[1])
    assert "layer1.0.conv1.weight" not in model.module.trainable()
    assert compiled(np.ones((1, 3, 32, 32), np.float32)).shape == (1, 2)


def test_a_loop_of_ones_own_changes_what_the_model_predicts(start):
    model, images = om.load(start), np.ones((2, 3, 32, 32), np.float32)
    net = om.nn.Sequential(model.module.freeze().freeze("fc.*", False), om.nn.Identity())
    optimizer = om.optim.AdamW(net, 0.01)
    step = om.compile(lambda x: optimizer.step(lambda: om.cross_entropy(net(x), [7, 7])))
    assert model(images)[0].argmax() != 7
    for _ in range(5):
        step(images)
    assert model(images)[0].argmax() == 7


def test_an_exported_model_runs_by_name_and_has_derivatives(trained, tmp_path):
    trained[1].export(tmp_path / "m.onnx")
    model = om.load(tmp_path / "m.onnx")
    images = np.random.default_rng(0).standard_normal((2, 3, 32, 32), np.float32)
    feed = {model.info.inputs[0].name: images}
    (expected,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feed)
    np.testing.assert_allclose(model(**feed), expected, rtol=1e-3, atol=1e-4)
    imported, own = (
        om.grad(lambda x, m=m: m(x)[0, 0])(images).numpy() for m in (model, trained[1])
    )
    np.testing.assert_allclose(imported, own, atol=1e-3 * np.abs(own).max())
    assert any("conv2d" in step.op for step in model.profile(images))


def test_bad_samples_are_named_or_skipped(trained, photos, tmp_path, caplog):
    (tmp_path / "bad.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(40))
    (tmp_path / "list.txt").write_text(f"bad.png red\n{photos}/val/grün/0.png grün\n")
    with pytest.raises(om.errors.FormatError, match=r"bad\.png"):
        om.evaluate(trained[1], tmp_path / "list.txt")
    with caplog.at_level(logging.WARNING, "ommat"):
        assert om.evaluate(trained[1], om.Dataset(tmp_path / "list.txt", skip_bad=True)).count == 1
    assert "bad.png" in caplog.text


def test_saving_replaces_the_model_and_leaves_the_runs_other_files(start, photos, tmp_path):
    model, first = om.load(start), om.load(start)
    om.train(model, photos, tmp_path, epochs=1, freeze="backbone")
    kept = [tmp_path / name for name in ("report.html", "metrics.jsonl", "checkpoint.safetensors")]
    before = [path.read_bytes() for path in kept]
    model.export(tmp_path / "m.onnx")
    first.save(tmp_path)
    first.export(tmp_path / "m.onnx")
    assert om.load(tmp_path).info.classes == om.load(tmp_path / "m.onnx").info.classes == 1000
    assert [path.read_bytes() for path in kept] == before


MISTAKES = {
    "file": (lambda m: om.load("/no/such/model.onnx"), OSError, r"/no/such/model\.onnx"),
    "nul": (lambda m: om.load("a\0b"), ValueError, "null"),
    "device": (lambda m: om.create("resnet18", device="tpu"), NotImplementedError, "tpu"),
    "option": (lambda m: om.create("resnet18", colour=1), TypeError, "colour"),
    "channels": (
        lambda m: m(np.ones((1, 2, 32, 32), "f")),
        ValueError,
        r"not f32 \[1, 2, 32, 32\]",
    ),
    "dtype": (lambda m: m(np.ones((1, 3, 32, 32))), ValueError, "not f64"),
    "count": (lambda m: m(), ValueError, "input"),
    "name": (lambda m: m(pixels=np.ones(1)), ValueError, "pixels"),
    "image": (lambda m: m.classify(b"no image"), om.errors.FormatError, "image"),
    "array": (lambda m: m.classify(np.ones(3)), TypeError, "image must be .* bytes, not ndarray"),
    "images": (lambda m: m.classify(["a.png"]), TypeError, "image must be one .* not list"),
    "bytes": (lambda m: m.preprocess(b"\xff\xd8\0"), TypeError, "only classify takes its bytes"),
    "labels": (
        lambda m: om.load("m", labels=["a"]),
        TypeError,
        "labels must be the path of a file",
    ),
    "data": (lambda m: om.evaluate(m, 3), TypeError, "data must be a path or a list of paths"),
    "top": (lambda m: m.classify(b"", top=3), ValueError, "3"),
    "module": (lambda m: om.train(m.module, "data", "out"), TypeError, "Model"),
    "epochs": (lambda m: om.train(m, "data", "out", epochs=0), ValueError, "epochs"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_raises_with_its_cause(trained, name):
    mistake, error, message = MISTAKES[name]
    with pytest.raises(error, match=message):
        mistake(trained[1])
