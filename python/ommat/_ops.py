"""The ops. Each takes tensors, arrays or numbers, and images as [N, C, H, W]."""

import math
from collections.abc import Iterable, Sequence

from . import _core
from ._arguments import (
    Padding,
    Pair,
    axis_from_start,
    axis_mask,
    choice,
    integers,
    pair,
    positive,
    windows,
)
from ._tensor import Operand, Tensor, TensorLike, as_tensor
from .errors import ArgumentError

_op = _core.ops


def relu(x: Operand) -> Tensor:
    """max(x, 0)."""
    return _op["relu"](x)


def relu6(x: Operand) -> Tensor:
    """min(max(x, 0), 6)."""
    return _op["relu6"](x)


def leaky_relu(x: Operand, slope: float = 0.01) -> Tensor:
    """x where it is positive, and else slope * x."""
    return _op["leaky_relu"](x, slope)


def elu(x: Operand, alpha: float = 1.0) -> Tensor:
    """x where it is positive, and else alpha * (exp(x) - 1)."""
    return _op["elu"](x, alpha)


def sigmoid(x: Operand) -> Tensor:
    """1 / (1 + exp(-x))."""
    return _op["sigmoid"](x)


def tanh(x: Operand) -> Tensor:
    """The hyperbolic tangent."""
    return _op["tanh"](x)


def silu(x: Operand) -> Tensor:
    """x * sigmoid(x)."""
    return _op["silu"](x)


def gelu(x: Operand, approximate: str = "none") -> Tensor:
    """approximate is "none" or "tanh"."""
    return _op[choice("approximate", approximate, {"none": "gelu", "tanh": "gelu_tanh"})](x)


def hard_sigmoid(x: Operand) -> Tensor:
    """relu6(x + 3) / 6."""
    return _op["hard_sigmoid"](x)


def hard_swish(x: Operand) -> Tensor:
    """x * hard_sigmoid(x)."""
    return _op["hard_swish"](x)


def softplus(x: Operand) -> Tensor:
    """log(1 + exp(x)), and x itself above 20."""
    return _op["softplus"](x)


def softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """exp(x) over its sum along axis."""
    return _op["softmax"](x, axis)


def log_softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """The logarithm of softmax, which stays finite where that underflows."""
    return _op["log_softmax"](x, axis)


def exp(x: Operand) -> Tensor:
    """e to the power of x."""
    return _op["exp"](x)


def log(x: Operand) -> Tensor:
    """The natural logarithm."""
    return _op["log"](x)


def sqrt(x: Operand) -> Tensor:
    """The square root."""
    return _op["sqrt"](x)


def rsqrt(x: Operand) -> Tensor:
    """1 / sqrt(x)."""
    return _op["rsqrt"](x)


def erf(x: Operand) -> Tensor:
    """The error function."""
    return _op["erf"](x)


def floor(x: Operand) -> Tensor:
    """Rounds down, with a derivative of zero."""
    return _op["floor"](x)


def rint(x: Operand) -> Tensor:
    """The nearest whole number, and of two the even one."""
    return _op["round"](x)


def clamp(x: Operand, low: float = -math.inf, high: float = math.inf) -> Tensor:
    """min(max(x, low), high)."""
    return _op["clamp"](x, low, high)


def maximum(a: Operand, b: Operand) -> Tensor:
    """The greater of each pair of elements; NaN if either is."""
    return _op["maximum"](a, b)


def minimum(a: Operand, b: Operand) -> Tensor:
    """The lesser of each pair of elements; NaN if either is."""
    return _op["minimum"](a, b)


def where(condition: Operand, a: Operand, b: Operand) -> Tensor:
    """b where condition is 0, and else a."""
    if not isinstance(condition, int | float):
        condition = as_tensor(condition)
        if condition.dtype.kind != "f":
            like = next((each for each in (a, b) if not isinstance(each, int | float)), 0.0)
            condition = condition.astype(as_tensor(like).dtype)
    return _op["where"](condition, a, b)


def stop_gradient(x: Operand) -> Tensor:
    """x, with a derivative of zero."""
    return _op["stop_gradient"](x)


def matmul(a: TensorLike, b: TensorLike) -> Tensor:
    """[..., M, K] times [..., K, N]."""
    return _op["matmul"](a, b)


def linear(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
    """x [N, C] times the transpose of weight [K, C], plus bias [K]."""
    return _op["dense"](x, weight, bias)


def broadcast_to(x: Operand, shape: int | Sequence[int]) -> Tensor:
    """x, repeated to fill shape."""
    return _op["broadcast"](x, integers(shape))


def concat(tensors: Iterable[TensorLike], axis: int = 0) -> Tensor:
    """Joins tensors along an axis that they have."""
    return _op["concat"](tensors, axis)


def stack(tensors: Iterable[TensorLike], axis: int = 0) -> Tensor:
    """Joins tensors of one shape along a new axis."""

    def with_axis(x: Tensor) -> Tensor:
        at = axis_from_start(axis, x.ndim + 1)
        return x.reshape((*x.shape[:at], 1, *x.shape[at:]))

    return concat([with_axis(as_tensor(each)) for each in tensors], axis)


def take(x: TensorLike, indices: TensorLike, axis: int) -> Tensor:
    """As NumPy's: x with one axis replaced by all those of indices."""
    return _op["take"](x, as_tensor(indices), axis)


def pad(
    x: TensorLike, widths: Sequence[Sequence[int]], mode: str = "constant", value: float = 0.0
) -> Tensor:
    """widths has a (before, after) for each axis. mode is "constant", "reflect" or "edge"."""
    x = as_tensor(x)
    if len(widths) != x.ndim or not all(len(integers(each)) == 2 for each in widths):
        raise ArgumentError(f"widths needs a (before, after) for each of {x.ndim} axes")
    border = choice("mode", mode, {"constant": 0, "reflect": 1, "edge": 2})
    before, after = tuple(first for first, _ in widths), tuple(last for _, last in widths)
    return _op["pad"](x, before, after, border, value)


def resize(x: TensorLike, size: Pair, mode: str = "nearest", align_corners: bool = False) -> Tensor:
    """As PyTorch's interpolate. mode is "nearest" or "bilinear"."""
    kind = choice("mode", mode, {"nearest": 0, "bilinear": 1})
    return _op["resize2d"](x, *pair("size", size), kind, align_corners)


def conv2d(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Tensor:
    """padding is a number, (rows, columns), (top, left, bottom, right), "same" or "valid"."""
    geometry = windows(stride, dilation, padding)
    return _op["conv2d"](x, weight, bias, *geometry, positive("groups", groups))


def conv_transpose2d(
    x: TensorLike,
    weight: TensorLike,
    size: Pair,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Tensor:
    """The transpose of the conv2d that takes images of this size to x's."""
    x, weight = as_tensor(x), as_tensor(weight)
    if x.ndim != 4 or weight.ndim != 4:
        raise ArgumentError(f"x {x.shape} and weight {weight.shape} need four axes each")
    shape = (x.shape[0], weight.shape[1] * groups, *pair("size", size))
    geometry = windows(stride, dilation, padding)
    return _op["conv2d_input_grad"](x, weight, shape, *geometry, positive("groups", groups))


def max_pool2d(
    x: TensorLike,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """The maximum of each window. padding is as in `conv2d`."""
    geometry = windows(kernel_size if stride is None else stride, dilation, padding)
    return _op["max_pool2d"](x, *geometry, *pair("kernel_size", kernel_size), 2 * ceil_mode, 0)


def avg_pool2d(
    x: TensorLike,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window. padding is as in `conv2d`."""
    geometry = windows(kernel_size if stride is None else stride, 1, padding)
    window = pair("kernel_size", kernel_size)
    return _op["avg_pool2d"](x, *geometry, *window, 2 * ceil_mode, count_include_pad)


def global_avg_pool2d(x: TensorLike) -> Tensor:
    """[N, C, H, W] to [N, C, 1, 1]."""
    return _op["avg_pool2d"](x, *[0] * 13)


def batch_norm(
    x: TensorLike,
    running_mean: TensorLike | None,
    running_var: TensorLike | None,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """In training, the running statistics are None, or Buffers that it updates."""
    operands = x, weight, bias, running_mean, running_var, positive("eps", eps)
    if training:
        return _op["batch_norm_train"](*operands, positive("momentum", momentum))
    return _op["batch_norm"](*operands)


def layer_norm(
    x: TensorLike,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    axis: int | Sequence[int] = -1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalizes over one axis or several, whose dimensions weight and bias have."""
    x = as_tensor(x)
    return _op["layer_norm"](x, weight, bias, axis_mask(axis, x.ndim), positive("eps", eps))


def group_norm(
    x: TensorLike,
    groups: int,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalizes each sample's groups of consecutive channels. weight and bias are [C]."""
    return _op["group_norm"](x, weight, bias, positive("groups", groups), positive("eps", eps))


def cross_entropy(logits: TensorLike, targets: TensorLike, label_smoothing: float = 0.0) -> Tensor:
    """The mean, for logits [N, K] and class indices [N] or probabilities [N, K]."""
    return _op["cross_entropy"](logits, targets, label_smoothing)
