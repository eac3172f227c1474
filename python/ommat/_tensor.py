"""om.Tensor."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arguments import Axes, axis_from_start, axis_mask, integers
from ._arrays import DTYPES, dtype_code, view_of
from .errors import ArgumentError

_op = _core.ops


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


TensorLike: TypeAlias = Union["Tensor", ArrayLike, SupportsDLPack]
Operand: TypeAlias = TensorLike | float


class Tensor(_core.TensorBase):
    """An array of float32, float64, int64, int8 or uint8, in the host's memory.

    `Tensor(data)` shares data's memory if it is row-major or channels-last, and otherwise copies.
    `numpy.asarray` and any library's `from_dlpack` share a tensor's.
    """

    __slots__ = ()
    __array_priority__ = 100  # So that array * tensor is ours, and keeps its derivative.
    _integers = staticmethod(integers)  # For reshape, which is in C.

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self._dtype]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def numpy(self) -> NDArray[Any]:
        """A view. Inside a derivative, detach() the tensor first."""
        return np.asarray(memoryview(self))

    def detach(self) -> Tensor:
        """The same numbers, which no derivative passes through."""
        if type(self) is Tensor and not self._is_traced:
            return self._unlinked()
        # A parameter's own memory stands for it, and may change.
        stopped = _op["stop_gradient"](self) if self.dtype.kind == "f" else self.reshape(self.shape)
        return stopped if stopped._is_traced else stopped._unlinked()

    def item(self) -> Any:
        return self._seen().item()

    def tolist(self) -> Any:
        return self._seen().tolist()

    def argmax(self, axis: int | None = None) -> Any:
        """As a NumPy integer or array, so not inside a compiled function."""
        return self._seen().argmax(axis)

    def astype(self, dtype: DTypeLike) -> Tensor:
        """An integer is rounded towards zero, and saturates."""
        return _op["cast"](self, dtype_code(dtype))

    def flatten(self, start: int = 0) -> Tensor:
        """Joins the axes from start on."""
        shape = self.shape or (1,)
        start = axis_from_start(start, len(shape))
        return self.reshape((*shape[:start], math.prod(shape[start:])))

    def transpose(self, *axes: int | Sequence[int]) -> Tensor:
        """As in NumPy: a new order of all the axes, by default the reverse."""
        return _op["transpose"](self, _spread(axes) if axes else tuple(range(self.ndim))[::-1])

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return _op["sum"](self, 0 if axis is None else axis_mask(axis, self.ndim), keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return _op["mean"](self, 0 if axis is None else axis_mask(axis, self.ndim), keepdims)

    def var(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """The biased variance, as in NumPy."""
        return _op["variance"](self, 0 if axis is None else axis_mask(axis, self.ndim), keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return _op["reduce_max"](self, 0 if axis is None else axis_mask(axis, self.ndim), keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return -(-self).max(axis, keepdims)

    def __neg__(self) -> Tensor:
        return _op["neg"](self)

    def __abs__(self) -> Tensor:
        return _op["abs"](self)

    def __pow__(self, exponent: Operand) -> Tensor:
        """Unless exponent is a whole number, and no array, the base must be above 0."""
        if not isinstance(exponent, numbers.Real):
            return _op["exp"](_op["log"](self) * exponent)
        exponent = float(exponent)
        if not exponent.is_integer():
            return _op["sqrt"](self) if exponent == 0.5 else _op["exp"](_op["log"](self) * exponent)
        if exponent < 0:
            return 1 / self**-exponent
        if exponent < 2:
            return self * 1 if exponent else _op["where"](0, self, 1)
        half = (self * self) ** (exponent // 2)
        return half * self if exponent % 2 else half

    def __gt__(self, other: Operand) -> Tensor:
        return _op["greater"](self, other)

    def __ge__(self, other: Operand) -> Tensor:
        return _op["greater_equal"](self, other)

    def __lt__(self, other: Operand) -> Tensor:
        return _op["greater"](other, self)

    def __le__(self, other: Operand) -> Tensor:
        return _op["greater_equal"](other, self)

    def __eq__(self, other: object) -> Any:
        """As a NumPy array, so not inside a compiled function."""
        return self._seen() == (other._seen() if isinstance(other, Tensor) else other)

    def __ne__(self, other: object) -> Any:
        return np.logical_not(self == other)

    __hash__ = object.__hash__

    def __getitem__(self, key: Any) -> Tensor:
        """Integers, slices, None, ... and one array of indices, as in NumPy. It is a copy."""
        keys = _with_every_axis(key if isinstance(key, tuple) else (key,), self.ndim)
        result, axis = self, 0
        for each in keys:
            before = result.ndim
            result = _index(result, axis, each)
            axis += result.ndim - before + (each is not None)
        return self.reshape(self.shape) if result is self else result

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"a tensor of {self.size} elements is neither true nor false")
        return bool(self._seen())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        name = type(self).__name__
        if self._is_traced and not self._is_linked:
            return f"{name}(traced)"
        if self._is_traced or _core.is_tracing():
            return f"{name}(traced, {self.shape}, {self.dtype})"
        elements = np.array2string(self._seen(), separator=", ", prefix=f"{name}(")
        return f"{name}({elements}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._seen().copy(),)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        # NumPy comes here when the buffer is refused, and would otherwise hide why.
        return self.numpy().astype(self.dtype if dtype is None else dtype, copy=bool(copy))

    def __array_function__(self, function: Any, _: object, args: Any, kwargs: Any) -> Any:
        # Otherwise np.sum and its like would call our methods, with keywords that they lack.
        return function(*_as_arrays(args), **{k: _as_arrays(v) for k, v in kwargs.items()})

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # The host.

    def _seen(self) -> NDArray[Any]:
        return self._unlinked().numpy()

    if not TYPE_CHECKING:
        __module__ = "ommat"


def _as_arrays(thing: Any) -> Any:
    if type(thing) in (tuple, list):
        return type(thing)(map(_as_arrays, thing))
    return thing.numpy() if isinstance(thing, Tensor) else thing


def _spread(given: tuple[Any, ...]) -> tuple[int, ...]:
    return integers(given[0]) if len(given) == 1 else given


def _with_every_axis(keys: tuple[Any, ...], rank: int) -> list[Any]:
    used = [each for each in keys if each is not None and each is not ...]
    picks = [each for each in used if not isinstance(each, slice)]
    if len(used) > rank or sum(each is ... for each in keys) > 1:
        raise IndexError(f"too many indices for a tensor of {rank} axes")
    if len(picks) > 1 and any(isinstance(each, Tensor) or np.ndim(each) for each in picks):
        raise IndexError("an array of indices can be combined with slices alone")
    rest = [slice(None)] * (rank - len(used))
    return [part for each in keys for part in (rest if each is ... else [each])]


def _index(x: Tensor, axis: int, key: Any) -> Tensor:
    shape = x.shape
    if key is None:
        return x.reshape((*shape[:axis], 1, *shape[axis:]))
    if isinstance(key, slice):
        start, stop, step = key.indices(shape[axis])
        if (start, stop, step) == (0, shape[axis], 1):
            return x
        if not range(start, stop, step):
            start, stop, step = 0, 0, 1
        return _op["slice"](x, axis, start, stop if stop >= 0 else -shape[axis] - 1, step)
    dtype = key.dtype if isinstance(key, Tensor) else view_of(key).dtype
    if dtype.kind not in "iu" or dtype == np.uint8:  # A tensor has that in place of bool.
        raise IndexError("indices are integers, but not uint8; for a mask, use om.where")
    if isinstance(key, Tensor) or np.ndim(key):
        return _op["take"](x, as_tensor(key).astype(np.int64), axis)
    if not -shape[axis] <= operator.index(key) < shape[axis]:
        raise IndexError(f"index {key} is outside axis {axis}, of length {shape[axis]}")
    at = key % shape[axis]
    return _op["slice"](x, axis, at, at + 1, 1).reshape(shape[:axis] + shape[axis + 1 :])


def as_tensor(data: TensorLike) -> Tensor:
    """data if it is a tensor, and otherwise `Tensor(data)`."""
    return data if isinstance(data, Tensor) else Tensor(data)


def tensor(data: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """A row-major copy of data."""
    if dtype is None:
        return Tensor(np.array(as_tensor(data).numpy(), order="C"))
    source = data if isinstance(data, list | tuple | float) else view_of(data)
    return Tensor(np.array(source, DTYPES[dtype_code(dtype)], order="C"))


def from_dlpack(data: SupportsDLPack) -> Tensor:
    """A tensor over another library's array, which must be in the host's memory."""
    if not hasattr(data, "__dlpack__"):
        raise ArgumentError(f"a {type(data).__name__} has no __dlpack__")
    return Tensor(data)
