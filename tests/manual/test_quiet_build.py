"""The demo's build shows warnings and failures, and nothing else."""

import subprocess

import pytest

from built import ROOT

SCRIPT = """
set -euo pipefail
source "$0"
quiet_cmake -S . -B build
quiet_cmake --build build
echo built
"""


@pytest.fixture
def build(tmp_path):
    def run(first_line):
        (tmp_path / "a.c").write_text(f"{first_line}\nint a;\n")
        (tmp_path / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.21)\nproject(a C)\nadd_library(a a.c)\n"
        )
        command = ["bash", "-c", SCRIPT, ROOT / "scripts/common.sh"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_success_shows_nothing(build):
    result = build("")
    assert (result.stdout, result.stderr) == ("built\n", "")


def test_a_warning_is_shown_alone(build):
    result = build("#warning mind the gap")
    assert result.stdout == "built\n"
    assert "mind the gap" in result.stderr
    assert "Building C object" not in result.stderr


def test_a_failure_shows_all_and_stops(build):
    result = build("#error no way")
    assert result.returncode != 0
    assert result.stdout == ""
    assert "no way" in result.stderr
    assert "Building C object" in result.stderr
