"""The man page is sound roff, and it and docs/ have all that the program has."""

import re
import subprocess

import pytest

from built import BUILD, ROOT, commands, flags, ommat, run

PAGE = BUILD / "share/man/man1/ommat.1"
SET_BY_LAUNCHERS = ("OMPI_", "PMI", "SLURM_")


@pytest.fixture(scope="module")
def sections():
    """The text under each heading, as a reader sees it."""
    text = run("mandoc", "-Tutf8", "-Owidth=200", PAGE)
    parts = re.split(r"^(?:   )?(\S.*)\n", re.sub(".\b", "", text), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_the_build_has_the_page_that_the_program_prints():
    assert PAGE.read_text() == ommat("--man")


def test_mandoc_misses_only_a_date():
    """A date would make two builds of one source differ."""
    lint = subprocess.run(["mandoc", "-Tlint", "-Wwarning", PAGE], capture_output=True, text=True)
    assert [line for line in lint.stdout.splitlines() if "missing date" not in line] == []
    assert lint.stderr == ""


@pytest.mark.parametrize("command", commands())
def test_a_command_has_its_flags_and_an_example_to_paste(sections, command):
    text = sections[f"ommat {command}"]
    listed = dict(re.findall(r"^ {7}(--[\w-]+) ?(\S*)", text, re.M))
    assert listed.keys() | {"--json", "--help"} == flags(command).keys()
    assert all(listed[flag] == value for flag, value in flags(command).items() if value)
    assert commands()[command].splitlines()[-1].strip() in text
    assert f"ommat {command} " in sections["SYNOPSIS"]


def test_the_environment_is_what_the_code_reads(sections):
    read = set()
    for path in [*ROOT.glob("src/**/*.c"), *ROOT.glob("cli/*.c")]:
        if "getenv(" in (source := path.read_text()):
            read.update(re.findall(r'[( {]"([A-Z]+(?:_[A-Z]+)+|HOME|TMPDIR)"[,)]', source))
    terms = re.findall(r"^ {7}([A-Z_]+(?:, [A-Z_]+)*)", sections["ENVIRONMENT"], re.M)
    listed = set(", ".join(terms).split(", "))
    assert listed == {name for name in read if not name.startswith(SET_BY_LAUNCHERS)}


def test_the_docs_name_every_flag():
    text = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    named = set(re.findall(r"--[\w-]+", text))
    assert {flag for command in commands() for flag in flags(command)} - named == set()


def test_the_table_of_shared_flags_names_the_commands_that_take_them():
    table = re.findall(r"^\| (`--.*?) \| (.*?) \|", (ROOT / "docs/cli.md").read_text(), re.M)
    assert table
    for cell, takers in table:
        listed = set(takers.removeprefix("all but ").split(", "))
        listed = commands().keys() - listed if takers.startswith("all but ") else listed
        for flag in re.findall(r"`(--[\w-]+)", cell):
            assert listed - {name for name in commands() if flag in flags(name)} == set(), flag
