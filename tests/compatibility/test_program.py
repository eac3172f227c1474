"""What scripts rely on, beside flags and JSON. Add to these lists, but change nothing in them."""

import os
import platform
import subprocess
from pathlib import Path

import pytest

from built import BUILD

FILES = Path(__file__).with_name("version_1")
CLASSIFY = ("classify", "model", "image.png")
ON_GPU = (*CLASSIFY, "--device", "vulkan")
EVAL = ("eval", "model", "--data", "photos.rec")


def status_of(arguments, **variables):
    command = [BUILD / "ommat", *arguments]
    environment = os.environ | variables
    done = subprocess.run(command, cwd=FILES, env=environment, capture_output=True, check=False)
    return done.returncode


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (CLASSIFY, 0),
        ((*CLASSIFY, "missing.png"), 1),
        (("classify", "answers.json", "image.png"), 1),
        (("classify", "model"), 2),
        ((*CLASSIFY, "--no-such-flag"), 2),
        (("no-such-command",), 2),
    ],
)
def test_exit_statuses(arguments, status):
    assert status_of(arguments) == status


@pytest.mark.parametrize(
    ("name", "values", "arguments"),
    [
        ("OMMAT_ISA", ["generic", "neon" if platform.machine() == "aarch64" else "avx2"], CLASSIFY),
        ("OMMAT_VULKAN_DISABLE", ["matrices,dot,search,cache"], ON_GPU),
        ("OMMAT_MPI", ["on", "off"], EVAL),
    ],
)
def test_values_of_the_environment(name, values, arguments):
    root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    assert [status_of(arguments, **root, **{name: value}) for value in values] == [0] * len(values)
    assert status_of(arguments, **{name: "unknown"}) == 1
