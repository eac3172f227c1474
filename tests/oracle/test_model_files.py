"""Models with random weights, saved by their own libraries, against those libraries."""

import json
import struct

import numpy as np
import onnx
import pytest
import timm
import torch
import torchvision
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from timm.data import ImageNetInfo
from timm.models._hub import save_for_hf

from binding.library import Error
from binding.model import Model

DEPTHS = {
    18: ("basic", [2, 2, 2, 2]),
    34: ("basic", [3, 4, 6, 3]),
    50: ("bottleneck", [3, 4, 6, 3]),
    101: ("bottleneck", [3, 4, 23, 3]),
    152: ("bottleneck", [3, 8, 36, 3]),
}
# One level of 255, over the smallest standard deviation in use.
ONE_LEVEL = 1.01 / 255 / 0.2


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    """On tensors this small, PyTorch's threads mostly wait for each other."""
    torch.manual_seed(0)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def picture(tmp_path_factory):
    """Noise, so that a crop that is one pixel off shows."""
    path = tmp_path_factory.mktemp("picture") / "noise.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (101, 158, 3), np.uint8)).save(path)
    return path


def lifelike(network):
    """Fresh batch norms are identities or zeros, which would hide tensors that are mixed up."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.weight.data.uniform_(0.4, 0.9)
            module.bias.data.normal_(0, 0.2)
            module.running_mean.normal_(0, 0.2)
            module.running_var.uniform_(0.7, 1.4)
    return network.eval()


def transformers_resnet(depth=18, **settings):
    layer_type, depths = DEPTHS[depth]
    narrow = {"embedding_size": 8, "hidden_sizes": [16, 24, 32, 48], "depths": depths}
    config = transformers.ResNetConfig(layer_type=layer_type, num_labels=5, **narrow | settings)
    return lifelike(transformers.ResNetForImageClassification(config))


def timm_resnet(name="resnet18", **settings):
    settings = {"channels": (8, 16, 16, 24), "num_classes": 5} | settings
    return lifelike(timm.create_model(name, **settings))


def save_timm(network, folder, **config):
    save_for_hf(network, folder, model_config=config, safe_serialization=True)


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def assert_same_logits(model, network, channels=3):
    images = torch.randn(2, channels, 67, 45)
    with torch.no_grad():
        expected = network(images)
    expected = getattr(expected, "logits", expected).numpy()
    np.testing.assert_allclose(
        model.run(images.numpy()), expected, rtol=0, atol=5e-5 * np.abs(expected).max()
    )
    assert model.info.parameters == sum(p.numel() for p in network.parameters())


def refusal(lib, path):
    with pytest.raises(Error) as caught:
        Model(lib, path)
    return str(caught.value)


@pytest.mark.parametrize(
    "name", [*(f"resnet{depth}" for depth in DEPTHS), "resnext50_32x4d", "wide_resnet50_2"]
)
def test_torchvision_file(lib, tmp_path, name):
    network = lifelike(torchvision.models.get_model(name))
    path = tmp_path / "weights.safetensors"
    save_file(network.state_dict(), path)
    model = Model(lib, path)
    path.unlink()
    assert model.info.architecture.decode() in (name, name.rpartition("_")[0])
    assert_same_logits(model, network)


@pytest.mark.parametrize("depth", DEPTHS)
def test_timm_folder(lib, tmp_path, depth):
    network = timm_resnet(f"resnet{depth}")
    save_timm(network, tmp_path)
    assert_same_logits(Model(lib, tmp_path), network)


@pytest.mark.parametrize(
    ("depth", "v1", "first_stage"),
    [
        *((depth, v1, False) for depth in DEPTHS for v1 in (False, True)),
        (18, False, True),
        (50, False, True),
        (50, True, True),
    ],
)
def test_transformers_folder(lib, tmp_path, depth, v1, first_stage):
    network = transformers_resnet(
        depth, downsample_in_bottleneck=v1, downsample_in_first_stage=first_stage
    )
    network.save_pretrained(tmp_path)
    for path in (tmp_path, tmp_path / "model.safetensors"):
        model = Model(lib, path)
        assert model.info.architecture.decode() == f"resnet{depth}"
        assert_same_logits(model, network)


def test_grey_models(lib, tmp_path, picture):
    first, second = transformers_resnet(num_channels=1), timm_resnet(in_chans=1)
    first.save_pretrained(tmp_path / "transformers")
    save_timm(second, tmp_path / "timm")
    for folder, network in (("transformers", first), ("timm", second)):
        model = Model(lib, tmp_path / folder)
        assert_same_logits(model, network, channels=1)
        assert model.preprocess(picture).shape == (1, 1, 224, 224)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64], ids=str)
def test_other_precisions(lib, tmp_path, dtype):
    network = transformers_resnet(50).to(dtype)
    network.save_pretrained(tmp_path)
    assert_same_logits(Model(lib, tmp_path), network.float())


@pytest.mark.parametrize("shift", [1, 2, 3])
def test_unaligned_data(lib, tmp_path, shift):
    network = transformers_resnet()
    network.save_pretrained(tmp_path)
    path = tmp_path / "model.safetensors"
    stored = path.read_bytes()
    (length,) = struct.unpack_from("<Q", stored)
    header, data = stored[8 : 8 + length], stored[8 + length :]
    path.write_bytes(struct.pack("<Q", length + shift) + header + b" " * shift + data)
    assert_same_logits(Model(lib, path), network)


@pytest.mark.parametrize("prefix", ["module.", "_orig_mod.", "_orig_mod.module."])
@pytest.mark.parametrize("make", [timm_resnet, transformers_resnet])
def test_bare_file_of_a_wrapped_model(lib, tmp_path, make, prefix):
    network = make()
    path = tmp_path / "wrapped.safetensors"
    save_file({prefix + name: value for name, value in network.state_dict().items()}, path)
    assert_same_logits(Model(lib, path), network)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"input_size": [3, 64, 64], "crop_pct": 0.9, "interpolation": "bilinear"},
        {"input_size": [3, 48, 80], "mean": [0.1, 0.2, 0.3], "std": [0.5, 0.4, 0.3]},
        {"input_size": [3, 64, 64], "crop_mode": "squash", "interpolation": "lanczos"},
        {"input_size": [3, 64, 64], "crop_mode": "border", "crop_pct": 1.0},
    ],
)
def test_timm_preprocessing(lib, tmp_path, picture, settings):
    save_timm(timm_resnet(), tmp_path)
    edit_json(tmp_path / "config.json", lambda config: config["pretrained_cfg"].update(settings))
    stored = json.loads((tmp_path / "config.json").read_text())["pretrained_cfg"]
    transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=stored))
    expected = transform(Image.open(picture))[None].numpy()
    np.testing.assert_allclose(Model(lib, tmp_path).preprocess(picture), expected, atol=ONE_LEVEL)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"size": 224, "feature_extractor_type": "ConvNextFeatureExtractor"},
        {"size": {"shortest_edge": 65}, "crop_pct": 0.9, "resample": 2},
        {"size": 383, "image_mean": [0.1, 0.2, 0.3], "image_std": 0.25},
        {"size": 64, "do_normalize": False, "rescale_factor": 0.002},
        {"size": 64, "do_rescale": False, "image_mean": 128, "image_std": 64},
    ],
)
def test_transformers_preprocessing(lib, tmp_path, picture, settings):
    transformers_resnet().save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    processor = transformers.ConvNextImageProcessorPil.from_pretrained(tmp_path)
    expected = processor(Image.open(picture), return_tensors="np")["pixel_values"]
    np.testing.assert_allclose(Model(lib, tmp_path).preprocess(picture), expected, atol=ONE_LEVEL)


def test_bare_file_has_torchvisions_preprocessing_and_imagenets_labels(lib, tmp_path, picture):
    save_file(timm_resnet(num_classes=1000).state_dict(), tmp_path / "bare.safetensors")
    model = Model(lib, tmp_path)
    transform = torchvision.models.ResNet50_Weights.IMAGENET1K_V1.transforms()
    expected = transform(Image.open(picture))[None].numpy()
    np.testing.assert_allclose(model.preprocess(picture), expected, atol=ONE_LEVEL)
    known = ImageNetInfo()
    assert [model.wordnet_id(i) for i in range(1000)] == known.label_names()
    assert [model.label(i) for i in range(1000)] == known.label_descriptions()


def test_wordnet_ids_only_for_imagenets_own_order(lib, tmp_path):
    names = list(torchvision.models.ResNet50_Weights.IMAGENET1K_V1.meta["categories"])
    network = timm_resnet(num_classes=1000)
    save_timm(network, tmp_path, label_names=names)
    assert Model(lib, tmp_path).wordnet_id(1) == "n01443537"
    save_timm(network, tmp_path, label_names=[names[1], names[0], *names[2:]])
    assert Model(lib, tmp_path).wordnet_id(1) is None


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, ["0", "1", "2"]),
        ({"label_names": ["a", "é", "猫"]}, ["a", "é", "猫"]),
        ({"label_names": {0: "a", 2: "c"}}, ["a", "1", "c"]),
        ({"label_names": list("abc"), "label_descriptions": {"b": "bee"}}, ["a", "bee", "c"]),
    ],
)
def test_timm_labels(lib, tmp_path, config, expected):
    save_timm(timm_resnet(num_classes=3), tmp_path, **config)
    model = Model(lib, tmp_path)
    assert [model.label(i) for i in range(3)] == expected


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("resnetaa50", {}, "resnetaa50"),
        ("resnetblur18", {}, "resnetblur18"),
        ("resnet50_gn", {"channels": (32, 32, 32, 32)}, "resnet50_gn"),
        ("resnet18", {"output_stride": 8}, "output_stride"),
        ("resnet18", {"global_pool": "max"}, "global_pool"),
        ("resnet18", {"act_layer": "silu"}, "act_layer"),
        ("resnet18", {"avg_down": True}, "avg_down"),
    ],
)
def test_timm_lookalikes_are_refused(lib, tmp_path, name, settings, cause):
    save_timm(timm_resnet(name, **settings), tmp_path)
    message = refusal(lib, tmp_path)
    assert "config.json" in message
    assert cause in message


@pytest.mark.parametrize(
    ("name", "cause"),
    [("seresnet18", ".se.fc1"), ("resnet18d", "stem"), ("resnet50_gn", "running_mean is missing")],
)
def test_other_networks_in_bare_files_are_refused(lib, tmp_path, name, cause):
    network = timm_resnet(name, channels=(32, 32, 32, 32))
    save_file(network.state_dict(), tmp_path / "bare.safetensors")
    assert cause in refusal(lib, tmp_path)


@pytest.mark.parametrize(
    "make", [timm_resnet, lambda: transformers_resnet(50, depths=[2, 1, 1, 1])]
)
def test_each_missing_or_misshapen_tensor_is_named(lib, tmp_path, make):
    tensors = make().state_dict()
    path = tmp_path / "model.safetensors"
    for name, value in tensors.items():
        if name.endswith("num_batches_tracked"):
            continue
        path.unlink(missing_ok=True)
        save_file({key: tensors[key] for key in tensors if key != name}, path)
        assert refusal(lib, path) == f"{path}: tensor {name} is missing"

        # More rows in the head are more classes, and then its bias is what does not fit.
        wrong = torch.cat([value, value], dim=1 if value.ndim == 2 else 0)
        path.unlink()
        save_file(tensors | {name: wrong}, path)
        assert refusal(lib, path) == (
            f"{path}: tensor {name} has shape {list(wrong.shape)}, "
            f"but the network needs {list(value.shape)}"
        )


def test_a_model_without_a_head_is_refused(lib, tmp_path):
    transformers_resnet().resnet.save_pretrained(tmp_path)
    assert "no classifier" in refusal(lib, tmp_path)


def write_onnx(path):
    graph = onnx.helper.make_graph([], "empty", [], [])
    onnx.save(onnx.helper.make_model(graph, producer_name="test"), path)


def write_truncated(path):
    save_file(timm_resnet().state_dict(), path)
    assert load_file(path)
    path.write_bytes(path.read_bytes()[:-1000])


FOREIGN_FILES = {
    "PyTorch checkpoint": lambda path: torch.save({}, path),
    "PyTorch pickle": lambda path: torch.save({}, path, _use_new_zipfile_serialization=False),
    "the graph has no outputs": write_onnx,
    "Git LFS": lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"),
    "HTML": lambda path: path.write_text("\n<!DOCTYPE html><title>Sign in</title>"),
    "empty": lambda path: path.touch(),
    "truncated": write_truncated,
    "not a ResNet": lambda path: save_file({"wte.weight": torch.zeros(2)}, path),
}


@pytest.mark.parametrize("cause", FOREIGN_FILES)
def test_bad_files_get_one_line(ommat, tmp_path_factory, picture, cause):
    path = tmp_path_factory.mktemp("bad") / "model.safetensors"
    FOREIGN_FILES[cause](path)
    result = ommat("classify", path, picture)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert cause in line.partition(f"{path}: ")[2]
