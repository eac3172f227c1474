"""Optimizers, with PyTorch's update rules. A step runs eagerly, or compiled."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from . import _core, _tracing
from ._arguments import positive
from ._tensor import Tensor, TensorLike
from .errors import ArgumentError
from .nn import Module, Parameter
from .nn._parameter import labelled, shared_tree

__all__ = ["SGD", "AdamW", "Optimizer"]

_R = TypeVar("_R")

Trained = Module | Mapping[str, Parameter]


class Optimizer:
    """Trains a module's parameters, or a dictionary's: those that are trainable when it is made."""

    __slots__ = ("__weakref__", "_names", "_native", "_state")  # Only lr can be set later.

    def __init__(self, parameters: Trained, rule: str, lr: float, *settings: object) -> None:
        _tracing.refuse_in_trace("making an optimizer")
        named = parameters.parameters() if isinstance(parameters, Module) else parameters
        if not isinstance(named, Mapping) or not all(
            isinstance(each, Parameter) for each in named.values()
        ):
            raise TypeError("an optimizer takes a module, or a dictionary of named Parameters")
        trained = {name: each for name, each in named.items() if each.trainable}
        self._names = list(trained)
        self._native = _core.Optimizer(rule, shared_tree(trained), lr, settings)
        self._state = labelled(self._native.state())

    @property
    def lr(self) -> float:
        """Set it between steps. Nothing is compiled again."""
        return float(self._state["rate"])

    @lr.setter
    def lr(self, rate: float) -> None:
        _tracing.refuse_in_trace("setting lr")
        self._native.set_rate(rate)

    def step(self, loss: Callable[[], _R], *, recompute: bool = False) -> _R:
        """Calls loss, updates the parameters by its gradient, and returns what it returned.

        That is a tensor of one element, or a tuple that starts with one. With recompute, a compiled
        function keeps few activations, and runs the layers between them again.
        """
        returned: Any = None

        def body(_: object) -> list[Tensor]:
            nonlocal returned
            returned = loss()
            first = returned[0] if isinstance(returned, tuple) and returned else returned
            if not isinstance(first, Tensor):
                raise TypeError(f"the loss must be a Tensor, not a {type(first).__name__}")
            if not first._is_linked:
                raise ArgumentError("the loss must be computed inside the function that step calls")
            return [first]

        if not callable(loss):
            raise TypeError("step takes a function that computes the loss: step(lambda: ...)")
        _tracing.refuse_in_derivative("a step")
        self._native.step(body, recompute)
        result: _R = returned
        return result

    def update(self, gradients: Mapping[str, TensorLike]) -> None:
        """The update alone, by gradients such as om.grad gives for a module: for clipping, say."""
        if odd := sorted(gradients.keys() ^ set(self._names)):
            raise ArgumentError(f"the gradients and the trained parameters differ in {odd[:5]}")
        _tracing.refuse_in_derivative("an update")
        self._native.update([gradients[name] for name in self._names])

    def state_dict(self) -> dict[str, Parameter]:
        """The rate and the moments themselves, not copies. `Module.save` stores them."""
        return dict(self._state)


class SGD(Optimizer):
    """With spare_biases, biases and norms get no weight decay."""

    __slots__ = ()

    def __init__(
        self,
        parameters: Trained,
        lr: float = 1e-3,
        momentum: float = 0.0,
        *,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        spare_biases: bool = False,
    ) -> None:
        super().__init__(parameters, "sgd", lr, weight_decay, spare_biases, momentum, nesterov)


class AdamW(Optimizer):
    """With spare_biases, biases and norms get no weight decay."""

    __slots__ = ()

    def __init__(
        self,
        parameters: Trained,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        *,
        spare_biases: bool = False,
    ) -> None:
        settings = weight_decay, spare_biases, betas, positive("eps", eps)
        super().__init__(parameters, "adamw", lr, *settings)
