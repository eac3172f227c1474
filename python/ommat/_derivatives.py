"""Derivatives of Python functions. They nest, and work eagerly or inside `compile`.

An input is an array, a Parameter, a module, or any tuple, list or dictionary of those. A module's
derivative, tangent or vector is a dictionary with its trainable parameters' names.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import _core
from ._arguments import axis_from_start, integers
from ._structures import Structure, flatten, is_not_none, leaves_like, rebuild
from ._tensor import Tensor
from .errors import ArgumentError
from .nn import Module

_GRADIENT, _REVERSE, _FORWARD, _HESSIAN = range(4)


class _Inputs:
    def __init__(self, primals: Sequence[Any]) -> None:
        if not isinstance(primals, tuple | list):
            raise TypeError("the primals are a tuple, with an item for each of the arguments")
        self._parts: list[Any] = []
        self._outline = flatten(tuple(primals), self._parts, is_not_none)
        opened = [each.trainable() if isinstance(each, Module) else each for each in self._parts]
        self._counts = [len(each) if isinstance(each, dict) else 1 for each in opened]
        self.leaves: list[Any] = []
        self.structure = flatten(rebuild(self._outline, iter(opened)), self.leaves, is_not_none)

    def arguments(self, watched: list[Tensor]) -> Any:
        """The primals with watched for their leaves. A module's are its own parameters."""

        def parts() -> Iterator[Any]:
            at = 0
            for part, count in zip(self._parts, self._counts, strict=True):
                yield part if isinstance(part, Module) else watched[at]
                at += count

        return rebuild(self._outline, parts())


def _differentiate(
    form: int,
    function: Callable[..., Any],
    primals: Sequence[Any],
    seeds: Any = (),
    has_aux: bool = False,
    recompute: bool = False,
) -> tuple[Any, Any]:
    """What function returned, and the derivatives."""
    inputs = _Inputs(primals)
    flat: list[Any] = []
    seed_structure = flatten(seeds, flat, is_not_none)
    if form in (_FORWARD, _HESSIAN):
        flat = leaves_like(inputs.structure, seeds, "the tangents")
    returned: Any = None
    structure: Structure = None

    def body(watched: list[Tensor]) -> list[Any]:
        nonlocal returned, structure
        returned = function(*inputs.arguments(watched))
        if has_aux and not (isinstance(returned, tuple | list) and len(returned) == 2):
            raise TypeError("with has_aux, the function returns a pair: its loss and anything else")
        main = returned[0] if has_aux else returned
        if form in (_GRADIENT, _HESSIAN) and not isinstance(main, Tensor):
            hint = "; to return more, use has_aux" if isinstance(main, tuple) else ""
            raise TypeError(f"the loss must be a Tensor, not a {type(main).__name__}{hint}")
        if form in (_GRADIENT, _HESSIAN) and type(main) is Tensor and not main._is_linked:
            raise ArgumentError(
                "the loss depends on none of the inputs: compute it inside, with ops"
            )
        outputs: list[Any] = []
        structure = flatten(main, outputs, is_not_none)
        return leaves_like(seed_structure, main, "the result") if form == _REVERSE else outputs

    results = iter(_core.differentiate(form, body, inputs.leaves, flat, recompute))
    return returned, rebuild(structure if form == _FORWARD else inputs.structure, results)


def value_and_grad(
    function: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    *,
    has_aux: bool = False,
    recompute: bool = False,
) -> Callable[..., tuple[Any, Any]]:
    """Makes a function that gives function's result, and its gradient in the arguments argnums.

    With has_aux, function returns (loss, anything). With recompute, a compiled function keeps few
    activations, and runs the layers between them again.
    """

    @functools.wraps(function, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        if not all(-len(args) <= each < len(args) for each in integers(argnums)):
            raise TypeError(
                f"argnums is {argnums}, but {len(args)} arguments are given by position"
            )
        places = [axis_from_start(each, len(args)) for each in integers(argnums)]
        if len(set(places)) < len(places):
            raise TypeError(f"argnums {argnums} names an argument twice")

        def of_chosen(*chosen: Any) -> Any:
            replaced = dict(zip(places, chosen, strict=True))
            return function(*(replaced.get(i, each) for i, each in enumerate(args)), **kwargs)

        primals = [args[place] for place in places]
        value, gradients = _differentiate(_GRADIENT, of_chosen, primals, (), has_aux, recompute)
        return value, gradients if isinstance(argnums, Sequence) else gradients[0]

    return differentiated


def grad(
    function: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    *,
    has_aux: bool = False,
    recompute: bool = False,
) -> Callable[..., Any]:
    """As `value_and_grad`, but gives the gradient alone, or with has_aux (gradient, anything)."""
    both = value_and_grad(function, argnums, has_aux=has_aux, recompute=recompute)

    @functools.wraps(function, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        value, gradients = both(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return differentiated


def jvp(
    function: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any]
) -> tuple[Any, Any]:
    """function(*primals), and its derivative as each primal moves along its tangent."""
    return _differentiate(_FORWARD, function, primals, tangents)


def vjp(function: Callable[..., Any], primals: Sequence[Any], cotangents: Any) -> tuple[Any, Any]:
    """function(*primals), and each primal's gradient of its inner product with cotangents."""
    return _differentiate(_REVERSE, function, primals, cotangents)


def hvp(
    function: Callable[..., Any],
    primals: Sequence[Any],
    vectors: Sequence[Any],
    *,
    recompute: bool = False,
) -> tuple[Any, Any]:
    """The loss function(*primals), and its Hessian times vectors, with a part for each primal."""
    return _differentiate(_HESSIAN, function, primals, vectors, recompute=recompute)
