"""The tensors that can change."""

from typing import Any, Self

from .. import _core, _tracing
from .._tensor import Operand, Tensor, TensorLike, tensor
from ..errors import ArgumentError

WEIGHT, BIAS, BUFFER = range(3)


class Parameter(Tensor):
    """A copy of data that an optimizer trains, unless `trainable` is cleared first.

    It changes only through `assign`, so that compiled functions notice: its views are read-only.
    An optimizer's spare_biases leaves out those of fewer than two axes.
    """

    __slots__ = ("_kind", "trainable")  # Setting `data` or `grad` must not seem to work.

    trainable: bool
    _kind: int

    def __new__(cls, data: TensorLike, trainable: bool = True) -> Self:
        _tracing.refuse_in_trace("making a parameter")
        return super().__new__(cls, tensor(data))

    def __init__(self, data: TensorLike, trainable: bool = True) -> None:
        if trainable and self.dtype.kind != "f":
            raise ArgumentError(f"a parameter is floating-point, not {self.dtype}: use a Buffer")
        self.trainable = trainable
        self._kind = WEIGHT if self.ndim > 1 else BIAS

    @property
    def requires_grad(self) -> bool:
        """PyTorch's name for trainable."""
        return self.trainable

    @requires_grad.setter
    def requires_grad(self, trainable: bool) -> None:
        self.trainable = trainable

    def assign(self, value: Operand) -> None:
        """Stores value, of its shape and type: at once, or on each run of a compiled function."""
        if self.trainable:
            _tracing.refuse_in_derivative("assigning to a trainable parameter")
        _core.ops["assign"](self, value)

    def __reduce__(self) -> tuple[object, ...]:
        slots = {name: getattr(self, name) for name in Parameter.__slots__}
        return Parameter, (self._seen().copy(), False), (None, slots)

    def __dlpack__(self, **options: Any) -> Any:
        """A copy, since PyTorch and others write to what is marked read-only."""
        if options.get("copy") is False:
            raise BufferError("a parameter passes through DLPack only as a copy")
        return self.numpy().copy().__dlpack__(**options)

    def _fingerprint(self) -> bool:
        return self.trainable


class Buffer(Parameter):
    """State that is saved with a module and is never trained, such as running statistics."""

    __slots__ = ()

    def __new__(cls, data: TensorLike) -> Self:
        return super().__new__(cls, data)

    def __init__(self, data: TensorLike) -> None:
        super().__init__(data, False)
        self._kind = BUFFER


def labelled(listed: list[tuple[str, Parameter, int, bool]]) -> dict[str, Parameter]:
    """Completes the parameters of one of the library's trees."""
    for _, parameter, kind, trainable in listed:
        parameter._kind, parameter.trainable = kind, trainable
    return {name: parameter for name, parameter, _, _ in listed}


def shared_tree(named: dict[str, Parameter]) -> _core.Tree:
    """A tree of the library's with these tensors, in which only the trainable ones are trained."""
    entries = [(name, p, p._kind if p.trainable else BUFFER) for name, p in named.items()]
    trained = (p._dtype for p in named.values() if p.trainable)
    return _core.Tree("shared", tuple(entries), 0, next(trained, 0))
