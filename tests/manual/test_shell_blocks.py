"""Every shell line of the manual, and each example in the program's help, runs."""

import json
import os
import re
import shlex
import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest

from blocks import Block, blocks
from built import BUILD, ROOT, commands, ommat, run
from harness.options import parse

# Lines that another step of CI runs: its file, and the text there that does so.
RUN_BY_CI = {
    "scripts/test": (".ci/run", "scripts/test --strict unit"),
    "scripts/test keras_sample": (".ci/run", "scripts/test --strict records keras_sample"),
    "cmake --preset default": ("scripts/test", 'cmake --preset "$1"'),
    "cmake --build --preset default --parallel": ("scripts/test", 'cmake --build --preset "$1"'),
    "scripts/build-wheel": (".ci/check-wheel", "$(scripts/build-wheel"),
    "pip install dist/ommat-*.whl": (".ci/check-wheel", 'install_clean "$wheel"'),
    "sudo apt-get install dataset-fashion-mnist": (
        "scripts/test",
        "packages dataset-fashion-mnist",
    ),
    "build/examples/fashion_mnist": ("tests/oracle/test_example.py", "fashion_mnist"),
}
# Globs of lines that build, download or measure. The suite manual_slow runs them.
SLOW = [
    "scripts/demo*",
    "scripts/gpu-check *",
    "scripts/test keras",
    "build/examples/fashion_mnist --eager",
    "pip install .",
    "bench/run*",
    "*harness.families.export *",
    "*/make_cases.py *",
    "ommat verify cases/*",
]
# Words that only the reader can fill in.
FILLED_IN = {
    "node1 node2 node3 node4": "localhost",
    "vulkan:1": "vulkan:0",
    "~/Pictures": "Pictures",
    "--photos DIR": "--photos Pictures",
    "--data DIR": "--data hymenoptera_data",
    "FOLDER [FAMILY...] [--small]": "families unet --small",
}
# For lines that would succeed even if they were wrong: what must work after them.
THEN = {
    "cc *": "./a.out my-model photo.jpg | grep %",
    "export PATH=*": "test $(command -v ommat) = DIR/bin/ommat",
    "export PKG_CONFIG_PATH=*": "pkg-config --exists ommat",
    "export LD_LIBRARY_PATH=*": "test -f $LD_LIBRARY_PATH/libommat.so",
    "export OMMAT_MPI_MODULE=*": "mpirun -n 2 ommat eval my-model --data photos",
    "source <(ommat --completion bash)": "complete -p ommat",
    "sudo cmake --install *": "find $DESTDIR -name ommat.1 | grep .",
}
# Nothing outside the scratch folder changes, and two ranks here stand for a cluster.
PRELUDE = """
set -exo pipefail
export DESTDIR=$PWD/root OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
sudo() { [[ $1 == cmake || $1 == ldconfig ]] && "$@"; }
ldconfig() { /sbin/ldconfig -n "$(dirname "$(find "$DESTDIR" -name libommat.so)")"; }
srun() { while [[ $1 == -* ]]; do shift; done; mpirun -n 2 "$@"; }
"""
WRITES = r"--(?:out|output-dir|plot|junit|trace) (\S+)"


def is_slow(line):
    return any(fnmatch(line, glob) for glob in SLOW)


def is_quick(line):
    return line not in RUN_BY_CI and not is_slow(line)


def filled_in(line):
    for words, value in FILLED_IN.items():
        line = line.replace(words, value)
    return line


def help_examples():
    """Those that the manual does not have too."""
    known = {line for block in blocks("sh") for line in block.commands()}
    examples = {name: text.splitlines()[-1].strip() for name, text in commands().items()}
    return [Block("help", name, "sh", line) for name, line in examples.items() if line not in known]


def having(kind):
    return [each for each in blocks("sh") + help_examples() if any(map(kind, each.commands()))]


def lacks_bf16(line):
    return "bf16" in line and "bf16" not in json.loads(ommat("info", "--json"))["precisions"]["cpu"]


def with_checks(line):
    if re.match(r"(build/)?ommat verify (--|/usr)", line):
        line = f"TEST_TOTAL_SHARDS=99 TEST_SHARD_INDEX=0 {line}"  # tests/oracle runs the rest.
    if line.startswith("ommat curvature"):
        line += " --probes 4"  # A network this small would get 1,000.
    checks = [check for glob, check in THEN.items() if fnmatch(line, glob)]
    return [line, *checks, *(f"test -s {path}" for path in re.findall(WRITES, line))]


@pytest.mark.parametrize("block", having(is_quick), ids=str)
def test_quick_lines_run(block, stand_ins, environment, tmp_path):
    lines = [filled_in(line) for line in block.commands() if is_quick(line)]
    left_out = list(filter(lacks_bf16, lines))
    script = "\n".join(each for line in lines if line not in left_out for each in with_checks(line))
    stand_ins.provide(script, tmp_path)
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "src").symlink_to(ROOT / "src")
    run("bash", "-c", PRELUDE + script, cwd=tmp_path, env=environment)
    if left_out:
        pytest.skip(f"the other lines ran, but this processor has no bf16 for {left_out}")


@pytest.mark.parametrize("line", RUN_BY_CI)
def test_ci_runs_a_line_that_is_left_to_it(line):
    assert any(line in block.commands() for block in blocks("sh"))
    file, text = RUN_BY_CI[line]
    assert text in (ROOT / file).read_text()


def test_the_benchmarks_flags_are_right(stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "OMMAT_BUILD_DIR", "OMMAT_BENCH_CACHE":
        monkeypatch.setenv(name, str(tmp_path))
    lines = [filled_in(line) for block in blocks("sh") for line in block.commands()]
    lines = [line for line in lines if line.startswith("bench/run")]
    assert lines
    for line in lines:
        stand_ins.provide(line, tmp_path)
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        assert f"--mode {parse().mode}" in line or "--mode " not in line


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """The sources as they are now, and an empty Python environment for pip."""
    folder = tmp_path_factory.mktemp("clone") / "ommat"
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    run(sys.executable, "-m", "venv", folder.with_name("venv"))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("block", having(is_slow), ids=str)
def test_slow_lines_run(block, stand_ins, clone):
    script = "\n".join(filled_in(line) for line in block.commands() if is_slow(line))
    script = script.replace("build/examples", shlex.quote(f"{BUILD}/examples"))
    # These take the real models.
    stand_ins.provide(" ".join(re.findall(r"--(?:photos|data) (\S+)", script)), clone)
    own = {name: value for name, value in os.environ.items() if name != "OMMAT_BUILD_DIR"}
    own["PATH"] = f"{BUILD}:{Path(sys.executable).parent}:{own['PATH']}"
    prelude = 'set -exo pipefail; pip() { ../venv/bin/pip "$@"; }\n'
    run("bash", "-c", prelude + script, cwd=clone, env=own, timeout=None)
