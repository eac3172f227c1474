"""Loops over the first axis."""

from collections.abc import Callable
from typing import Any

from . import _core
from ._structures import flatten, is_not_none, leaves_like, rebuild
from ._tensor import Tensor, as_tensor
from .errors import ArgumentError


def scan(
    function: Callable[[Any, Any], tuple[Any, Any]],
    state: Any,
    elems: Any,
    *,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Calls `state, result = function(state, element)` along the first axis of elems.

    Returns the last state, and the results stacked. Each may be a tuple, a list or a dictionary of
    tensors. Every step is traced by itself, so a compiled graph grows with the length.
    """
    sequences: list[Any] = []
    states: list[Any] = []
    elements = flatten(elems, sequences, is_not_none)
    carried = flatten(state, states, is_not_none)
    sequences, states = list(map(as_tensor, sequences)), list(map(as_tensor, states))
    if not sequences or not all(each.ndim and len(each) for each in sequences):
        raise ArgumentError("elems must be one or more arrays, each with a first axis not empty")

    def call(operands: list[Tensor]) -> tuple[list[Any], Any]:
        given = iter(operands)
        both = function(rebuild(carried, given), rebuild(elements, given))
        if not isinstance(both, tuple | list) or len(both) != 2:
            raise TypeError("a scan's function returns a pair: the next state, and a result")
        return leaves_like(carried, both[0], "the next state"), both[1]

    # The library wants the number of results first, so the first step is taken ahead of it.
    ahead = [call(states + [each[-1 if reverse else 0] for each in sequences])]
    results: list[Any] = []
    stacked = flatten(ahead[0][1], results, is_not_none)

    def step(operands: list[Tensor]) -> list[Any]:
        following, result = ahead.pop() if ahead else call(operands)
        return following + leaves_like(stacked, result, "each step's result")

    given = iter(_core.scan(step, sequences + states, len(states), len(results), reverse))
    return rebuild(carried, given), rebuild(stacked, given)


def map_fn(function: Callable[[Any], Any], elems: Any) -> Any:
    """function of each element along the first axis of elems, stacked, as TensorFlow's map_fn.

    elems and the result may be tuples, lists or dictionaries of tensors, of different types.
    """
    return scan(lambda _, element: (None, function(element)), None, elems)[1]
