"""The manual's C compiles against the installed library, and runs. In programs/PAGE.c.in, @N@
stands for that page's Nth block of C."""

import re
from pathlib import Path

import pytest

from blocks import blocks, pages
from built import ROOT, run

PROGRAMS = Path(__file__).with_name("programs")
WARNINGS = "-Wall", "-Wextra", "-Wpedantic", "-Wno-unused-parameter", "-Werror"


@pytest.mark.parametrize("page", [page for page in pages("c") if page != "README.md"])
def test_a_page_runs(page, stand_ins, environment, tmp_path):
    texts = [block.text for block in blocks("c", page)]
    template = (PROGRAMS / f"{Path(page).stem}.c.in").read_text()
    assert set(map(int, re.findall(r"@(\d+)@", template))) == set(range(1, len(texts) + 1))
    program = re.sub(r"@(\d+)@", lambda found: texts[int(found[1]) - 1], template)
    (tmp_path / "program.c").write_text(program)
    stand_ins.provide(program.replace('"my-model"', ""), tmp_path)  # That one is an output.
    place = {"cwd": tmp_path, "env": environment}
    flags = run("pkg-config", "--cflags", "--libs", "ommat", **place).split()
    common = "-include", PROGRAMS / "common.h.in"
    run("cc", "-std=c11", *WARNINGS, *common, "program.c", *flags, "-lm", **place)
    run("./a.out", **place)


def test_the_readme_shows_the_example_that_stands_for_app_c():
    (block,) = blocks("c", "README.md")
    assert block.text == (ROOT / "examples/classify.c").read_text()


@pytest.mark.parametrize("block", blocks("cmake"), ids=str)
def test_cmake_links_it(block, stand_ins, environment, tmp_path):
    start = "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app app.c)\n"
    (tmp_path / "CMakeLists.txt").write_text(start + block.text)
    stand_ins.provide("app.c my-model photo.jpg", tmp_path)
    place = {"cwd": tmp_path, "env": environment}
    run("cmake", "-B", "made", **place)
    run("cmake", "--build", "made", **place)
    assert "%" in run("made/app", "my-model", "photo.jpg", **place)
