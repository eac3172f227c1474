"""Each layer against TensorFlow. Without --all-keras, a sample."""

import fnmatch

import pytest

import make_cases
from case_folders import CPU, assert_all_pass

GPU = ["--device", "vulkan", "--precision"]
WAYS = {"cpu-f32": CPU, "vulkan-f32": [*GPU, "f32"], "vulkan-f16": [*GPU, "f16"]}
SAMPLE = [
    "*-keras3-keras/cpu-f32",
    "*-keras3-h5/cpu-f32",
    "activations-keras2-*/cpu-f32",
    "nesting-keras2-*/cpu-f32",
    "recurrent-keras2-*/cpu-f32",
    "map_fn-mixed/*",
    "sequential-keras3-keras/vulkan-f16",
]


def pytest_generate_tests(metafunc):
    globs = ["*"] if metafunc.config.getoption("--all-keras") else SAMPLE
    names = [f"{case}/{way}" for case in make_cases.CASES for way in WAYS]
    metafunc.parametrize("name", [n for n in names if any(fnmatch.fnmatch(n, g) for g in globs)])


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """One for all, since a model's four files need the same shaders."""
    return tmp_path_factory.mktemp("keras")


def test_matches_tensorflow(ommat, scratch, name):
    case, way = name.split("/")
    if not (scratch / case).exists():
        make_cases.make(case, scratch)
    assert_all_pass(ommat, scratch, scratch / case, *WAYS[way])
