"""MobileNets with seeded weights against timm's own code."""

import json

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from timm.models._hub import save_for_hf
from torch.nn.functional import cross_entropy

from binding.library import Error
from binding.model import Model
from binding.network import Network
from binding.program import Compiled, Eager

VARIANTS = timm.list_models("*mobilenetv[23]_*")
V2, V3 = "mobilenetv2_035", "mobilenetv3_small_050"


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    torch.manual_seed(0)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def lifelike(name, **settings):
    """Without statistics that fit, the input fades within a few blocks."""
    network = timm.create_model(name, **{"num_classes": 5} | settings)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.weight.data.uniform_(0.5, 1.5)
            module.momentum = 1
        if getattr(module, "bias", None) is not None:
            module.bias.data.normal_(0.5, 1)
    with torch.no_grad():
        network(torch.randn(4, settings.get("in_chans", 3), 64, 64))
    return network.eval()


def save(network, folder, **config):
    save_for_hf(network, folder, model_config=config, safe_serialization=True)
    return folder


def assert_same_logits(model, network, channels=3, count=2):
    """One side is even and one odd, which TensorFlow's padding treats differently.

    Random layers magnify rounding errors, each network by its own factor, so PyTorch's own error
    in float32 sets the scale.
    """
    images = torch.randn(count, channels, 64, 45)
    with torch.no_grad():
        rounded = network(images).numpy()
        expected = network.double()(images.double()).numpy()
    tolerance = 10 * np.abs(rounded - expected).max()
    assert np.abs(expected[0] - expected[1]).max() > 100 * tolerance
    np.testing.assert_allclose(model.run(images.numpy()), expected, rtol=0, atol=tolerance)
    assert model.info.parameters == sum(p.numel() for p in network.parameters())


@pytest.mark.parametrize("name", VARIANTS)
def test_logits(lib, tmp_path, name):
    network = lifelike(name)
    model = Model(lib, save(network, tmp_path), threads=1)
    assert model.info.architecture.decode() == name
    assert_same_logits(model, network)


def test_grey_images_and_a_wrapper(lib, tmp_path):
    network = lifelike(V3, in_chans=1)
    network.pretrained_cfg |= {"input_size": (1, 224, 224), "mean": (0.5,), "std": (0.5,)}
    weights = save(network, tmp_path) / "model.safetensors"
    save_file({f"module.{name}": each for name, each in network.state_dict().items()}, weights)
    assert_same_logits(Model(lib, tmp_path), network, channels=1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"architecture": "mobilenetv3_small_100"}, "but the network needs"),
        ({"architecture": "mobilenetv4_conv_small"}, "mobilenetv3 are supported"),
        ({"architecture": "resnet18"}, "a config.json beside them"),
        (None, "a config.json beside them"),
        ({"num_classes": 6}, "the weights have 5"),
        ({"global_pool": "max"}, "only avg"),
        ({"model_args": {"pad_type": "same"}}, "pad_type"),
        ({"model_args": {"bn_eps": 1e-3}}, "bn_eps"),
        ({"model_args": {"act_layer": "relu"}}, "act_layer"),
    ],
)
def test_refusals(lib, tmp_path, change, cause):
    config = save(timm.create_model(V3, num_classes=5), tmp_path) / "config.json"
    if change:
        config.write_text(json.dumps(json.loads(config.read_text()) | change))
    else:
        config.unlink()
    with pytest.raises(Error, match=cause):
        Model(lib, tmp_path)


@pytest.mark.parametrize("name", [V2, V3])
def test_initializers(lib, name):
    ours = Network(lib, ("mobilenet", "", name, None)).state()
    theirs = timm.create_model(name).state_dict()
    assert list(ours) == [key for key in theirs if not key.endswith("num_batches_tracked")]
    for key, values in ours.items():
        spread = theirs[key].std().item()
        noise = 6 * spread / np.sqrt(values.size)
        assert values.std(ddof=1) == pytest.approx(spread, abs=noise), key
        assert values.mean() == pytest.approx(theirs[key].mean().item(), abs=2 * noise), key


def gradients(network, images, labels):
    network.train().zero_grad()
    cross_entropy(network(images), labels).backward()
    return np.concatenate([p.grad.numpy().ravel() for p in network.parameters()])


@pytest.mark.parametrize("way", [Eager, Compiled])
@pytest.mark.parametrize("name", [V2, V3, "tf_mobilenetv3_small_075"])
def test_gradients(lib, name, way):
    """Rounding flips a few activations across a kink, in PyTorch too, so the best batch counts."""
    network = lifelike(name, num_classes=1000)
    ours = Network(lib, ("mobilenet", "", name, None))
    ours.load(lambda key: network.state_dict()[key].numpy())
    run = way(lib, ours.gradients(), None)
    errors = []
    for _ in range(3):
        images, labels = torch.randn(4, 3, 64, 48), torch.randint(1000, (4,))
        _, *got = run(images.numpy(), labels.numpy())
        expected = gradients(network.double(), images.double(), labels)
        error = np.concatenate([each.ravel() for each in got]) - expected
        errors.append(np.linalg.norm(error) / np.linalg.norm(expected))
    assert min(errors) < 1e-4
    assert max(errors) < 3e-2


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    folder = tmp_path_factory.mktemp("colours")
    random = np.random.default_rng(0)
    for channel, name in enumerate(("red", "green")):
        (folder / name).mkdir()
        for i in range(8):
            pixels = random.integers(0, 128, (40, 40, 3), np.uint8)
            pixels[..., channel] += 127
            Image.fromarray(pixels).save(folder / name / f"{i}.png")
    return folder


@pytest.mark.parametrize("part", ["backbone", "stem", "blocks.1"])
@pytest.mark.parametrize("name", [V2, V3])
def test_timm_loads_what_we_train(lib, ommat, colours, tmp_path, name, part):
    before = lifelike(name)
    start, out = save(before, tmp_path / "start"), tmp_path / "out"
    flags = ("--data", colours, "--out", out, "--size", 32, "--epochs", 2, "--freeze", part)
    result = ommat("train", "--model", start, *flags)
    assert result.returncode == 0, result.stderr
    after = timm.create_model(f"local-dir:{out}", pretrained=True).eval()
    assert after.pretrained_cfg["first_conv"] == "conv_stem"
    # Two classes' logits mirror each other, so it takes more images to estimate PyTorch's error.
    assert_same_logits(Model(lib, out), after, count=8)

    saved = load_file(out / "model.safetensors")
    assert saved["classifier.weight"].shape[0] == 2
    frozen = {"backbone": "", "stem": ("conv_stem.", "bn1."), "blocks.1": "blocks.1."}[part]
    for key, old in before.named_parameters():
        if key.endswith("weight") and key != "classifier.weight":
            assert torch.equal(old, saved[key]) == key.startswith(frozen), key


def test_the_other_commands(ommat, colours, tmp_path):
    small = ("--size", 32)
    brief = ("--batch", 2, "--runs", 1, *small)
    train = ("train", "--model", V3, "--data", colours, "--out", tmp_path, "--epochs", 1, *small)
    for command in (
        train,
        (*train, "--resume"),
        ("classify", tmp_path, colours / "red" / "0.png"),
        ("eval", tmp_path, "--data", colours),
        ("curvature", tmp_path, "--data", colours, "--parameters", "blocks.4.2.*"),
        *(("bench", V2, "--mode", mode, *brief) for mode in ("train", "hvp")),
        ("profile", V3, *small),
    ):
        result = ommat(*command)
        assert result.returncode == 0, result.stderr
    refused = ommat(*train, "--resume", "--freeze", "layer1")
    assert "conv_head and classifier" in refused.stderr
