"""What inline code names exists. test_shell_blocks.py and test_slow_lines.py run its commands."""

import re
import sys

import pytest

from blocks import PAGES
from built import ROOT, commands, flags, ommat, run
from spans import NAMED, SPANS, is_command, is_mention, subcommand

FLAG = r"(?<![\w-])--[a-z][\w-]*"
OTHER_PROGRAMS_FLAGS = {"--prefix", "--map-by", "--bind-to"}  # Of cmake and mpirun.
SOURCES = r"(?:\.ci|bench|cli|docs|examples|include|notebooks|python|scripts|src|tests)/[\w./-]*"


@pytest.fixture(scope="module")
def known_flags():
    """Those of the program, the benchmark, the scripts and the tests."""
    texts = [ommat("--help"), run(sys.executable, "-m", "harness", "--help", cwd=ROOT / "bench")]
    texts += [run(ROOT / "scripts/test", "--help")]
    texts += re.findall("Usage: .*", (ROOT / ".ci/check-wheel").read_text())
    texts += re.findall(r"addoption\(\S+", (ROOT / "tests/oracle/conftest.py").read_text())
    own = {flag for name in commands() for flag in flags(name)}
    return own | set(re.findall(FLAG, " ".join(texts))) | OTHER_PROGRAMS_FLAGS


@pytest.mark.parametrize("page", PAGES)
def test_the_flags_exist(page, known_flags):
    for span in SPANS[page]:
        named = set(re.findall(FLAG, span))
        if name := subcommand(span):
            assert named - flags(name).keys() == set(), span
        elif span.startswith(("--", "scripts/")):
            assert named - known_flags == set(), span


@pytest.mark.parametrize("page", PAGES)
def test_the_paths_exist(page):
    named = [word for span in SPANS[page] for word in span.split() if re.fullmatch(SOURCES, word)]
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_no_exemption_outlives_its_text():
    assert NAMED - {span for page in PAGES for span in SPANS[page]} == set()


@pytest.mark.parametrize(
    ("span", "is_whole"),
    [
        ("docker run ommat", True),
        ("OMMAT_ISA=avx2 ommat info", True),
        ("ommat trian", True),
        ("ommat verify --mark nightly", True),
        ("ommat train --data photos --resume", True),
        ("scripts/demo", True),
        ("build/bench/another", True),
        ("ommat train --resume", False),
        ("data pack", False),
        ("scripts/common.sh", False),
        ("x + x", False),
    ],
)
def test_a_new_command_would_need_a_test(span, is_whole):
    assert (is_command(span) and not is_mention(span)) == is_whole
