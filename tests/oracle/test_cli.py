"""The program: what it prints, and its exit statuses."""

import fcntl
import json
import os
import pty
import resource
import shutil
import struct
import termios
from functools import partial
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
from PIL import Image

import small_model
from test_hub import ID, WEIGHTS, Hub

COMMANDS = ["classify", "bench", "profile", "info"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    network, processor = small_model.write(folder)
    return SimpleNamespace(folder=folder, network=network, processor=processor)


@pytest.fixture
def image(tmp_path):
    """Of the size that the model resizes to, so that no filter's rounding enters."""
    path = tmp_path / "image.png"
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(pixels.repeat(8, axis=0).repeat(8, axis=1)).save(path)
    return path


def lines(result):
    assert (result.returncode, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


def assert_refused(result, status, *words):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    (line,) = result.stderr.splitlines()
    assert line.startswith("ommat: ")
    assert all(str(word) in line for word in words), line


def probabilities(line):
    return [entry["probability"] for entry in sorted(line["top"], key=lambda e: e["index"])]


def expected_probabilities(model, image, **preprocessing):
    inputs = model.processor(Image.open(image), return_tensors="pt", **preprocessing)
    with torch.no_grad():
        return model.network(**inputs).logits[0].softmax(0).tolist()


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_has_an_example(ommat, command):
    result = ommat(*command, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert f"Example:\n  {' '.join(['ommat', *command])} " in result.stdout
    assert ommat("help", *command).stdout == result.stdout


def test_no_arguments_is_wrong_usage(ommat):
    result = ommat()
    assert (result.returncode, result.stdout) == (2, "")
    assert all(command in result.stderr for command in COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("dance", "dance"),
        ("help dance", "dance"),
        ("evaluate", "'evaluate' is not a command: try ommat eval (see ommat --help)"),
        ("inspect photos", "try ommat data inspect"),
        ("quant", "try ommat quantize"),
        ("benchmark", "try ommat bench"),
        ("data packing", "try ommat data pack"),
        ("data eval", "is not a command (see ommat data --help)"),
        ("e", "is not a command (see ommat --help)"),
        ("data pack --colour", "see ommat help data pack"),
        ("verify resnet18", "random weights"),
        ("classify ./model", "too few"),
        ("classify resnet50 a.jpg", "random weights"),
        ("classify ./model a.jpg --colour", "--colour"),
        ("classify ./model a.jpg --top", "--top"),
        ("classify ./model a.jpg --top 0", "--top"),
        ("classify ./model a.jpg --labels=", "--labels"),
        ("classify ./model a.jpg --mean 0,5", "--mean"),
        ("classify ./model a.jpg --mean 1,2,3,4", "--mean"),
        ("classify ./model a.jpg --std nan", "--std"),
        ("classify ./model a.jpg --std 0", "--std must be above 0"),
        ("classify ./model a.jpg --std 58", "--std is on a scale of 0 to 1"),
        ("classify ./model a.jpg --mean 123,116,103", "divide by 255"),
        ("classify ./model a.jpg --mean 0,0,-0.5", "--mean is on a scale of 0 to 1"),
        ("bench resnet18 resnet50", "too many"),
        ("bench resnet18 --batch=-1", "--batch"),
        ("bench resnet18 --batch 1.5", "--batch"),
        ("bench resnet18 --size 4294967297", "--size"),
        ("bench resnet18 --threads 257", "--threads"),
        ("bench resnet18 --seed 18446744073709551616", "--seed"),
        ("bench resnet18 --device abacus", "cpu, reference"),
        ("bench resnet18 --precision f33", "f32"),
        ("bench resnet18 --mode dance", "infer, train, hvp"),
        ("bench resnet18 --mode hvp --hvp-form dance", "reverse-over-forward"),
        ("bench resnet18 --mode train --hvp-form reverse-over-forward", "needs --mode hvp"),
        ("bench resnet18 --recompute", "--recompute needs"),
        ("bench resnet18 --mode train --recompute --eager", "without --eager"),
        ("profile resnet18 --eager", "--eager"),
    ],
)
def test_wrong_usage(ommat, arguments, word):
    assert_refused(ommat(*arguments.split()), 2, word)


def test_says_what_the_machine_lacks(ommat):
    assert_refused(ommat("bench", "resnet18", "--device", "vulkan:99"), 1, "vulkan:99")


def test_info_on_the_machine(ommat):
    (info,) = lines(ommat("info", "--json"))
    assert ommat("--version").stdout == f"ommat {info['version']}\n"
    assert {"cpu", "reference"} <= set(info["devices"])
    assert info["isa"] in ommat("info").stdout
    assert lines(ommat("info", "--json", env={"OMMAT_ISA": "generic"}))[0]["isa"] == "generic"
    assert_refused(ommat("info", env={"OMMAT_ISA": "abacus"}), 1, "OMMAT_ISA", "abacus")


def test_info_on_a_model(ommat, model):
    (info,) = lines(ommat("info", model.folder, "--json"))
    assert info["inputs"][0]["shape"] == [None, 3, 56, 56]
    assert info["outputs"][0]["shape"] == [None, len(small_model.LABELS)]
    assert info["parameters"] == model.network.num_parameters()
    assert info["weights_bytes"] == (model.folder / "model.safetensors").stat().st_size
    assert "[N, 3, 10, 10]" in ommat("info", model.folder, "--size", "010").stdout


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_classify_agrees_with_transformers(ommat, model, image, device):
    flags = ["--json", "--top", 99, "--device", device, "--threads", 2, "--precision", "f32"]
    (line,) = lines(ommat("classify", model.folder, image, *flags))
    expected = expected_probabilities(model, image)
    assert line.keys() == {"file", "top"}
    assert line["file"] == str(image)
    assert line["top"] == [
        {
            "index": index,
            "label": small_model.LABELS[index],
            "probability": pytest.approx(expected[index], abs=1e-5),
        }
        for index in np.argsort(expected)[::-1]
    ]


def test_classify_prints_five_labels(ommat, model, image):
    (line,) = lines(ommat("classify", model.folder, image, "--json"))
    file, *rows = ommat("classify", model.folder, image).stdout.splitlines()
    assert (file, len(rows)) == (str(image), 5)
    assert [row.split() for row in rows] == [
        [f"{entry['probability']:.2%}", entry["label"]] for entry in line["top"]
    ]


def test_flags_replace_preprocessing_and_labels(ommat, model, image, tmp_path):
    labels = tmp_path / "labels.txt"
    labels.write_text("\n".join("ABCDEFG"))
    flags = ["--mean", "0.1,0.2,0.3", "--std", "0.25", "--labels", labels, "--top", 7, "--json"]
    (line,) = lines(ommat("classify", model.folder, image, *flags, env={"LC_ALL": "de_DE.UTF-8"}))
    expected = expected_probabilities(model, image, image_mean=[0.1, 0.2, 0.3], image_std=0.25)
    assert probabilities(line) == pytest.approx(expected, abs=1e-5)
    assert all(entry["label"] == "ABCDEFG"[entry["index"]] for entry in line["top"])


def test_exif_orientation_can_be_switched_off(ommat, model, image, tmp_path):
    tagged, turned = tmp_path / "tagged.png", tmp_path / "turned.png"
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.open(image).save(tagged, exif=exif)
    Image.open(image).rotate(180).save(turned)

    def top(*arguments):
        return lines(ommat("classify", model.folder, "--json", *arguments))[0]["top"]

    assert top(tagged) == top(turned) != top(image) == top(tagged, "--no-exif")


def test_bad_images_do_not_stop_the_rest(ommat, model, image, tmp_path):
    bad = [tmp_path / name for name in ("absent.jpg", "cut.png", "text.jpg", "empty.jpg", "folder")]
    bad[1].write_bytes(image.read_bytes()[:100])
    bad[2].write_text("not an image")
    bad[3].touch()
    bad[4].mkdir()
    result = ommat("classify", model.folder, "--json", image, *bad, image)
    assert result.returncode == 1
    assert [json.loads(line)["file"] for line in result.stdout.splitlines()] == [str(image)] * 2
    for path, line in zip(bad, result.stderr.splitlines(), strict=True):
        assert line.startswith(f"ommat: {path}: ")
    assert result.stderr.endswith(f" {bad[4]}/*\n")


def test_the_hint_for_a_folder_fits_what_it_holds(ommat, model, tmp_path):
    (tmp_path / "cat").mkdir()
    (tmp_path / ".hidden").touch()
    assert_refused(ommat("classify", model.folder, tmp_path), 1, f"{tmp_path}/*/*", "ommat eval")
    (tmp_path / "a.png").touch()
    assert ommat("classify", model.folder, tmp_path).stderr.endswith(f" {tmp_path}/*\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_bad_model(ommat, model, image, tmp_path, command):
    cut = tmp_path / "cut.safetensors"
    cut.write_bytes((model.folder / "model.safetensors").read_bytes()[:-100])
    images = [image] if command == "classify" else []
    for path in (cut, image, tmp_path / "absent"):
        assert_refused(ommat(command, path, *images), 1, path)


def test_scores_that_are_not_finite_give_no_label(ommat, model, image, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "damaged")
    tensors = safetensors.torch.load_file(model.folder / "model.safetensors")
    tensors["classifier.1.bias"] = torch.full((len(small_model.LABELS),), torch.nan)
    safetensors.torch.save_file(tensors, folder / "model.safetensors")
    assert_refused(ommat("classify", folder, image), 1, "not finite")


def test_odd_file_names_stay_text(ommat, model, image, tmp_path):
    name = os.fsdecode(b'-"caf\xc3\xa9" \xff\xed\xa0\x80 \n\x1b[2J\xc2\x9b%s')
    shown = r'-"café" \xff\xed\xa0\x80 \x0a\x1b[2J\xc2\x9b%s'

    def classify(*flags):
        return ommat("classify", model.folder, *flags, "--", name, cwd=tmp_path)

    assert_refused(classify(), 1, r'-"café" \xff', r"\xc2\x9b%s")
    image.rename(tmp_path / name)
    assert classify().stdout.splitlines()[0] == shown
    assert lines(classify("--json"))[0]["file"] == '-"café" \\xff\\xed\\xa0\\x80 \n\x1b[2J\x9b%s'


def test_a_full_disk_is_a_failure(ommat, model, image):
    for arguments in (["--version"], ["info"], ["classify", model.folder, image, image, "--json"]):
        with open("/dev/full", "w") as full:
            result = ommat(*arguments, stdout=full)
        assert result.returncode == 1
        assert result.stderr == "ommat: cannot write to standard output: No space left on device\n"


@pytest.mark.parametrize("columns", [0, 200, 45, 30, 10])  # 0 means unknown.
def test_the_download_bar_is_only_for_terminals_and_fits(ommat, model, tmp_path, columns):
    hub = Hub({path.name: path.read_bytes() for path in model.folder.iterdir()})
    tensors = safetensors.torch.load(hub.files[WEIGHTS])
    hub.files[WEIGHTS] = safetensors.torch.save(tensors, {"padding": " " * 200_000})
    env = {"HF_ENDPOINT": hub.front.url, "HF_HUB_OFFLINE": 0, "no_proxy": "*"}
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    try:
        piped = ommat("info", ID, env=env | {"HF_HUB_CACHE": tmp_path / "a"})
        watched = ommat("info", ID, env=env | {"HF_HUB_CACHE": tmp_path / "b"}, stderr=terminal)
        os.write(terminal, b"prompt")
        shown = b""
        while not shown.endswith(b"prompt"):
            shown += os.read(screen, 4096)
    finally:
        os.close(screen)
        os.close(terminal)
        hub.front.stop()
        hub.storage.stop()
    assert (piped.returncode, piped.stderr, watched.returncode) == (0, "", 0)
    *earlier, bar, blank, prompt = shown.decode().split("\r")
    assert all(len(line) < (columns or 80) for line in [*earlier, bar])
    assert b"config" not in shown
    assert "100%" in bar
    assert (f"{WEIGHTS} [#" in bar) == (columns not in (30, 10))
    assert (blank, prompt) == (" " * len(bar.rstrip()), "prompt")


def test_bench(ommat):
    flags = ["--batch", 3, "--size", 16, "--runs", 2, "--seed", 7, "--mode", "infer"]
    (result,) = lines(ommat("bench", "resnet18", *flags, "--json"))
    assert result.keys() == {"median_ms", "images_per_second", "peak_rss_bytes"}
    assert result["images_per_second"] == pytest.approx(3000 / result["median_ms"], rel=1e-5)
    assert result["peak_rss_bytes"] > 11_689_512 * 4


@pytest.mark.parametrize(
    ("flags", "title"),
    [
        ("--eager", "infer, eager"),
        ("--mode train", "train"),
        ("--mode train --eager", "train, eager"),
        ("--mode train --recompute", "train, recomputing"),
        ("--mode hvp", "hvp forward-over-reverse"),
        ("--mode hvp --eager --hvp-form reverse-over-reverse", "hvp reverse-over-reverse, eager"),
        ("--mode hvp --hvp-form reverse-over-forward", "hvp reverse-over-forward"),
        ("--mode hvp --recompute", "hvp forward-over-reverse, recomputing"),
    ],
)
def test_bench_modes(ommat, model, flags, title):
    weights = (model.folder / WEIGHTS).read_bytes()
    result = ommat("bench", model.folder, "--batch", 2, *flags.split())
    assert (result.returncode, result.stderr) == (0, "")
    assert f", {title}, input [2, 3, 56, 56]" in result.stdout
    assert f"median of {20 if 'infer' in title else 5} runs" in result.stdout
    assert (model.folder / WEIGHTS).read_bytes() == weights


@pytest.fixture
def photos(tmp_path):
    """Two, of the size that write_checker's models take."""
    paths = [tmp_path / "first.png", tmp_path / "second.png"]
    for path, pixels in zip(
        paths, np.random.default_rng(0).integers(0, 256, (2, 8, 8, 3), np.uint8), strict=True
    ):
        Image.fromarray(pixels).save(path)
    return paths


def write_checker(path, photos, channels_last):
    """A model whose run fails, by an index out of range, unless its input is those photos. With
    one photo it is a classifier, of any batch."""
    pixels = np.stack([Image.open(photo) for photo in photos]) / 255
    expected = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = expected if channels_last else expected.transpose(0, 3, 1, 2)
    batch = "N" if len(photos) == 1 else len(photos)
    sides = ", ".join(map(str, expected.shape[1:]))
    scores = "Gemm (product, weight)" if len(photos) == 1 else "ReduceMax <axes = [1]> (product)"
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        checker (float[{batch}, {sides}] x) => (float[{batch}, K] y)
        <int64 thousand = {{1000}}, int64 one = {{1}}, float[1] table = {{1}}> {{
            scale = Cast <to = 1> (thousand)
            tolerance = Cast <to = 1> (one)
            expected = Cast <to = 1> (thousandths)
            scaled = Mul (x, scale)
            difference = Sub (scaled, expected)
            distance = Abs (difference)
            flat = Flatten (distance)
            worst = ReduceMax <axes = [1]> (flat)
            wrong = Greater (worst, tolerance)
            index = Cast <to = 7> (wrong)
            entry = Gather (table, index)
            product = Mul (flat, entry)
            y = {scores}
        }}""")
    arrays = {
        "thousandths": np.rint(1000 * expected).astype(np.int64),  # Training would move floats.
        "weight": np.ones((expected[0].size, 2), np.float32),
    }
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, arrays.values(), arrays))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("mode", ["infer", "train", "hvp"])
@pytest.mark.parametrize("command", ["bench", "bench --eager", "profile"])
def test_a_photo_reaches_the_model(ommat, photos, tmp_path, command, mode, channels_last):
    checker = write_checker(tmp_path / "checker.onnx", photos[:1], channels_last)
    arguments = *command.split(), checker, "--mode", mode, "--batch", 2, "--runs", 1
    result = ommat(*arguments, "--photo", photos[0])
    assert (result.returncode, result.stderr) == (0, "")
    assert "] of photos, " in result.stdout
    assert_refused(ommat(*arguments, "--photo", photos[1]), 1, "take: index")


@pytest.mark.parametrize("channels_last", [False, True])
def test_a_batch_cycles_through_the_photos(ommat, photos, tmp_path, channels_last):
    first, second = photos
    checker = write_checker(tmp_path / "checker.onnx", [first, second, first], channels_last)
    assert lines(ommat("bench", checker, "--photo", first, "--photo", second, "--json"))
    assert_refused(ommat("bench", checker, "--photo", second, "--photo", first), 1, "take: index")
    assert_refused(ommat("bench", checker), 1, "take: index")


@pytest.mark.parametrize("command", ["bench", "profile"])
def test_photos_for_a_built_in_model(ommat, model, photos, tmp_path, command):
    flags = "--photo", photos[0], "--photo", photos[1], "--size", 40, "--runs", 1
    assert "[3, 3, 40, 40] of photos" in ommat(command, model.folder, *flags, "--batch", 3).stdout
    assert_refused(ommat(command, model.folder, *flags), 2, "2 photos", "--batch")
    photos[1].write_text("not an image")
    assert_refused(ommat(command, model.folder, *flags, "--batch", 2), 1, photos[1])


@pytest.mark.parametrize("command", ["bench", "profile"])
def test_a_model_that_takes_no_images_refuses_photos(ommat, photos, tmp_path, command):
    graph = """
        <ir_version: 8, opset_import: ["": 17]>
        rows (float[N, 4] x) => (float[N, 4] y) { y = Relu (x) }"""
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "rows.onnx")
    result = ommat(command, tmp_path / "rows.onnx", "--photo", photos[0])
    assert_refused(result, 1, "rows.onnx takes no images", "--photo")


@pytest.mark.parametrize("flags", ["--mode train", "--mode train --eager", "--mode hvp"])
def test_too_small_a_batch_for_batch_norm_names_the_layer(ommat, model, flags):
    result = ommat("bench", model.folder, "--size", 32, *flags.split())
    assert_refused(result, 1, "input [1, 3, 32, 32]: layer4.0.bn", "batch_norm_train")


def test_profile_modes_do_the_work_of_their_definitions(ommat, model):
    def convolution_flops(mode):
        steps = lines(ommat("profile", model.folder, "--mode", mode, "--runs", 1, "--json"))
        return [s["gflops"] * s["ms"] * 1e6 for s in steps if s["op"].startswith(("conv", "dense"))]

    stem, *others = convolution_flops("infer")
    # Each layer adds two gradients, but the images need none.
    assert sum(convolution_flops("train")) == pytest.approx(2 * stem + 3 * sum(others), rel=1e-3)
    # Each of those gains a tangent for each moving operand, and the filter's gradient is unused.
    assert sum(convolution_flops("hvp")) == pytest.approx(3 * stem + 8 * sum(others), rel=1e-3)


@pytest.mark.parametrize("command", ["bench", "profile"])
def test_a_mistyped_architecture_gets_the_list(ommat, command):
    for name in ("resnet-50", "resnet51"):
        assert_refused(ommat(command, name), 1, name, "resnet18, resnet34, resnet50")


@pytest.mark.parametrize("command", ["bench", "profile"])
def test_too_large_a_workload_is_named(ommat, model, command):
    result = ommat(command, model.folder, "--batch", 4096, "--size", 8192)
    assert_refused(result, 1, f"{model.folder}, input [4096, 3, 8192, 8192]: ")


def test_bench_does_not_count_its_parents_memory(ommat, model):
    ballast = np.ones(2**29, np.uint8)
    (result,) = lines(ommat("bench", model.folder, "--runs", 1, "--json"))
    assert 0 < result["peak_rss_bytes"] < ballast.nbytes


def test_a_folder_comes_before_an_architecture(ommat, model, tmp_path):
    (tmp_path / "resnet50").symlink_to(model.folder)
    assert "input [1, 3, 56, 56]" in ommat("bench", "resnet50", "--runs", 1, cwd=tmp_path).stdout


def test_profile(ommat, model, tmp_path):
    trace = tmp_path / "trace.json"
    flags = ["--batch", 2, "--runs", 3]
    steps = lines(ommat("profile", model.folder, *flags, "--trace", trace, "--json"))
    keys = {"layer", "op", "kernel", "shape", "ms", "share", "gflops", "peak_share"}
    assert all(step.keys() == keys for step in steps)
    assert sum(step["share"] for step in steps) == pytest.approx(1, abs=1e-5)
    assert steps[-1]["shape"] == [2, len(small_model.LABELS)]

    convolutions = [step for step in steps if step["op"].startswith("conv2d")]
    fused_shortcuts = sum("+shortcut" in step["op"] for step in convolutions)
    in_network = sum(isinstance(m, torch.nn.Conv2d) for m in model.network.modules())
    assert len(convolutions) + fused_shortcuts == in_network
    stem = convolutions[0]
    assert stem["shape"] == [2, 8, 28, 28]
    flops = 2 * np.prod(stem["shape"]) * 3 * 7 * 7
    assert stem["gflops"] * stem["ms"] * 1e6 == pytest.approx(flops, rel=1e-4)

    events = json.loads(trace.read_text())["traceEvents"]
    assert [(event["name"], event["ph"]) for event in events] == [(s["layer"], "X") for s in steps]
    assert [event["ts"] for event in events] == sorted(event["ts"] for event in events)
    assert os.listdir(tmp_path) == [trace.name]

    table = ommat("profile", model.folder, *flags).stdout
    assert all(step["layer"] in table and step["kernel"] in table for step in steps)


def test_profile_excludes(ommat, model):
    def layers(*flags):
        steps = lines(ommat("profile", model.folder, "--runs", 1, "--json", *flags))
        return [(step["layer"], step["op"]) for step in steps]

    everything = layers()
    kept = [
        step for step in everything if not step[0].startswith("layer1") and "pool" not in step[1]
    ]
    assert layers("--exclude", "layer1*", "--exclude", "*pool*") == kept != everything
    assert layers("--exclude", "*") == []


def test_profile_refuses_a_trace_that_it_cannot_write_before_the_run(ommat, model, tmp_path):
    for trace, cause in [(tmp_path / "absent" / "a.json", "No such"), (tmp_path, "Is a directory")]:
        result = ommat("profile", model.folder, "--trace", trace)
        assert_refused(result, 1, f"cannot write {trace}: {cause}")


@pytest.fixture(params=["trace", "junit"])
def writer(request, ommat, model):
    """A command that writes a file, and how that file starts."""
    arguments, start = {
        "trace": (["profile", model.folder, "--runs", 1, "--trace"], '{"traceEvents"'),
        "junit": (["verify", "--device", "cpu", "--filter", "*rsqrt*", "--junit"], "<?xml"),
    }[request.param]

    return SimpleNamespace(run=partial(ommat, *arguments), start=start)


def test_links_and_pipes_are_written_through(writer, tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to(target)
    for _ in "dangling", "whole":
        assert writer.run(link).returncode == 0
        assert link.is_symlink() and target.read_text().startswith(writer.start)
        assert sorted(tmp_path.iterdir()) == [link, target]
        target.write_text("old")
    assert writer.run("/dev/stderr").stderr.startswith(writer.start)


def test_a_failed_write_keeps_the_old_file(writer, tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to(target)
    target.write_text("old")
    result = writer.run(
        link, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))
    )
    assert result.returncode == 1
    assert f"cannot write {link}: File too large" in result.stderr
    assert target.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [link, target]
