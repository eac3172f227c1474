"""Tensors in tuples, lists and dictionaries, at any depth."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple


class Fixed(NamedTuple):
    """Something that is no leaf. Its type is there since 1, 1.0 and True are equal."""

    kind: type
    value: Any


class Branch(NamedTuple):
    kind: type
    keys: tuple[Hashable, ...]
    children: tuple["Structure", ...]


Structure = Fixed | Branch | None  # None stands for a leaf.


def is_array(thing: object) -> bool:
    return hasattr(thing, "__dlpack__") or hasattr(thing, "__array__")


def is_not_none(thing: object) -> bool:
    return thing is not None


def flatten(thing: Any, leaves: list[Any], is_leaf: Callable[[object], bool]) -> Structure:
    """Appends to leaves."""
    if isinstance(thing, tuple | list | dict):
        keys, values = (tuple(thing), thing.values()) if isinstance(thing, dict) else ((), thing)
        return Branch(type(thing), keys, tuple([flatten(each, leaves, is_leaf) for each in values]))
    if not is_leaf(thing):
        return Fixed(type(thing), thing)
    leaves.append(thing)
    return None


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    if isinstance(structure, Fixed):
        return structure.value
    kind: Any = structure.kind
    children = [rebuild(each, leaves) for each in structure.children]
    if issubclass(structure.kind, dict):
        return dict(zip(structure.keys, children, strict=True))
    return kind(*children) if hasattr(kind, "_fields") else kind(children)


def leaves_like(structure: Structure, thing: Any, what: str) -> list[Any]:
    """thing's leaves in the order of structure's, which it must have."""
    if not isinstance(structure, Branch):
        return [thing] if structure is None else []
    if issubclass(structure.kind, dict):
        if not isinstance(thing, dict) or thing.keys() != set(structure.keys):
            raise TypeError(f"{what} must be a dictionary with the keys {structure.keys}")
        thing = [thing[key] for key in structure.keys]
    if not isinstance(thing, tuple | list) or len(thing) != len(structure.children):
        raise TypeError(f"{what} must be a tuple or a list of {len(structure.children)}")
    parts = zip(structure.children, thing, strict=True)
    return [leaf for child, part in parts for leaf in leaves_like(child, part, what)]
