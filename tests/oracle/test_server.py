"""What a server needs of the program: few rights and little memory."""

import json
import os
import subprocess

import pytest
import torch
import torchvision
from PIL import Image
from safetensors.torch import save_file

# Runs its arguments with nothing in /sys and a read-only home, in a mount namespace of its own.
CONFINE = [
    *("unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])),
    *("sh", "-c", 'mount -t tmpfs -o ro none /sys && mount --bind -o ro "$HOME" "$HOME" && "$@"'),
    "sh",
]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "resnet50.safetensors"
    torch.manual_seed(0)
    save_file(torchvision.models.resnet50(zero_init_residual=True).state_dict(), path)
    return path


@pytest.fixture
def image(tmp_path):
    path = tmp_path / "image.jpg"
    Image.radial_gradient("L").resize((500, 375)).convert("RGB").save(path)
    return path


@pytest.fixture
def confined(tmp_path):
    def run(*command, **env):
        return subprocess.run(
            [*CONFINE, *map(str, command)],
            env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), **env},
            capture_output=True,
            text=True,
            check=False,
        )

    probe = run("sh", "-c", 'test ! -e /sys/devices && ! touch "$HOME/file"')
    if probe.returncode != 0:
        pytest.skip(f"needs a private mount namespace: {probe.stderr.strip()}")
    return run


def test_starts_without_sys_and_with_a_read_only_home(ommat, build_dir, confined, weights, image):
    def output(*arguments):
        result = confined(build_dir / "ommat", *arguments, "--json")
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout)

    assert output("info")["isa"] == json.loads(ommat("info", "--json").stdout)["isa"]
    expected = json.loads(ommat("classify", weights, image, "--json").stdout)["top"][0]
    best = output("classify", weights, image)["top"][0]
    assert best == expected | {"probability": pytest.approx(expected["probability"], rel=1e-3)}


def test_reads_a_read_only_hub_cache(build_dir, confined, hub_model, image, tmp_path):
    repository = hub_model("microsoft/resnet-50").parents[1]
    cache = tmp_path / ".cache" / "huggingface" / "hub"
    cache.mkdir(parents=True)
    subprocess.run(["cp", "--recursive", "--dereference", repository, cache], check=True)
    result = confined(
        build_dir / "ommat", "classify", "microsoft/resnet-50", image, HF_HUB_OFFLINE="1"
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("model_id", [None, "microsoft/resnet-50", "timm/resnet50.a1_in1k"])
def test_peak_memory_at_batch_one(ommat, hub_model, weights, model_id, threads):
    """Unlike ours, the published files hold their tensors at unaligned offsets."""
    if model_id:
        weights = hub_model(model_id) / "model.safetensors"
    result = ommat("bench", weights, "--threads", threads, "--runs", 3, "--json")
    assert json.loads(result.stdout)["peak_rss_bytes"] <= 2.5 * weights.stat().st_size
