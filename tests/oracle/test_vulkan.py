"""The program on a GPU, which in CI is lavapipe."""

import json

import pytest

from pictures import assert_refused, json_lines

SMALL = ["resnet10_mini", "--size", 32, "--runs", 1, "--device", "vulkan"]
MODEL = "timm/resnet18.a1_in1k"


@pytest.fixture(scope="module")
def gpu(ommat, tmp_path_factory):
    """Runs the program with a cache of its own."""
    if not json_lines(ommat("info", "--json"))[0]["gpus"]:
        pytest.skip("needs a Vulkan device")

    def run(*args, **env):
        return ommat(*args, env={"XDG_CACHE_HOME": run.caches} | env)

    run.caches = tmp_path_factory.mktemp("caches")
    return run


def test_info_lists_each_device_and_obeys_the_switches(gpu):
    (info,) = json_lines(gpu("info", "--json", OMMAT_VULKAN_DISABLE="dot,matrices"))
    text = gpu("info").stdout
    for number, each in enumerate(info["gpus"]):
        assert each["device"] == f"vulkan:{number}" == info["devices"][2 + number]
        assert info["precisions"][each["device"]] == ["f32", "f16", "int8"]
        assert not each["dot_product"]
        assert not each["matrices"]
        assert each["name"] in text
    kinds = [each["software"] for each in info["gpus"]]
    assert kinds == sorted(kinds)


def test_a_misspelt_switch_is_refused(gpu):
    assert_refused(gpu("bench", *SMALL, OMMAT_VULKAN_DISABLE="Cache, nodot"), '"nodot"', "matrices")


def test_a_machine_without_a_driver(gpu):
    none = {"VK_ICD_FILENAMES": "/nonexistent.json", "VK_DRIVER_FILES": "/nonexistent.json"}
    assert_refused(gpu("bench", *SMALL, **none), "no Vulkan device")
    assert "no Vulkan device" in gpu("info", **none).stdout
    assert json_lines(gpu("info", "--json", **none))[0]["devices"] == ["cpu", "reference"]


def test_the_output_says_what_was_left_out(gpu):
    (result,) = json_lines(gpu("bench", *SMALL, "--json"))
    assert result["left_out"] == ["relayout"]
    assert min(result["counted_ms"], result["left_out_ms"], result["median_ms"]) > 0
    assert json_lines(gpu("bench", *SMALL, "--json", "--count", "all"))[0]["left_out"] == []
    text = gpu("profile", *SMALL, "--exclude", "*max_pool*").stdout
    assert "A whole run takes" in text
    assert "Left out: relayout, *max_pool* (" in text
    assert "f32_max_pool2d" not in text


def test_a_damaged_or_unwritable_cache_costs_only_time(gpu):
    assert gpu("bench", *SMALL).returncode == 0
    (file,) = (gpu.caches / "ommat" / "vulkan").iterdir()
    damaged = file.read_bytes()[:30] + b"\xff" * 100
    file.write_bytes(damaged)
    assert gpu("bench", *SMALL).returncode == 0
    assert file.read_bytes() != damaged
    assert gpu("bench", *SMALL, XDG_CACHE_HOME=file).returncode == 0


def test_photos_get_the_cpus_labels(gpu, hub_model, shared_data, pytestconfig, tmp_path):
    everything = pytestconfig.getoption("--all-gpu")
    photos = sorted((shared_data / "photos").iterdir())[:: 1 if everything else 50]
    model, size = hub_model(MODEL), ["--size", 224 if everything else 96]
    (listed := tmp_path / "photos.txt").write_text("".join(f"{each}\n" for each in photos))
    int8 = tmp_path / "int8"
    assert gpu("quantize", model, *size, "--calibrate", listed, "--out", int8).returncode == 0

    def tops(name, *flags):
        result = gpu("classify", name, *photos, *size, "--top", 1, "--json", *flags)
        return [json.loads(line)["top"][0] for line in result.stdout.splitlines()]

    def differing(*flags):
        pairs = zip(expected, tops(model, "--device", "vulkan", *flags), strict=True)
        return sum(a["index"] != b["index"] for a, b in pairs)

    expected = tops(model)
    assert len(expected) == len(photos)
    assert differing() == 0
    assert differing("--precision", "f16") <= 0.02 * len(photos)
    assert tops(int8, "--device", "vulkan") == tops(int8) != []
