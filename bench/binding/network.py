"""A network of modules, and the programs that train and differentiate it."""

import ctypes as c
import itertools
import weakref
from collections.abc import Callable
from typing import Any

from .context import Context, Value
from .library import Error, Library
from .program import Eager, Program
from .structs import PROBE, TRAIN, AdamW, HvpOptions, Sgd, TapeOptions
from .tensor import Tensor


class Network:
    """A tree of modules, which run in order. A layer is "conv2d" for om_nn_conv2d, say, and then
    that function's arguments from the name on.

    Each program takes images and labels, and returns the cross-entropy first.
    """

    def __init__(self, lib: Library, *layers: tuple[Any, ...]) -> None:
        self._lib = lib
        self._root = lib.create("module_create", None)
        weakref.finalize(self, lib.c.om_module_destroy, self._root)
        for kind, *arguments in layers:
            lib.handle(f"nn_{kind}", self._root, *arguments)
        if status := lib.c.om_module_status(self._root):
            raise Error(status, lib.c.om_module_error(self._root))
        every = (lib.c.om_module_parameter(self._root, i) for i in itertools.count())
        self._parameters = {p[0].name.decode(): p[0] for p in itertools.takewhile(bool, every)}
        self.trainable = [name for name, each in self._parameters.items() if each.trainable]

    def state(self) -> dict[str, Any]:
        """Views of the parameters and buffers."""
        return {name: self._tensor(name).array for name in self._parameters}

    def load(self, array_named: Callable[[str], Any], names: list[str] | None = None) -> None:
        """Assigns those parameters and buffers, or else all."""

        def assign(ctx: Context, value: Value) -> list[Value]:
            ctx("assign", self._tensor(name), value)
            return []

        run = Eager(self._lib, Program(assign, 1, 0), None)
        for name in names or self._parameters:
            run(array_named(name))

    def gradients(self, recompute: bool = False) -> Program:
        """Also returns a gradient for each of `trainable`, and moves the running statistics."""

        def body(ctx: Context, images: Value, labels: Value) -> list[Value]:
            tape = ctx.tape(self._variables(ctx), recompute)
            loss = self._loss(ctx, images, labels, TRAIN)
            count = len(self.trainable)
            return [loss, *ctx.fill(count, "grad", tape, loss, count)]

        return Program(body, 2, 1 + len(self.trainable))

    def hvp(self, form: int, recompute: bool = False) -> Program:
        """Also takes a vector, and returns a product, for each of `trainable`."""

        def body(ctx: Context, images: Value, labels: Value, *vectors: Value) -> list[Value]:
            return ctx.hvp(
                lambda: self._loss(ctx, images, labels, PROBE),
                self._variables(ctx),
                list(vectors),
                HvpOptions(form=form, recompute=recompute),
            )

        return Program(body, 2 + len(self.trainable), 1 + len(self.trainable))

    def step(self, rate: float, rule: Sgd | AdamW, recompute: bool = False) -> Program:
        """One step of a new optimizer."""
        name = "sgd_create" if isinstance(rule, Sgd) else "adamw_create"
        optimizer = self._lib.create(name, self._root, rate, rule)
        weakref.finalize(self, self._lib.c.om_optimizer_destroy, optimizer)

        def body(ctx: Context, images: Value, labels: Value) -> list[Value]:
            tape = ctx("optimizer_tape", optimizer, TapeOptions(recompute=recompute))
            loss = self._loss(ctx, images, labels, TRAIN)
            ctx("optimizer_step", optimizer, tape, loss)
            return [loss]

        return Program(body, 2, 1)

    def _tensor(self, name: str) -> Tensor:
        return Tensor(self._lib, c.c_void_p(self._parameters[name].tensor), owner=self)

    def _variables(self, ctx: Context) -> list[Value]:
        return ctx.fill(len(self.trainable), "module_variables", self._root)

    def _loss(self, ctx: Context, images: Value, labels: Value, mode: int) -> Value:
        return ctx("cross_entropy", ctx("forward", self._root, images, mode), labels, None)
