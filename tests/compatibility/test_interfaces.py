"""Programs keep working: nothing that was recorded may go or change."""

from functools import cache

import pytest

from built import BUILD, run
from interfaces import INTERFACES, broken, read


@cache
def facts(name):
    return dict(INTERFACES[name]())


@pytest.mark.parametrize("name", INTERFACES)
def test_all_that_was_promised_holds(name):
    assert broken(read(name), facts(name)) == {}


@pytest.mark.parametrize("name", INTERFACES)
def test_all_that_is_new_is_recorded(name):
    recorded = read(name)
    changed = {key for key, value in facts(name).items() if recorded.get(key) != value}
    assert changed - broken(recorded, facts(name)).keys() == set(), "run scripts/update-records"


def test_the_library_exports_the_recorded_functions_under_its_old_name():
    library = BUILD / "libommat.so"
    exported = run("nm", "--dynamic", "--defined-only", "-j", library).split()
    assert {key[:-2] for key in read("c") if key.endswith("()")} - set(exported) == set()
    assert "[libommat.so.0]" in run("readelf", "--dynamic", library)


@pytest.mark.parametrize(
    ("new", "holds"),
    [
        ("(a, b=1, d=2, *, c=None)", True),
        ("(a=0, b=1, c=None, **more)", True),
        ("(a, d=2, b=1, *, c=None)", False),
        ("(a, b=2, *, c=None)", False),
        ("(a, b, *, c=None)", False),
        ("(a, *, b=1, c=None)", False),
        ("(a, /, b=1, *, c=None)", False),
        ("(x, b=1, *, c=None)", False),
        ("(a, b=1)", False),
        ("(a, b=1, *, c=None, d)", False),
        ("name", False),
    ],
)
def test_which_changes_of_arguments_break_a_program(new, holds):
    assert (not broken({"f": "(a, b=1, *, c=None)"}, {"f": new})) == holds
