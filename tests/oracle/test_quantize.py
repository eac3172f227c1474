"""ommat quantize, and the other commands on its result, with small seeded networks."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image

from binding.model import Model
from int8_file import Int8File
from test_cli import assert_refused, lines

SIDE, CLASSES = 64, 10


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """A plain folder, of smooth pictures."""
    folder = tmp_path_factory.mktemp("photos")
    random = np.random.default_rng(0)
    for i in range(20):
        coarse = Image.fromarray(random.integers(0, 256, (6, 6, 3), np.uint8))
        coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC).save(folder / f"{i:02}.png")
    return folder


def seeded(architecture, folder, photos, **arguments):
    """Batch norms have the photos' statistics, and scales that keep noise from growing."""
    torch.manual_seed(0)
    network = timm.create_model(architecture, num_classes=CLASSES, **arguments)
    pixels = np.stack([Image.open(path) for path in sorted(photos.iterdir())])
    images = (torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255 - 0.5) / 0.25
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            torch.nn.init.uniform_(module.weight, 0.1, 0.5)
            torch.nn.init.constant_(module.bias, 0.5)
    with torch.no_grad():
        network(images)
        logits = network.eval()(images).numpy()
    recipe = {"input_size": [3, SIDE, SIDE], "crop_pct": 1, "mean": [0.5] * 3, "std": [0.25] * 3}
    config = {"architecture": architecture, "pretrained_cfg": recipe, "model_args": arguments}
    (folder / "config.json").write_text(json.dumps(config))
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    return SimpleNamespace(folder=folder, images=images.contiguous().numpy(), logits=logits)


@pytest.fixture(scope="module")
def model(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("float")
    return seeded("resnet18", folder, photos, layers=[1, 1, 1, 1], channels=[16, 16, 32, 32])


@pytest.fixture
def quantize(ommat, model, photos, tmp_path):
    def run(*flags, source=model.folder, data=photos, out=tmp_path / "int8"):
        return ommat("quantize", source, "--calibrate", data, "--out", out, *flags)

    return run


def made(ommat, model, photos, path, *flags):
    result = ommat("quantize", model.folder, "--calibrate", photos, "--out", path, "--json", *flags)
    return SimpleNamespace(path=path, report=report_of(result), stderr=result.stderr)


@pytest.fixture(scope="module")
def int8(ommat, model, photos, tmp_path_factory):
    return made(ommat, model, photos, tmp_path_factory.mktemp("int8") / "new" / "small.safetensors")


@pytest.fixture(scope="module")
def all_float(ommat, model, photos, tmp_path_factory):
    path = tmp_path_factory.mktemp("all_float") / "float.safetensors"
    return made(ommat, model, photos, path, "--keep-float", "*")


def changed(model, folder, change):
    shutil.copytree(model.folder, folder)
    tensors = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    change(tensors)
    safetensors.torch.save_file(tensors, folder / "model.safetensors")
    return folder


def report_of(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def in_float(report):
    return [row["name"] for row in report["layers"] if row["precision"] == "f32"]


def snr(found, expected):
    return 10 * np.log10(expected.var(1).sum() / (found - expected).var(1).sum())


def test_the_report_is_true(lib, model, int8):
    logits = Model(lib, int8.path).run(model.images)
    assert int8.report["agreement"] == {
        "count": len(logits),
        "top1": np.mean(logits.argmax(1) == model.logits.argmax(1)),
        "snr": pytest.approx(snr(logits, model.logits), abs=0.1),
        "held_out": False,
    }
    assert snr(logits, model.logits) > 30
    assert int8.report["int8_bytes"] == int8.path.stat().st_size < int8.report["float_bytes"] / 2
    assert in_float(int8.report) == []
    assert all(row["total_snr"] > 20 for row in int8.report["layers"])


def test_the_table_has_the_ratios_of_the_stored_layers(model, all_float, quantize, tmp_path):
    exact = Int8File(all_float.path)
    outputs = exact.outputs(model.images)
    np.testing.assert_allclose(outputs[-1], model.logits, atol=1e-5)
    rows = report_of(quantize("--json", "--no-equalization"))["layers"]
    file = Int8File(tmp_path / "int8" / "model.safetensors")

    def decibels(found, expected):
        ratio = expected.square().sum() / (found - expected).square().sum()
        return pytest.approx(10 * ratio.log10().item(), abs=0.5)

    for index, row in enumerate(rows, 1):
        if row["op"].startswith("conv2d"):
            assert row["weight_snr"] == decibels(file.weight(index), exact.weight(index))
        if row["name"].startswith("layer"):
            y = outputs[index]
            assert row["output_snr"] == decibels(file.rounded(index, y), y)


@pytest.mark.parametrize("architecture", ["mobilenetv2_050", "tf_mobilenetv3_small_100"])
def test_mobilenets(ommat, lib, quantize, photos, tmp_path, architecture):
    model = seeded(architecture, tmp_path, photos)
    assert in_float(report_of(quantize("--json", source=tmp_path))) == []
    assert snr(Model(lib, tmp_path / "int8").run(model.images), model.logits) > 20
    steps = lines(ommat("profile", tmp_path / "int8", "--json", "--runs", 1))
    assert not any(step["op"].startswith(("conv2d", "dense")) for step in steps)

    quantize("--keep-float", "*", "--size", 33, "--samples", 1, source=tmp_path)
    images = model.images[:3, :, :45, :52]
    expected = Model(lib, tmp_path).run(images)
    np.testing.assert_allclose(Model(lib, tmp_path / "int8").run(images), expected, atol=1e-4)


def test_equalization_that_lowers_caps(lib, quantize, photos, tmp_path):
    """Equalization sees the first 32 images. They are flat, and a later one is not."""
    model = seeded("mobilenetv2_035", tmp_path, photos)
    source = changed(model, tmp_path / "wide", lambda t: t["bn1.bias"][:1].fill_(6))
    Image.new("RGB", (SIDE, SIDE), (128, 128, 120)).save(tmp_path / "flat.png")
    files = [tmp_path / "flat.png"] * 40
    files[31] = photos / "00.png"  # The default seed reads it last.
    (tmp_path / "list.txt").write_text("\n".join(map(str, files)))
    (tmp_path / "last.txt").write_text("\n".join(map(str, files[24:])))

    def run(*flags):
        last = ["--val", tmp_path / "last.txt"]
        result = quantize("--json", *last, *flags, source=source, data=tmp_path / "list.txt")
        return result, (tmp_path / "int8" / "model.safetensors").read_bytes()

    run("--keep-float", "*")
    expected = Model(lib, source).run(model.images[:2])
    found = Model(lib, tmp_path / "int8").run(model.images[:2])
    np.testing.assert_allclose(found, expected, atol=1e-4)

    forced = ["--force-int8", "*"]
    result, equalized = run(*forced, "--min-snr", 0)
    report = report_of(result)
    assert report["layers"][-1]["total_snr"] == pytest.approx(report["agreement"]["snr"])
    result, without = run(*forced, "--min-snr", 60)
    assert "equalization is left out" in result.stderr
    assert run(*forced, "--no-equalization")[1] == without != equalized


def test_devices_and_runs_give_the_same(lib, model, int8, quantize, tmp_path):
    cpu = Model(lib, int8.path).run(model.images[:3])
    assert np.array_equal(cpu, Model(lib, int8.path, device="reference").run(model.images[:3]))
    assert quantize().returncode == 0
    assert (tmp_path / "int8" / "model.safetensors").read_bytes() == int8.path.read_bytes()


def test_layers_are_judged_in_f32_whatever_the_precision(quantize):
    """Only the reference device has bf16 on every machine."""
    flags = ["--json", "--device", "reference", "--samples", 2, "--size", 32]
    rounded = report_of(quantize(*flags, "--precision", "bf16"))
    assert rounded["layers"] == report_of(quantize(*flags))["layers"]


def test_methods(model, all_float, quantize):
    def run(*flags):
        rows = report_of(quantize("--json", "--no-equalization", *flags))["layers"]
        return next(row for row in rows if row["name"] == "layer1.0.conv1")

    exact = Int8File(all_float.path)
    index = [layer["name"] for layer in exact.layers].index("layer1.0.conv1")
    y = exact.outputs(model.images)[index].numpy()
    assert 255 * run("--method", "min-max")["scale"] == pytest.approx(y.max(), 1e-4)
    assert 255 * run("--percentile", 99)["scale"] == pytest.approx(np.percentile(y, 99), 0.01)

    def error(scale):
        return np.mean((np.minimum(np.round(y / scale), 255) * scale - y) ** 2)

    least = min(map(error, np.linspace(0.3, 1, 71) * y.max() / 255))
    assert error(run("--method", "least-error")["scale"]) < 1.05 * least


def test_other_commands_take_it(ommat, int8, model, photos, tmp_path):
    steps = lines(ommat("profile", int8.path, "--json", "--runs", 1))
    assert steps[0]["op"] == "quantize"
    assert all(step["op"].startswith(("q", "reshape")) for step in steps), steps
    assert "GFLOP/s, in f32" in ommat("profile", int8.path, "--runs", 1).stdout
    for flags in ([], ["--eager"], ["--precision", "int8", "--batch", 3, "--size", 40]):
        assert ", int8, " in ommat("bench", int8.path, "--runs", 1, *flags).stdout

    files = sorted(photos.iterdir())
    labels = [
        line["top"][0]["index"] for line in lines(ommat("classify", int8.path, *files, "--json"))
    ]
    listed = tmp_path / "list.txt"
    listed.write_text("".join(f"{f} {label}\n" for f, label in zip(files, labels, strict=True)))
    assert report_of(ommat("eval", int8.path, "--data", listed, "--json"))["top1"] == 1

    for command in (
        ["train", "--model", int8.path, "--data", listed, "--out", tmp_path / "trained"],
        ["curvature", int8.path, "--data", listed],
        ["bench", int8.path, "--mode", "train"],
        ["bench", int8.path, "--precision", "f32"],
        ["quantize", int8.path, "--calibrate", listed, "--out", tmp_path / "twice"],
    ):
        assert_refused(ommat(*command), 1, int8.path, "is an int8 model")
    assert list(tmp_path.iterdir()) == [listed]
    assert_refused(ommat("bench", model.folder, "--precision", "int8"), 1, "ommat quantize")


def test_a_layer_that_would_wreck_it_stays_in_float(model, quantize, tmp_path):
    def add_huge_unread_channel(tensors):
        tensors["layer3.0.bn1.bias"][0] = 3000
        tensors["layer3.0.conv2.weight"][:, 0] = 0

    source = changed(model, tmp_path / "huge", add_huge_unread_channel)
    result = quantize("--json", "--min-snr", 30, source=source)
    assert in_float(report_of(result)) == ["layer3.0.conv2"]
    assert "layer3.0.conv2 stays in float" in result.stderr
    assert report_of(result)["agreement"]["snr"] > 30
    assert in_float(report_of(quantize("--json", source=source))) == ["layer3.0.conv2"]
    assert "agree poorly" not in result.stderr
    for flags, words in (
        (["--force-int8", "layer3"], ["goal of 15 dB is out of reach with these layers forced"]),
        (["--min-snr", 0], ["agree poorly", "a higher goal (--min-snr)"]),
    ):
        result = quantize("--json", *flags, source=source)
        assert in_float(report_of(result)) == []
        assert report_of(result)["agreement"]["snr"] < 15
        assert all(word in result.stderr for word in words), result.stderr
        assert ("--min-snr" in result.stderr) == ("--min-snr" in flags)


def test_the_default_goal_is_15(model, quantize, tmp_path):
    """Clipping makes noise that comes from all the layers, and not from one."""
    flags = ["--json", "--percentile", 85]
    usual = report_of(quantize(*flags))
    assert usual["layers"] == report_of(quantize(*flags, "--min-snr", 15))["layers"]
    assert in_float(usual)
    assert usual["layers"][-1]["total_snr"] >= 15


def test_layers_that_are_asked_for(quantize):
    flags = [word for name in ("conv1", "f?", "layer2") for word in ("--keep-float", name)]
    report = report_of(quantize("--json", *flags, "--force-int8", "layer2.0.downsample"))
    assert in_float(report) == ["conv1", "layer2.0.conv1", "layer2.0.conv2", "flatten", "fc"]


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("layer5.*", "try conv1, layer1, layer2, layer3, layer4, avgpool, fc, or"),
        ("layer", "try conv1, layer1,"),
        ("layer1.0.bn1", "try layer1.0.conv1, layer1.0.downsample, layer1.0.conv2, or"),
    ],
)
def test_a_name_of_no_layer(quantize, name, offered):
    assert_refused(quantize("--keep-float", name), 1, f"{name} matches no layer", offered)


def test_all_in_float_is_not_called_int8(ommat, all_float):
    assert "not int8 at all" in all_float.stderr
    assert lines(ommat("info", all_float.path, "--json"))[0]["precision"] == "f32"


def test_random_weights(ommat, photos, tmp_path):
    arguments = ["resnet10_mini", "--calibrate", photos, "--out", tmp_path, "--samples", 2]
    result = ommat("quantize", *arguments, "--min-snr", 0, stderr=subprocess.STDOUT)
    assert "has random weights" in result.stdout.splitlines()[-1]


def test_dark_images(quantize, int8, photos, tmp_path):
    dark = tmp_path / "dark"
    dark.mkdir()
    for path in photos.iterdir():
        Image.fromarray(np.asarray(Image.open(path)) // 32).save(dark / path.name)
    result = quantize("--json", "--val", photos, data=dark)
    agreement = report_of(result)["agreement"]
    assert agreement["held_out"]
    assert "nearly blank" in result.stderr
    assert f"poorly, at {agreement['snr']:.1f} dB: calibrate on more images" in result.stderr
    assert int8.stderr.splitlines() == [
        "ommat: calibrated on only 20 images, so others may be clipped: give 100 or more"
    ]


def test_zeros(model, quantize, tmp_path):
    def silence(tensors):
        tensors["layer1.0.conv1.weight"][3] = 0
        tensors["layer1.0.bn2.weight"][5] = 1e-38
        tensors["layer2.0.bn1.bias"][:] = -1e6

    result = quantize("--json", source=changed(model, tmp_path / "zeros", silence))
    assert in_float(report_of(result)) == ["layer2.0.conv2"]
    assert "layer2.0.conv2 stays in float: its input is always zero" in result.stderr
    assert report_of(result)["agreement"]["snr"] > 30


@pytest.mark.parametrize(("value", "words"), [(np.nan, "weights"), (1e37, "output")])
def test_not_finite(model, quantize, tmp_path, value, words):
    source = changed(model, tmp_path / "bad", lambda t: t["layer2.0.conv1.weight"].fill_(value))
    assert_refused(quantize(source=source), 1, "layer2.0.conv1", words, "not finite")
    assert not (tmp_path / "int8").exists()


def test_bad_data(quantize, photos, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    assert_refused(quantize(data=data), 1, data)
    for shade in (0, 200):
        Image.new("RGB", (70, 80), (shade, 9, 9)).save(data / f"{shade}.png")
    assert_refused(quantize(data=data), 1, "conv1", "constant", data)

    shutil.copy(photos / "00.png", data)
    (data / "cut.png").write_bytes((photos / "01.png").read_bytes()[:99])
    result = quantize(data=data)
    assert (result.returncode, "cut.png" in result.stderr) == (1, True)
    result = quantize("--skip-bad", "--json", data=data)
    assert report_of(result)["agreement"]["count"] == 3
    assert result.stderr.count("cut.png") == 1
    assert "only 3 images" in result.stderr


def test_lists_records_and_other_images(ommat, quantize, photos, tmp_path):
    names = sorted(photos.iterdir())
    (tmp_path / "bare.txt").write_text("\n".join(map(str, names[:7])))
    (tmp_path / "labelled.txt").write_text("".join(f"{name} 0\n" for name in names))
    packed = tmp_path / "all.tfrecord"
    ommat("data", "pack", tmp_path / "labelled.txt", "--format", "tfrecord", "--out", packed)
    result = quantize("--val", tmp_path / "bare.txt", data=packed)
    assert "on 7 validation images (7 also calibrated on)" in result.stdout
    assert_refused(quantize("--calibrate", packed), 1, "a data set has only one")
    assert "on 5 calibration images" in quantize("--samples", 5, data=tmp_path / "bare.txt").stdout


@pytest.mark.parametrize(("first", "held_out"), [(0, False), (3, False), (4, True)])
def test_held_out_means_that_no_image_was_calibrated_on(
    quantize, photos, tmp_path, first, held_out
):
    names = sorted(photos.iterdir())
    (tmp_path / "list.txt").write_text("\n".join(map(str, names[:4])))
    (tmp_path / "copies").mkdir()
    for name in names[first : first + 4]:
        shutil.copy(name, tmp_path / "copies")
    result = quantize("--json", "--val", tmp_path / "copies", data=tmp_path / "list.txt")
    assert report_of(result)["agreement"]["held_out"] == held_out


def test_only_an_int8_model_is_replaced(model, int8, quantize, tmp_path):
    before = {path: path.read_bytes() for path in model.folder.iterdir()}
    for out in (model.folder, model.folder / "model.safetensors"):
        assert_refused(quantize(out=out), 1, "not an int8 model")
    assert_refused(quantize(out=model.folder / "config.json" / "below"), 1, "cannot write")
    assert {path: path.read_bytes() for path in model.folder.iterdir()} == before
    assert_refused(quantize(out=tmp_path / "m.pt"), 1, ".safetensors")

    (tmp_path / "int8").mkdir()
    path = shutil.copy(int8.path, tmp_path / "int8" / "model.safetensors")
    assert quantize("--samples", 2).returncode == 0
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() != int8.path.read_bytes()

    path.write_bytes(int8.path.read_bytes()[:-9])
    assert_refused(quantize(), 1, path, "cannot be read as a model", "delete it")


@pytest.mark.parametrize("other", ["config.json", "other.safetensors"])
def test_the_folder_of_another_model(ommat, model, int8, photos, tmp_path, other):
    shutil.copy(int8.path, tmp_path / other)
    result = ommat("quantize", model.folder, "--calibrate", photos, "--out", ".", cwd=tmp_path)
    assert_refused(result, 1, "the folder '.' belongs to another model", other, "a new folder")


def test_a_failed_comparison_leaves_the_old_file(int8, quantize, photos, tmp_path):
    (tmp_path / "val").mkdir()
    (tmp_path / "val" / "cut.png").write_bytes((photos / "01.png").read_bytes()[:99])
    path = shutil.copy(int8.path, tmp_path / "old.safetensors")
    result = quantize("--val", tmp_path / "val", "--samples", 2, out=path)
    assert (result.returncode, "cut.png" in result.stderr) == (1, True)
    assert path.read_bytes() == int8.path.read_bytes()


@pytest.mark.parametrize(
    ("out", "words"),
    [
        ("x" * 300 + ".safetensors", "312 bytes, past the limit of 255"),
        ("new/" + "x" * 300, "300 bytes, past the limit of 255"),
        ("x/" * 2100, "past the limit of 4095"),
        ("dangling/model", "cannot write"),
        ("/proc/new/model", "cannot write /proc/new"),
    ],
    ids=range(5),
)
def test_a_bad_path_fails_before_any_image_is_read(quantize, tmp_path, out, words):
    (tmp_path / "bad.png").write_text("no image")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "list.txt").write_text("bad.png")
    assert_refused(quantize(data=tmp_path / "list.txt", out=tmp_path / out), 1, words)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--percentile", 50], "above 50, up to 100"),
        (["--percentile", 101], "above 50, up to 100"),
        (["--method", "min-max", "--percentile", 99], "min-max takes no --percentile"),
        (["--samples", 0], "from 1"),
    ],
)
def test_wrong_usage(quantize, flags, words):
    assert_refused(quantize(*flags), 2, words)
