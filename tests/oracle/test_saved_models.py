"""A trained model's folder, as timm and transformers read it."""

import json

import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from timm.models.resnet import BasicBlock, Bottleneck, ResNet

from pictures import json_lines, train_arguments, write_classes

NAMES = ["ant", "bee", "émeu"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"), dict.fromkeys(NAMES, 3), size=(80, 60))


def our_log_probabilities(ommat, folder, image):
    (line,) = json_lines(ommat("classify", folder, image, "--json"))
    top = sorted(line["top"], key=lambda entry: entry["index"])
    assert [entry["label"] for entry in top] == NAMES
    return torch.tensor([entry["probability"] for entry in top]).log()


@torch.no_grad()
def timm_logits(folder, image):
    network = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
    assert network.pretrained_cfg["label_names"] == NAMES
    settings = timm.data.resolve_model_data_config(network)
    picture = Image.open(image).convert("RGB" if settings["input_size"][0] == 3 else "L")
    return network(timm.data.create_transform(**settings)(picture)[None])[0]


@torch.no_grad()
def transformers_logits(folder, image):
    network, report = transformers.AutoModelForImageClassification.from_pretrained(
        folder, output_loading_info=True
    )
    assert not any(report.values())
    assert list(network.config.id2label.values()) == NAMES
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    return network.eval()(**processor(Image.open(image), return_tensors="pt")).logits[0]


def assert_same_logits(ours, theirs):
    assert theirs.std() > 1e-2
    torch.testing.assert_close(ours, theirs.log_softmax(0), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("block", "arguments"),
    [
        (BasicBlock, {}),
        (BasicBlock, {"in_chans": 1}),
        (Bottleneck, {"base_width": 128}),
        (Bottleneck, {"cardinality": 4, "base_width": 16}),
    ],
    ids=["basic", "grey", "wide", "resnext"],
)
def test_timm_loads_what_was_trained(ommat, data, tmp_path, block, arguments):
    torch.manual_seed(0)
    source = ResNet(block, (1, 2, 1, 1), channels=(8, 8, 16, 16), zero_init_last=False, **arguments)
    save_file(source.state_dict(), tmp_path / "source.safetensors")
    out = tmp_path / "out"
    flags = ["--epochs", 3, "--lr", 0.003, "--size", 40, "--mean", 0.4, "--std", 0.3]
    json_lines(ommat(*train_arguments(tmp_path / "source.safetensors", data, out, *flags)))
    image = data / "bee" / "0.png"
    assert_same_logits(our_log_probabilities(ommat, out, image), timm_logits(out, image))


@pytest.mark.parametrize(
    ("settings", "load"),
    [
        ({}, timm_logits),
        ({"embedding_size": 8}, transformers_logits),
        ({"downsample_in_bottleneck": True}, transformers_logits),
        ({"downsample_in_first_stage": True, "layer_type": "basic"}, transformers_logits),
    ],
    ids=["timm-builds-it", "narrow-stem", "v1", "first-stage-strides"],
)
def test_a_transformers_model_survives_unchanged(ommat, data, tmp_path, settings, load):
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        hidden_sizes=[16, 32, 32, 64],
        depths=[1, 1, 2, 1],
        id2label=dict(enumerate(NAMES)),
        **settings,
    )
    source, out = tmp_path / "source", tmp_path / "out"
    transformers.ResNetForImageClassification(config).save_pretrained(source)
    transformers.ConvNextImageProcessor(
        size={"shortest_edge": 44}, crop_pct=0.9, resample=2, image_mean=[0.1, 0.2, 0.3]
    ).save_pretrained(source)

    # The classes are the same, so the head stays, and this rate leaves every bit of it.
    flags = ["--epochs", 1, "--freeze", "backbone", "--lr", 1e-30]
    json_lines(ommat(*train_arguments(source, data, out, *flags)))
    image = data / "ant" / "1.png"
    ours = our_log_probabilities(ommat, out, image)
    assert torch.equal(ours, our_log_probabilities(ommat, source, image))
    assert_same_logits(ours, transformers_logits(source, image))
    assert_same_logits(ours, load(out, image))


def test_wordnet_folders_are_saved_as_ids_with_words(ommat, tmp_path):
    cranes = ["n02012849", "n03126707"]
    data = write_classes(tmp_path / "data", dict.fromkeys(cranes, 2))
    json_lines(ommat(*train_arguments("resnet10_mini", data, tmp_path / "out", "--epochs", 1)))
    config = json.loads((tmp_path / "out" / "config.json").read_text())
    words = timm.data.ImageNetInfo()
    assert config["label_names"] == cranes
    assert config["label_descriptions"] == {
        name: words.label_name_to_description(name) for name in cranes
    }
    assert json_lines(ommat("eval", tmp_path / "out", "--data", data, "--json"))[0]["count"] == 4

    network = timm.create_model(f"local-dir:{tmp_path / 'out'}")
    network.load_state_dict(load_file(tmp_path / "out" / "model.safetensors"), strict=True)
