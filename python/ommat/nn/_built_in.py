"""The library's own layers and networks, with PyTorch's arguments, names and initializers."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core, _tracing
from .._arguments import Padding, Pair, axis_mask, choice, integers, pair, positive, windows
from .._arrays import dtype_code
from .._tensor import Tensor, TensorLike, as_tensor
from ..errors import ArgumentError
from ._module import Module
from ._parameter import Parameter, labelled

_seeds = itertools.count()


def manual_seed(seed: int) -> None:
    """Decides the first weights, and dropout's masks, of the layers that are made from now on."""
    global _seeds
    _seeds = itertools.count(operator.index(seed) << 32)


class Native(Module):
    """A module whose parts are the library's. Its parameters can be assigned, but not replaced."""

    def __init__(self, native: _core.Tree | _core.Model) -> None:
        self._native = native
        self._own = labelled(native.parameters())

    def forward(self, x: TensorLike) -> Tensor:
        return self._native.forward(x, self.training)

    if TYPE_CHECKING:

        def __call__(self, x: TensorLike) -> Tensor: ...

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_own", ()):
            return self._own[name]
        raise AttributeError(f"{type(self).__name__} has no {name!r}; see its state_dict()")

    def __setattr__(self, name: str, value: object) -> None:
        if isinstance(value, Module | Tensor | np.ndarray) or name in vars(self).get("_own", ()):
            raise AttributeError(f"{type(self).__name__} is built in, so {name!r} cannot be set")
        super().__setattr__(name, value)

    def _children(self) -> Iterator[tuple[str, Module | Parameter]]:
        yield from self._own.items()


class _Layer(Native):
    def __init__(self, kind: str, dtype: DTypeLike, *settings: object) -> None:
        _tracing.refuse_in_trace("making a layer")
        self._recipe = kind, settings, next(_seeds) % 2**64, dtype_code(dtype)
        super().__init__(_core.Tree(*self._recipe))

    def __repr__(self) -> str:
        shapes = (f"{name}={each.shape}" for name, each in self.parameters().items())
        return f"{type(self).__name__}({', '.join(shapes) if len(self._own) < 5 else '...'})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: thing for name, thing in vars(self).items() if name != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Native.__init__(self, _core.Tree(*self._recipe))
        for name, copy in state["_own"].items():
            self._own[name].assign(copy)
            self._own[name].trainable = copy.trainable


class Conv2d(_Layer):
    """padding is a number, (rows, columns), (top, left, bottom, right), "same" or "valid"."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        shape = in_channels, out_channels, *pair("kernel_size", kernel_size), bias
        geometry = windows(stride, dilation, padding)
        super().__init__("conv2d", dtype, *shape, *geometry, positive("groups", groups))


class Linear(_Layer):
    """Over the last axis."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__("dense", dtype, in_features, out_features, bias)

    def forward(self, x: TensorLike) -> Tensor:
        x = as_tensor(x)
        if x.ndim in (0, 2):
            return super().forward(x)
        rows = super().forward(x.reshape(-1, x.shape[-1]))
        return rows.reshape(*x.shape[:-1], rows.shape[1])


class BatchNorm(_Layer):
    """Over axis 1 of [N, C, ...]."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        settings = num_features, positive("eps", eps), positive("momentum", momentum)
        super().__init__("batch_norm", dtype, *settings)


class LayerNorm(_Layer):
    """Over the last axis, or over those of axis, counted from the first: 1 for images' channels."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        *,
        axis: int | Sequence[int] | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        shape = integers(normalized_shape)
        if not 1 <= len(shape) <= 4 or (axis is None and len(shape) > 1):
            raise ArgumentError(f"{shape} must have one length, or up to four with axis given")
        if axis is not None and min(integers(axis), default=0) < 0:
            raise ArgumentError(f"axis counts from the first, so cannot be {axis}")
        axes = 0 if axis is None else axis_mask(axis, 8)
        super().__init__("layer_norm", dtype, axes, positive("eps", eps), *shape)


class GroupNorm(_Layer):
    """`group_norm`, with a weight and a bias for each channel."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        settings = num_channels, positive("num_groups", num_groups), positive("eps", eps)
        super().__init__("group_norm", dtype, *settings)


class Dropout(_Layer):
    """Its buffer "generator" decides the masks."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__("dropout", np.float32, p)


class ResNet(_Layer):
    """torchvision's, with random weights. With classes=None it gives features, and has no "fc".

    pooling is "average", "max", or without classes "none".
    """

    def __init__(
        self,
        architecture: str = "resnet50",
        classes: int | None = 1000,
        *,
        in_channels: int = 3,
        width: int = 64,
        pooling: str = "average",
        dtype: DTypeLike = np.float32,
    ) -> None:
        ends = positive("in_channels", in_channels), positive("classes", classes), classes is None
        pooled = choice("pooling", pooling, {"average": 0, "max": 1, "none": 2})
        super().__init__("resnet", dtype, architecture, *ends, positive("width", width), pooled)


class MobileNet(_Layer):
    """timm's V2 and V3, with random weights. With classes=None it gives features."""

    def __init__(
        self,
        architecture: str = "mobilenetv2_100",
        classes: int | None = 1000,
        *,
        in_channels: int = 3,
        dtype: DTypeLike = np.float32,
    ) -> None:
        ends = positive("in_channels", in_channels), positive("classes", classes), classes is None
        super().__init__("mobilenet", dtype, architecture, *ends)
