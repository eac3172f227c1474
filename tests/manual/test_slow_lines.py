"""The manual's lines that build, download or measure run, each in a copy of the sources.

OMMAT_MANUAL_FULL=1 runs them at full length. manual_slow/ID/ in the build folder keeps each one's
output.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from built import BUILD, ROOT, run
from harness.options import EPILOG, parse
from lines import SLOW, checks, filled_in

SHARED = (ROOT.parent / "shared").resolve()
REAL_DATA = {"Pictures": SHARED / "data/photos", "hymenoptera_data": SHARED / "data/ants-bees"}
# The other lines find the build under test.
BUILDS_ANEW = ("scripts/demo", "pip install")
# These bring that build up to date, which CMake allows only from its own sources.
FROM_THE_CHECKOUT = r"(?<!\S)(?:bench/run|scripts/test)(?!\S)"
NOT_A_READERS = ("OMMAT_BUILD_DIR", "GALLIVM_PERF", "PYTEST_", "PYTHONPATH")


def with_data(line, stand_ins):
    """By their real paths, which are in the keys of the benchmark's cache."""
    line = filled_in(line).replace("git+URL", shlex.quote(f"git+{ROOT.as_uri()}"))
    for name, real in REAL_DATA.items():
        if name in line:
            path = real if real.is_dir() else stand_ins.get(name)
            line = line.replace(name, shlex.quote(str(path)))
    return line


def test_the_benchmarks_flags_are_right(stand_ins, tmp_path, monkeypatch):
    for name in "OMMAT_BUILD_DIR", "OMMAT_BENCH_CACHE":
        monkeypatch.setenv(name, str(tmp_path))
    lines = [form.format(each.line) for each in SLOW.values() for form in ("{}", each.shortened)]
    lines += map(str.strip, EPILOG.splitlines())
    lines = [line for line in lines if line.startswith("bench/run") and "--help" not in line]
    assert lines
    for line in lines:
        options = parse(shlex.split(with_data(line, stand_ins))[1:])
        assert f"--mode {options.mode}" in line or "--mode " not in line


@pytest.fixture
def copy(tmp_path):
    """The sources as they are now."""
    folder = tmp_path / "ommat"
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    (tmp_path / "shared").symlink_to(SHARED)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", SLOW)
def test_a_slow_line_runs(name, stand_ins, copy):
    case = SLOW[name]
    if "--all-int8" in case.line and not REAL_DATA["Pictures"].is_dir():
        pytest.skip(f"needs the photos in {SHARED}")
    line = case.line if os.environ.get("OMMAT_MANUAL_FULL") else case.shortened.format(case.line)
    line = re.sub(FROM_THE_CHECKOUT, lambda found: shlex.quote(str(ROOT / found[0])), line)
    steps = filter(None, [case.after, with_data(line, stand_ins), *checks(case.line)])
    script = f"set -xo pipefail; {' && '.join(steps)}"

    variables = {key: text for key, text in os.environ.items() if not key.startswith(NOT_A_READERS)}
    variables["PATH"] = f"{BUILD}:{Path(sys.executable).parent}:{variables['PATH']}"
    if not case.line.startswith(BUILDS_ANEW):
        variables["OMMAT_BUILD_DIR"] = str(BUILD)
        (copy / "build").symlink_to(BUILD)

    kept = BUILD / "manual_slow" / name
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True)
    output, errors = kept / "stdout.txt", kept / "stderr.txt"
    with output.open("w") as stdout, errors.open("w") as stderr:
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        done = subprocess.run(["bash", "-c", script], cwd=copy, env=variables, **streams)
    for chart in copy.glob("*.svg"):
        shutil.copy(chart, kept)
    ends = [file.read_text(errors="replace")[-3000:] for file in (output, errors)]
    assert done.returncode == 0, "\n".join(ends)
