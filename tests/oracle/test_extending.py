"""docs/extending.md quotes the code as it is, and names files that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "extending.md").read_text()
BLOCKS = re.findall(r"^```\w*\n(.*?)^```", PAGE, re.M | re.S)
HEADING = re.compile(r"^/\* (\S+) \*/\n", re.M)
GAP = re.compile(r"^ *\.\.\.\n", re.M)


def words(code):
    return " ".join(code.split())


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.split()[1])
def test_a_block_is_made_of_excerpts(block):
    unnamed, *parts = HEADING.split(block)
    assert not unnamed
    for name, excerpt in zip(parts[::2], parts[1::2], strict=True):
        rest = words((ROOT / name).read_text())
        for piece in GAP.split(excerpt):
            _, found, rest = rest.partition(words(piece))
            assert found, f"{name} no longer has, in this order:\n{piece}"


def test_the_paths_and_names_exist():
    quoted = set(re.findall(r"`([^`\s]+)`", PAGE))
    paths = {each for each in quoted if "/" in each}
    names = {each for each in quoted if re.fullmatch(r"(om|OM)_\w+", each)}
    assert BLOCKS and paths and names
    assert [path for path in paths if not (ROOT / path).exists()] == []
    headers = [*ROOT.glob("src/**/*.h"), *ROOT.glob("include/**/*.h")]
    declared = set(re.findall(r"\w+", "".join(path.read_text() for path in headers)))
    assert names - declared == set()
