"""Ops and derivatives, on an eager context or on one that is being traced."""

import ctypes as c
from collections.abc import Callable
from typing import Any

from .library import Error, Library, array_of
from .structs import HvpOptions, TapeOptions

Value = c.c_void_p
LOSS_FN = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)


class Context:
    """ctx("relu", x) is om_relu(ctx, x)."""

    def __init__(self, lib: Library, handle: c.c_void_p) -> None:
        self.lib, self._as_parameter_ = lib, handle

    def __call__(self, name: str, *arguments: Any) -> Value:
        return self.lib.handle(name, self, *arguments)

    def check(self) -> None:
        if status := self.lib.c.om_context_status(self):
            raise Error(status, self.lib.c.om_context_error(self))

    def fill(self, count: int, name: str, *arguments: Any) -> list[Value]:
        """For a function whose last argument receives count values."""
        results = array_of([None] * count)
        self(name, *arguments, results)
        return [Value(each) for each in results]

    def tape(self, inputs: list[Value], recompute: bool = False) -> c.c_void_p:
        return self("tape_open", len(inputs), inputs, TapeOptions(recompute=recompute))

    def hvp(
        self,
        loss: Callable[[], Value],
        inputs: list[Value],
        vectors: list[Value],
        options: HvpOptions,
    ) -> list[Value]:
        """The loss, and then the products."""
        products = array_of([None] * len(inputs))
        callback = LOSS_FN(lambda *_: loss().value)
        value = self("hvp", callback, None, len(inputs), inputs, vectors, products, options)
        return [value, *map(Value, products)]
