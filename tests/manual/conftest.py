"""Where the manual's examples run. They import the package from the build folder."""

import os
import sys

import pytest

from built import BUILD
from stand_ins import StandIns

sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    return StandIns(tmp_path_factory.mktemp("stand-ins"))


@pytest.fixture(scope="session")
def environment(stand_ins):
    """That of someone who has installed ommat, and cannot reach the hub."""
    prefix = stand_ins.get("DIR/")
    (libraries,) = {path.parent for path in prefix.rglob("libommat.so")}
    return os.environ | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "CMAKE_PREFIX_PATH": str(prefix),
        "PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
        "LD_LIBRARY_PATH": str(libraries),
        "PYTHONPATH": str(BUILD / "python"),
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(stand_ins.store / "hub"),
        "XDG_CACHE_HOME": str(stand_ins.store / "cache"),
    }
