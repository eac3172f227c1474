"""A Python function of ops, run eagerly or compiled."""

import ctypes as c
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .context import Context, Value
from .library import Library, array_of
from .structs import NCHW, DeviceOptions, StepProfile
from .tensor import Tensor

Handles = c.POINTER(c.c_void_p)
TRACE_FN = c.CFUNCTYPE(None, c.c_void_p, Handles, Handles, c.c_void_p)
PROFILE_FN = c.CFUNCTYPE(None, c.POINTER(StepProfile), c.c_void_p)


@dataclass(frozen=True)
class Program:
    body: Callable[..., list[Value]]  # Of a context, and then each input.
    input_count: int
    output_count: int


class Eager:
    """Maps NumPy arrays to a list of them. Those of rank 4 go in and come out through layout."""

    def __init__(
        self, lib: Library, program: Program, device: DeviceOptions | None, layout: int = NCHW
    ) -> None:
        self._lib, self._program, self._layout = lib, program, layout
        handle = lib.create("context_create", device)
        weakref.finalize(self, lib.c.om_context_destroy, handle)
        self._ctx = Context(lib, handle)

    def __call__(self, *arrays: Any) -> list[Any]:
        ctx = self._ctx
        tensors = [Tensor.over(self._lib, array, self._layout) for array in arrays]
        ctx("scope_open")
        try:
            outputs = self._program.body(ctx, *(ctx("variable", tensor) for tensor in tensors))
            ctx.check()
            return [self._read(value) for value in outputs]
        finally:
            ctx("scope_close")

    def _read(self, value: Value) -> Any:
        layout = self._layout if self._lib.c.om_value_rank(value) == 4 else NCHW
        return Tensor(self._lib, self._lib.create("read", self._ctx, value, layout)).array


class Compiled:
    """The same as an om_function, for inputs of one shape. A call overwrites the last's results."""

    def __init__(
        self, lib: Library, program: Program, device: DeviceOptions | None, layout: int = NCHW
    ) -> None:
        def trace(ctx: int, inputs: Any, outputs: Any, _: int) -> None:
            values = map(Value, inputs[: program.input_count])
            for i, value in enumerate(program.body(Context(lib, c.c_void_p(ctx)), *values)):
                outputs[i] = value

        self._lib, self._layout, self._trace = lib, layout, TRACE_FN(trace)
        counts = program.input_count, program.output_count
        self._function = lib.create("function_create", self._trace, None, *counts, device)
        weakref.finalize(self, lib.c.om_function_destroy, self._function)
        self._outputs = array_of([None] * program.output_count)
        self._results: list[Any] = []

    def __call__(self, *arrays: Any) -> list[Any]:
        self._lib.call("function_run", self._function, self._inputs(arrays), self._outputs)
        if not self._results:
            self._results = [Tensor(self._lib, c.c_void_p(each)).array for each in self._outputs]
        return self._results

    def kernels(self, *arrays: Any) -> list[tuple[str, str]]:
        """Runs once, and names each step's op and kernel."""
        steps: list[tuple[str, str]] = []
        report = PROFILE_FN(lambda at, _: steps.append((at[0].op.decode(), at[0].kernel.decode())))
        self._lib.call("function_profile", self._function, self._inputs(arrays), report, None)
        return steps

    def _inputs(self, arrays: tuple[Any, ...]) -> list[Tensor]:
        return [Tensor.over(self._lib, array, self._layout) for array in arrays]
