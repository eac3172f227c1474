"""om.compile."""

from __future__ import annotations

import contextlib
import functools
import inspect
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar, overload

from . import _core, _tracing
from ._device import Device, resolve
from ._structures import Branch, Structure, flatten, is_array, is_not_none, rebuild
from ._tensor import Tensor
from .nn import Module, Parameter

_P = ParamSpec("_P")
_R = TypeVar("_R")

_KEPT_VARIANTS = 8


@dataclass(frozen=True)
class Step:
    """One step of a profiled run."""

    layer: str
    op: str
    kernel: str
    shape: str
    flops: float
    start_ms: float
    ms: float


class _OtherOutputCount(Exception):
    """The library wants the count before the first trace, which is what shows it."""


class _Variant:
    """The library's function for one set of the arguments that are not arrays."""

    def __init__(self, arguments: Structure, counts: tuple[int, int], device: Device) -> None:
        self.arguments, self.output_count = arguments, counts[1]
        self.function = _core.Function(*counts, device)
        self.results: list[Structure] = []  # One, once it has been traced.
        self.guards: _tracing.Guards = {}

    def trace(self, function: Callable[..., Any], inputs: list[Tensor]) -> list[Any]:
        args, kwargs = rebuild(self.arguments, iter(inputs))
        outputs: list[Any] = []
        _tracing.trace.guards = self.guards
        try:
            for module in _modules_at_hand(function, args, kwargs):
                module.named_modules()  # Walking it watches all its parts.
            results = flatten(function(*args, **kwargs), outputs, is_not_none)
        finally:
            _tracing.trace.guards = None
        if self.results and self.results[0] != results:
            raise TypeError("a compiled function must return the same structure for every shape")
        if len(outputs) != self.output_count:
            raise _OtherOutputCount(len(outputs))
        self.results = [results]
        return outputs


def _modules_at_hand(function: Callable[..., Any], *arguments: Any) -> list[Module]:
    """A trace may read their attributes, or call their methods, without ever calling them."""
    near = [function, getattr(function, "__self__", None), arguments]
    if inspect.isfunction(function):
        with contextlib.suppress(ValueError):  # A name that is not bound yet.
            near += [[*each.values()] for each in inspect.getclosurevars(function)[:2]]
    return [each for each in _shallow(near, 3) if isinstance(each, Module)]


def _shallow(thing: Any, depth: int) -> Iterator[Any]:
    if not isinstance(thing, tuple | list | dict):
        yield thing
    elif depth:
        for each in thing.values() if isinstance(thing, dict) else thing:
            yield from _shallow(each, depth - 1)


def _is_input(thing: object) -> bool:
    return is_array(thing) and not isinstance(thing, Parameter | type)


def _key_of(structure: Structure) -> Any:
    """Parameters are told apart by identity, as their == compares elements."""
    if structure is None:
        return None
    if isinstance(structure, Branch):
        return structure.kind, structure.keys, tuple(map(_key_of, structure.children))
    return id(structure.value) if issubclass(structure.kind, Parameter) else structure


class Compiled(Generic[_P, _R]):
    """What `compile` returns."""

    def __init__(self, function: Callable[_P, _R], device: Device) -> None:
        if not callable(function):
            raise TypeError(f"a {type(function).__name__} cannot be called, so not compiled")
        _core.Function(0, 0, device)  # A wrong device fails here.
        functools.update_wrapper(self, function, updated=())
        self._function, self._device = function, device
        self._variants: list[tuple[Any, _Variant]] = []  # The latest first.

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        if _core.is_recording():  # It becomes part of the derivative or the trace around it.
            return self._function(*args, **kwargs)
        variant, outputs = self._run(args, kwargs, False)
        result: _R = rebuild(variant.results[0], iter(outputs))
        return result

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def profile(self, *args: _P.args, **kwargs: _P.kwargs) -> list[Step]:
        """Runs once, and times each step. A first run is slower than later ones."""
        _tracing.refuse_in_trace("profiling")
        return [Step(*fields) for fields in self._run(args, kwargs, True)[1]]

    def _run(self, args: Any, kwargs: Any, profiles: bool) -> tuple[_Variant, list[Any]]:
        inputs: list[Any] = []
        arguments = flatten((args, kwargs), inputs, _is_input)
        key = _key_of(arguments)
        try:
            hash(key)  # What can change in place cannot be compared with what it was.
        except TypeError as error:
            raise TypeError(f"an argument that is no array must be hashable: {error}") from None

        def run(variant: _Variant) -> tuple[_Variant, list[Any]]:
            body = functools.partial(variant.trace, self._function)
            return variant, variant.function.run(body, inputs, profiles)

        for known, variant in self._variants:
            if known == key and _tracing.hold(variant.guards):
                return run(variant)
        try:
            done = run(_Variant(arguments, (len(inputs), 1), self._device))
        except _OtherOutputCount as other:
            count, done = other.args[0], None
        done = done or run(_Variant(arguments, (len(inputs), count), self._device))
        self._variants = [(key, done[0]), *self._variants[: _KEPT_VARIANTS - 1]]
        return done


@overload
def compile(
    function: Callable[_P, _R],
    *,
    device: str | None = None,
    threads: int | None = None,
    precision: str | None = None,
) -> Compiled[_P, _R]: ...
@overload
def compile(
    *, device: str | None = None, threads: int | None = None, precision: str | None = None
) -> Callable[[Callable[_P, _R]], Compiled[_P, _R]]: ...
def compile(
    function: Callable[..., Any] | None = None,
    *,
    device: str | None = None,
    threads: int | None = None,
    precision: str | None = None,
) -> Any:
    """Traces a function or a module into one graph, for each new set of shapes, and runs that.

    Arrays among the arguments are its inputs, and any other argument is part of the trace. So are
    the modules that it calls, in their present mode. Its Python code runs only while tracing.
    """
    chosen = resolve(device, threads, precision)
    return Compiled(function, chosen) if function is not None else lambda f: Compiled(f, chosen)
