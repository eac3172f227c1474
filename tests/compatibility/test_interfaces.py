"""Programs keep working: nothing that was recorded may go or change."""

import re
from functools import cache

import griffe
import pytest

import package
from built import BUILD, run
from interfaces import INTERFACES, broken, python_fact, read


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
        ("attribute", False),
        ("class", False),
    ],
)
def test_which_changes_of_arguments_break_a_program(new, holds):
    assert (not broken({"f": "(a, b=1, *, c=None)"}, {"f": new})) == holds


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        ("class A:\n @property\n def x(self): ...", "class A:\n def x(self): ...", False),
        ("class A:\n x: int", "class A:\n def x(self): ...", False),
        ("class A:\n x: int", "class A:\n @property\n def x(self): ...", True),
        ("class A:\n def x(self): ...", "class A:\n @property\n def x(self): ...", False),
        ("class A(Enum):\n x = 0", "class A(Enum):\n x = 1", False),
        ("class A:\n class x: ...", "class A:\n class x:\n  def __init__(self, y): ...", True),
    ],
)
def test_which_changes_of_a_member_break_a_program(old, new, holds):
    def fact(source):
        with griffe.temporary_visited_module(source) as module:
            return {"x": python_fact(module["A.x"])}

    assert (not broken(fact(old), fact(new))) == holds


def test_no_result_is_a_tuple():
    """Programs would unpack it, and then it could not grow."""
    public = [each for own in package.modules().values() for each in own.values() if each.is_class]
    assert [each.name for each in public if "tuple" in " ".join(map(str, each.bases)).lower()] == []


# A result in Python, its struct in C, its place in the JSON, and the names that C lacks.
RESULTS = [
    ("Prediction", "om_prediction", "classify .top[]", ""),
    ("Scores", "om_scores", "eval ", ""),
    ("Epoch", "om_epoch", "train ", ""),
    ("Agreement", "om_agreement", "quantize .agreement", "held_out"),
    ("QuantizedLayer", "om_quantized_layer", "quantize .layers[]", "precision"),
    ("Curvature", "om_curvature_info", "curvature ", "batch_norm density"),
    ("Step", "om_step_profile", "profile ", "share gflops peak_share"),
    ("Port", "om_port_info", "info .inputs[]", "shape"),
]


@pytest.mark.parametrize(("kind", "struct", "place", "others"), RESULTS)
def test_a_result_has_the_same_names_in_c_python_and_json(kind, struct, place, others):
    def names(interface, owner):
        found = (re.fullmatch(rf"{re.escape(owner)}\.(\w+)", key) for key in read(interface))
        return {each[1] for each in found if each}

    in_python, in_json = names("python", f"ommat.{kind}"), names("json", place)
    assert in_python & in_json
    assert (in_python | in_json) - names("c", struct) == set(others.split())


def test_cmake_takes_a_later_major_version_for_the_first(tmp_path):
    text = (BUILD / "ommatConfigVersion.cmake").read_text()
    version = re.search(r'set\(PACKAGE_VERSION (".*")\)', text)[1]
    (tmp_path / "ommatConfigVersion.cmake").write_text(text.replace(version, '"99.0.0"'))
    (tmp_path / "ommatConfig.cmake").touch()
    script = tmp_path / "find.cmake"
    script.write_text('find_package(ommat 0.1 REQUIRED)\nmessage(STATUS "${ommat_VERSION}")\n')
    assert run("cmake", f"-Dommat_DIR={tmp_path}", "-P", script) == "-- 99.0.0\n"
