"""The public names of the Python package: read, not imported, so that no framework is needed."""

from functools import cache

import griffe
from griffe import ParameterKind as Kind

from built import ROOT

# Python calls these for reasons of its own.
PLUMBING = {
    *("__init__", "__new__", "__del__", "__repr__", "__slots__", "__hash__", "__reduce__"),
    *("__getattr__", "__setattr__", "__delattr__", "__init_subclass__", "__get__", "__set_name__"),
    *("__getstate__", "__setstate__", "__array_priority__", "__array_function__", "__all__"),
    "__module__",
}
# Their constructors are the package's own affair, as are those of results.
MADE_INSIDE = {
    *("BackendRep", "BaseIterator", "Compiled", "DataNode", "Model", "Optimizer"),
    *("QuantizedModel", "TensorCPU", "TensorList"),
}
# They look like results, but programs make them too, to try their own sources.
MADE_OUTSIDE = {"BatchInfo", "SampleInfo"}


def is_public(name):
    return name not in PLUMBING and (not name.startswith("_") or name.endswith("__"))


@cache
def load():
    """Any object, by its full name."""
    return griffe.load("ommat", search_paths=[ROOT / "python"]).modules_collection


@cache
def modules():
    """Each public module's members by their names, by the module's own name."""
    found = {}

    def visit(module):
        names = module.exports or [
            name for name, each in module.members.items() if not each.is_alias
        ]
        names = [*names, *{"__version__"} & module.members.keys()]
        own = {name: resolved(module[name]) for name in sorted(names) if is_public(name)}
        found[module.path] = {name: each for name, each in own.items() if not each.is_module}
        for name, each in sorted(module.members.items()):
            if not each.is_alias and each.is_module and not name.startswith("_"):
                visit(each)

    visit(load()["ommat"])
    return found


def resolved(member):
    return member.final_target if member.is_alias else member


def members(kind):
    """A class's public members, with those that it inherits from the package."""
    return {name: resolved(each) for name, each in kind.all_members.items() if is_public(name)}


def class_arguments(kind):
    """None for a class that only the package makes, such as a job's result, which may grow."""
    if kind.name in MADE_INSIDE:
        return None
    made_by = kind.all_members.get("__init__") or kind.all_members.get("__new__")
    if not made_by:
        return "()" if "forward" in kind.all_members else None  # A layer with no settings.
    text = arguments(resolved(made_by))
    is_result = "dataclass" in kind.labels and "=" not in text and kind.name not in MADE_OUTSIDE
    return None if is_result else text


def parameters(function):
    """With the keys of a **options in its place."""
    for each in function.parameters:
        if str(each.annotation).startswith("Unpack["):
            for key in members(load()[each.annotation.slice.canonical_path]):
                yield griffe.Parameter(key, kind=Kind.keyword_only, default="...")
        elif each.name not in ("self", "cls"):
            yield each


def arguments(member):
    """Of a function or a class, as in a def, without annotations; or None for anything else."""
    if member.is_class:
        return class_arguments(member)
    if not member.is_function:
        return None
    given = list(parameters(member))
    words = []
    for each in given:
        if each.kind is Kind.keyword_only and not any(word[0] == "*" for word in words):
            words.append("*")
        stars = {Kind.var_positional: "*", Kind.var_keyword: "**"}.get(each.kind, "")
        default = "" if stars or each.default is None else f"={each.default}"
        words.append(f"{stars}{each.name}{default}")
    if by_position := sum(each.kind is Kind.positional_only for each in given):
        words.insert(by_position, "/")
    return f"({', '.join(words)})"
