"""Fixtures that the oracle tests share."""

import os
import subprocess
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from binding.library import Library
from binding.program import Compiled, Eager
from binding.structs import NCHW, NHWC

ROOT = Path(__file__).resolve().parents[2]

# Most of lavapipe's time would go to optimizing shaders that run once.
os.environ.setdefault("GALLIVM_PERF", "nopt")


def pytest_addoption(parser):
    parser.addoption("--side", type=int, default=96, help="of test_training.py's ResNet-50 inputs")
    parser.addoption("--fresh", action="store_true", help="test_training.py: untrained weights")
    parser.addoption("--all-int8", action="store_true", help="test_quantize_agreement.py: in full")
    parser.addoption("--all-gpu", action="store_true", help="on Vulkan: every photo and case")
    parser.addoption("--all-onnx", action="store_true", help="test_onnx_*.py: in full")
    parser.addoption("--all-keras", action="store_true", help="keras/: every case, on every device")
    parser.addoption("--all-families", action="store_true", help="test_families.py: in full")


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("OMMAT_BUILD_DIR", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def ommat(build_dir):
    """Runs the program. env adds to the environment; other keywords go to subprocess.run."""

    def run(*args, env=None, **keywords):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.run(
            [build_dir / "ommat", *map(str, args)],
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            encoding="utf-8",
            timeout=600,
            check=False,
            **(streams | keywords),
        )

    return run


@pytest.fixture(scope="session")
def lib(build_dir):
    return Library(build_dir)


@pytest.fixture(
    params=list(product((Eager, Compiled), ("cpu", "reference"), (NCHW, NHWC))),
    ids=lambda way: f"{way[0].__name__}-{way[1]}-{('NCHW', 'NHWC')[way[2]]}",
)
def ops(request, lib):
    from ops import Ops

    return Ops(lib, *request.param)


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs the data in {folder}")
    return folder


@pytest.fixture(scope="session")
def hub_model():
    """Maps a hub id to its snapshot folder, fetched by the hub's own client."""
    import huggingface_hub

    @cache
    def fetch(model_id):
        def download(name):
            return Path(huggingface_hub.hf_hub_download(model_id, name))

        try:
            if "transformers_version" in download("config.json").read_text():
                download("preprocessor_config.json")
            return download("model.safetensors").parent
        except OSError as error:
            return error

    def snapshot(model_id):
        result = fetch(model_id)
        if isinstance(result, OSError):
            pytest.skip(f"needs {model_id} from the Hugging Face hub: {type(result).__name__}")
        return result

    return snapshot
