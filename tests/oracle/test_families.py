"""A model of each family, exported from PyTorch, against ONNX Runtime.

By default they are narrow and shallow, and few run on the GPU. --all-families runs the benchmark's
own on both devices.
"""

from functools import cache

import numpy as np
import onnxruntime
import pytest

from binding.model import Model
from harness.families import export
from harness.families.names import FAMILIES
from pictures import json_lines

# Between them: SiLU and gates, transposes and layer norm, and a transposed convolution.
USUALLY_ON_GPU = ("efficientnet", "convnext", "unet")
TOLERANCE = 1e-4  # Of the largest magnitude in each output column of a detector, or of all others.


@pytest.fixture(scope="module")
def is_full(request):
    return request.config.getoption("--all-families")


@pytest.fixture(scope="module")
def exported(tmp_path_factory, is_full):
    """Maps a family to its file, an input, and ONNX Runtime's answer."""
    folder = tmp_path_factory.mktemp("families")

    @cache
    def make(name):
        file = folder / f"{name}.onnx"
        export.write(name, file, small=not is_full)
        images = export.images(name, small=not is_full).numpy()
        return file, images, onnxruntime.InferenceSession(file).run(None, {"images": images})[0]

    return make


@pytest.fixture(scope="module")
def has_gpu(ommat):
    return bool(json_lines(ommat("info", "--json"))[0]["gpus"])


def pytest_generate_tests(metafunc):
    on_gpu = FAMILIES if metafunc.config.getoption("--all-families") else USUALLY_ON_GPU
    cases = [(name, "cpu") for name in FAMILIES] + [(name, "vulkan") for name in on_gpu]
    metafunc.parametrize(("name", "device"), cases)


def test_the_answer_is_onnx_runtimes(lib, exported, has_gpu, name, device):
    if device == "vulkan" and not has_gpu:
        pytest.skip("needs a Vulkan device")
    file, images, expected = exported(name)
    assert expected.size > 1
    assert expected.std() > 1e-2
    got = Model(lib, file, device).run(images)
    assert got.shape == expected.shape
    scale = np.abs(expected).max(axis=0 if name == "yolo" else None)
    assert (np.abs(got - expected) <= TOLERANCE * scale).all(), np.abs(got - expected).max()
