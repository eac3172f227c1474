"""ommat.backend, driven by ONNX's own runner.

A refusal is a skip, unless the case is in onnx_cases.txt. To rewrite that list, run this file with
the package on PYTHONPATH.
"""

import os
import re
import tempfile
import warnings
from pathlib import Path

import onnx.backend.test
import pytest

from ommat import backend
from ommat.errors import UnsupportedError

LIST = Path(__file__).with_name("onnx_cases.txt")
SUPPORTED = set(LIST.read_text().split())

# docs/onnx.md explains these. tests/oracle/test_onnx_nodes.py holds the first two to ONNX Runtime.
DIFFERENT = {
    r"test_resize_downsample_scales_(linear|cubic)_align_corners": "ONNX's releases disagree",
    r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "ONNX Runtime disagrees"
    ),
    r"test_log1p_near_negative_one_float64": "its input is -1 in f32",
    r"test_logsoftmax_small_log_probability_.*(axis_-?\d|expanded|ver18)": "1 + 3e-8 is 1 in f32",
}
# Their weights are all equal, so their logits are too, and 1e9 or more. The last bit of those,
# which depends on the order of a sum, decides the softmax.
ILL_CONDITIONED = "test_(bvlc_alexnet|inception_v1|resnet50|squeezenet|vgg19|zfnet512)"


class AlwaysTried(backend.Backend):
    @classmethod
    def is_compatible(cls, model, device="CPU", **kwargs):
        return True  # So that prepare gives the reason.


class Offline(onnx.backend.test.BackendTest):
    @classmethod
    def prepare_model_data(cls, model_test):
        pytest.skip("needs a download")


with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Making the cases overflows on purpose.
    CASES = Offline(AlwaysTried, __name__).tests
CASES.__test__ = False  # test_case runs them, and judges their refusals.
NAMES = sorted(name.removesuffix("_cpu") for name in vars(CASES) if name.endswith("_cpu"))


def run_case(name):
    getattr(CASES(), f"{name}_cpu")()


def difference(name):
    return next((why for pattern, why in DIFFERENT.items() if re.fullmatch(pattern, name)), None)


@pytest.fixture(scope="module", autouse=True)
def models_folder(tmp_path_factory):
    """The runner writes the inputs of whole networks there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ONNX_MODELS", str(tmp_path_factory.mktemp("models")))
        yield


@pytest.mark.parametrize("name", NAMES)
def test_case(name):
    if re.fullmatch(ILL_CONDITIONED, name):
        pytest.skip("rounding decides its expected output")
    try:
        run_case(name)
    except UnsupportedError as refusal:
        if name in SUPPORTED:
            raise
        pytest.skip(str(refusal))
    except AssertionError:
        if not difference(name):
            raise
        pytest.xfail(difference(name))


def test_the_list_is_of_these_cases():
    """Or a change in ONNX's names would excuse every refusal."""
    assert len(SUPPORTED.intersection(NAMES)) > len(NAMES) / 2


def passes(name):
    try:
        run_case(name)
    except (UnsupportedError, pytest.skip.Exception):
        return False
    except AssertionError:
        if not difference(name):
            raise
        return False
    return True


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ONNX_MODELS"] = folder
        tried = [name for name in NAMES if not re.fullmatch(ILL_CONDITIONED, name)]
        LIST.write_text("".join(f"{name}\n" for name in tried if passes(name)))
