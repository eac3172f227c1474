"""The API reference is current and whole."""

import importlib
import re

import pytest
from clang.cindex import CursorKind

import headers
import package
from built import BUILD, ROOT, run
from reference import PAGES


@pytest.mark.parametrize("name", PAGES)
def test_the_page_is_current(name):
    written = (ROOT / "docs" / name).read_text().splitlines()
    assert written == PAGES[name]().splitlines(), "run scripts/update-records"


def test_every_exported_function_is_there():
    exported = run("nm", "--dynamic", "--defined-only", "-j", BUILD / "libommat.so").split()
    page = (ROOT / "docs/reference-c.md").read_text()
    listed = re.findall(r"(?:^- |<br>)`(?!typedef)[^`(]*\b(om_\w+)\(", page, re.M)
    assert sorted(listed) == sorted(exported)


@pytest.mark.parametrize("name", PAGES)
def test_every_entry_has_text(name):
    """A constant or an alias shows its value instead."""
    entries = re.findall(r"^- (?!`\w+ = |`__version__`).*", PAGES[name](), re.M)
    assert entries
    assert [each for each in entries if re.fullmatch(r"- `[^`]*`(<br>`[^`]*`)*", each)] == []


def test_every_c_name_and_field_is_there():
    page = PAGES["reference-c.md"]()
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`(.*?)`", page))))
    for each in (each for own in headers.declarations().values() for each in own):
        assert each.spelling in named
        if each.kind == CursorKind.TYPEDEF_DECL and (members := headers.members(each)):
            below = re.search(rf"^- `\w+ {each.spelling}`.*\n((?:  - .*\n)+)", page, re.M)[1]
            shown = re.findall(r"\w+", " ".join(re.findall(r"^  - `(.*?)`", below, re.M)))
            assert {one.spelling for one in members} - {"reserved", "reserved2"} <= set(shown)


def test_an_error_names_the_built_in_exception_that_it_is():
    page = PAGES["reference-python.md"]()
    for name in package.modules()["ommat.errors"]:
        bases = getattr(importlib.import_module("ommat.errors"), name).__bases__
        extends = re.search(rf"^- `class {name}`.*\n  - Extends (.*)", page, re.M)[1]
        assert re.findall(r"`(\w+)`", extends) == [each.__name__ for each in bases]


@pytest.mark.parametrize("path", [path for path in package.modules() if "plugin." not in path])
def test_the_names_that_were_read_are_those_that_run(path):
    """Some are made in C, where only their stubs can be read."""
    module = importlib.import_module(path)
    for name, member in package.modules()[path].items():
        real = getattr(module, name)
        if member.is_class:
            ours = [base for base in real.__mro__ if base.__module__.startswith("ommat")]
            found = {each for base in ours for each in vars(base) if not each.startswith("_")}
            assert found <= package.members(member).keys(), name
