"""The API reference is current and whole."""

import importlib
import re

import pytest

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
    assert sorted(re.findall(r"^- `(?!typedef)[^`(]*\b(om_\w+)\(", page, re.M)) == sorted(exported)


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
