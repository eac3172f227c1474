"""The manual's shell lines, fenced or inline, and the examples in the program's help, run."""

import json
import re

import pytest

from blocks import PAGES, Block, blocks
from built import BUILD, ROOT, commands, ommat, run
from lines import RUN_BY_CI, SLOW, checks, filled_in, is_quick
from spans import whole_commands

# Of inline commands, those that are run without being listed. Another might do anything.
HARMLESS = r"([A-Z_]+=\S* )*(build/|man )?ommat\b"
# Nothing outside the scratch folder changes, and two ranks here stand for a cluster.
PRELUDE = """
set -exo pipefail
export DESTDIR=$PWD/root OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
sudo() { [[ $1 == cmake || $1 == ldconfig ]] && "$@"; }
ldconfig() { /sbin/ldconfig -n "$(dirname "$(find "$DESTDIR" -name libommat.so)")"; }
srun() { while [[ $1 == -* ]]; do shift; done; mpirun -n 2 "$@"; }
"""

FENCED = {line for block in blocks("sh") for line in block.commands()}
INLINE = {line: page for page in PAGES for line in whole_commands(page) if line not in FENCED}


def quick_blocks():
    examples = {name: text.splitlines()[-1].strip() for name, text in commands().items()}
    found = blocks("sh")
    found += [
        Block("help", name, "sh", line) for name, line in examples.items() if line not in FENCED
    ]
    found += [
        Block(page, line, "sh", line) for line, page in INLINE.items() if re.match(HARMLESS, line)
    ]
    return [each for each in found if any(map(is_quick, each.commands()))]


def lacks_bf16(line):
    return "bf16" in line and "bf16" not in json.loads(ommat("info", "--json"))["precisions"]["cpu"]


def with_checks(line):
    if re.match(r"(build/)?ommat verify (--|/usr)", line):
        line = f"TEST_TOTAL_SHARDS=99 TEST_SHARD_INDEX=0 {line}"  # tests/oracle runs the rest.
    if line.startswith("ommat curvature"):
        line += " --probes 4"  # A network this small would get 1,000.
    # Bash ignores the failure of a command before &&.
    return [f"{{ {line}; }} || exit", *checks(line)]


@pytest.mark.parametrize("block", quick_blocks(), ids=str)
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
    assert line in FENCED or line in INLINE
    file, text = RUN_BY_CI[line]
    assert text in (ROOT / file).read_text()


def test_every_inline_command_has_a_test():
    left = {
        line: page
        for line, page in INLINE.items()
        if is_quick(line) and not re.match(HARMLESS, line)
    }
    assert left == {}, (
        "fence it, or list it in lines.py; if it is no whole command, say so in spans.py"
    )


def test_the_slow_lines_are_the_manuals():
    listed = {line for each in SLOW.values() for line in (each.line, each.after) if line}
    assert listed - FENCED - INLINE.keys() == set()
