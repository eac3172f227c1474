"""Modules without parameters of their own."""

from collections.abc import Callable, Iterator
from typing import Any

from .. import _ops as ops
from .._arguments import Padding, Pair
from .._tensor import Tensor, TensorLike, as_tensor
from ._module import Module


class Sequential(Module):
    """Calls modules, or functions such as om.relu, in order. Their names are "0", "1"..."""

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        for index, layer in enumerate(layers):
            if not callable(layer):
                raise TypeError(
                    f"layer {index} is a {type(layer).__name__}, which cannot be called"
                )
            setattr(self, str(index), layer)
        self._length = len(layers)

    def forward(self, x: Any) -> Any:
        for layer in self:
            x = layer(x)
        return x

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Any:
        return getattr(self, str(range(self._length)[index]))

    def __setitem__(self, index: int, layer: Callable[[Any], Any]) -> None:
        setattr(self, str(range(self._length)[index]), layer)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(self._length))


class Identity(Module):
    """Gives its input."""

    def forward(self, x: Any) -> Any:
        return x


class ReLU(Module):
    """`relu` as a module."""

    def forward(self, x: TensorLike) -> Tensor:
        return ops.relu(x)


class Flatten(Module):
    """Joins all axes but the first."""

    def forward(self, x: TensorLike) -> Tensor:
        return as_tensor(x).flatten(1)


class MaxPool2d(Module):
    """`max_pool2d` as a module."""

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        dilation: Pair = 1,
        ceil_mode: bool = False,
    ) -> None:
        self._settings = kernel_size, stride, padding, dilation, ceil_mode

    def forward(self, x: TensorLike) -> Tensor:
        return ops.max_pool2d(x, *self._settings)


class AvgPool2d(Module):
    """`avg_pool2d` as a module."""

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        self._settings = kernel_size, stride, padding, ceil_mode, count_include_pad

    def forward(self, x: TensorLike) -> Tensor:
        return ops.avg_pool2d(x, *self._settings)


class GlobalAvgPool2d(Module):
    """[N, C, H, W] to [N, C, 1, 1]."""

    def forward(self, x: TensorLike) -> Tensor:
        return ops.global_avg_pool2d(x)
